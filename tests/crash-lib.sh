# shellcheck shell=bash
# Faults in the daemon's system calls.

# inject FAULT [PID]: has strace do that to the daemon or to PID, as in `fdatasync:signal=KILL:when=3`
inject() {
    rm -f tracing
    strace -p "${2:-$(status_of pid)}" -o /dev/null -e trace="${1%%:*}" -e inject="$1" 2>tracing &
    tracer=$!
    eventually grep -qsE 'attached|ptrace' tracing
    has tracing attached || skip "strace may not attach here: $(cat tracing)"
}

stop_injecting() {
    kill "$tracer" 2>/dev/null || true
    wait "$tracer" || true
}
