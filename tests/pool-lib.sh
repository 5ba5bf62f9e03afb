# shellcheck shell=bash
# What the files of tests/pool source. They run inside a pool, as root or as an ordinary user.
# shellcheck source=tests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

# mount_pool [SETTINGS [OPTION...]]: the settings go into the `pool` group
mount_pool() {
    configure <<<"pool = { engine = \"$POOL_ENGINE\"; poll_interval = 1; ${1:-} };"
    mount_tree "${@:2}"
    eventually has "$Q/status" '^pool_machines [1-9]'
}

crash_daemon() {
    local pid
    pid=$(status_of pid)
    kill -9 "$pid"
    eventually is_gone "$pid"
}

is_with_engine() { ! reads "$Q/jobs/$1/EngineJobId" undefined; }

# engine_id JOB: waits until the engine has it
engine_id() {
    eventually is_with_engine "$1"
    cat "$Q/jobs/$1/EngineJobId"
}

# behind_our_back cancel|hold|release ID
behind_our_back() {
    case $POOL_ENGINE:$1 in
    slurm:cancel) scancel "$2" ;;
    slurm:hold) scontrol uhold "$2" ;;
    slurm:release) scontrol release "$2" ;;
    htcondor:cancel) condor_rm "$2" ;;
    htcondor:*) "condor_$1" "$2" ;;
    esac
}

# The ids of the jobs that wait or run in the engine, of every test.
engine_queue() {
    case $POOL_ENGINE in
    slurm) squeue --noheader --array --format %i ;;
    htcondor) condor_q -allusers -format %d. ClusterId -format '%d\n' ProcId ;;
    esac
}

engine_lacks() {
    local ids
    ids=$(engine_queue) && ! grep -qxF -- "$1" <<<"$ids"
}

# A word for `run` that keeps a job waiting in the engine's queue, and how to take it back.
case $POOL_ENGINE in
slurm) PARKED=+SbatchOptions=--begin=now+1day ;;
htcondor) PARKED='Requirements=TARGET.Machine==\"none\"' ;;
esac

unpark() {
    case $PARKED in
    +*) rm "$Q/jobs/$1/${PARKED%%=*}" ;;
    *) put "$Q/jobs/$1/Requirements" true ;;
    esac
}

# count_calls COMMAND [CODE]: for daemons that are mounted later, which run the code before it
count_calls() {
    mkdir -p "$SCRATCH/counted"
    : >"$SCRATCH/$1.calls"
    printf '#!/bin/sh\necho >>"%s"\n%s\nexec %s "$@"\n' "$SCRATCH/$1.calls" "${2:-}" \
        "$(command -v "$1")" >"$SCRATCH/counted/$1"
    chmod +x "$SCRATCH/counted/$1"
    PATH=$SCRATCH/counted:$PATH
}

calls_of() { wc -l <"$SCRATCH/$1.calls"; }
