# shellcheck shell=bash
# task-spooler. It holds just under 1,000 jobs, each of them a waiting process.

around() {
    local status=0
    command -v tsp >/dev/null || exit 77
    export TS_SOCKET=$PWD/socket TMPDIR=$PWD TS_SLOTS=2 TS_MAXFINISHED=100000
    tsp >/dev/null
    "$@" || status=$?
    unstall
    tsp -K
    return $status
}

version() { tsp -V 2>&1 | sed -n '1s/^[^0-9]*\([0-9.]*\).*/\1/p'; }

# Without a file for the output, as in a submit file that names none.
add() { tsp -n "$@"; }

# The last job may end before the one in the other slot.
finish() {
    tsp -w
    while tsp | grep -E '^[0-9]+ +(running|queued)' >/dev/null; do :; done
}

completed() { tsp | awk '$2 == "finished" && $4 == 0 {count++} END {print count + 0}'; }
queued() { tsp | awk '$2 == "queued" {count++} END {print count + 0}'; }
stall() { tsp -N 2 sleep 600 >stalled; }

unstall() {
    local id
    [ -e stalled ] || return 0
    id=$(<stalled)
    tsp -k "$id"
    finish
}
