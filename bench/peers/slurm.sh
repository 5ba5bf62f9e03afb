# shellcheck shell=bash
# Slurm, as examples/pool/slurm tunes it.

around() {
    export POOL_SETTINGS=$'MaxArraySize=200000\nMaxJobCount=200000'
    in_pool slurm "$@"
}

# count STATE
count() { squeue --noheader --array --states="$1" --format=%i | wc -l; }

version() { sinfo --version | cut -d' ' -f2; }
add() { sbatch --mem=32 --output=/dev/null --wrap="$*"; }
add_many() { sbatch --mem=32 --output=/dev/null --array="1-$1" --wrap=/bin/true; }
none_left() { [ "$(count pending,running,completing)" = 0 ]; }
finish() { eventually none_left; }
completed() { count completed; }
queued() { count pending; }

stall() { scontrol update PartitionName="$(sinfo --noheader --format=%R | head -n 1)" State=DOWN; }

# With an sbatch for each job, and time for a second or two between starts.
task_one_by_one() {
    # shellcheck disable=SC2317 # task_throughput calls it
    add_many() { times_over "$1" add /bin/true; }
    DEADLINE=$((DEADLINE + 3 * $1)) task_throughput "$1"
}

# An array is one record however many jobs it stands for.
task_array() {
    stall
    seconds add_many "$1"
    assert_eq "$(queued)" "$1"
    scancel --me
}
