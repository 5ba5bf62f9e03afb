# shellcheck shell=bash
# HTCondor, as examples/pool/htcondor tunes it.

around() {
    export POOL_SETTINGS=$'MAX_JOBS_PER_SUBMISSION = 1000000\nMAX_JOBS_PER_OWNER = 1000000'
    in_pool htcondor "$@"
}

REQUIREMENTS=true
# The negotiator takes a second between cycles, which a lone submit would not meet.
rest() { sleep 1.5; }

SETTINGS=('log = jobs.log' 'transfer_executable = false' 'should_transfer_files = no')

version() { condor_version | awk 'NR == 1 {print $2}'; }

add() {
    printf '%s\n' "executable = $1" "arguments = ${*:2}" 'request_memory = 32' \
        "requirements = $REQUIREMENTS" "${SETTINGS[@]}" queue | condor_submit -terse
}

add_many() { describe_jobs "$1" "${SETTINGS[@]}" | condor_submit -terse; }
finish() { condor_wait jobs.log; }
completed() { grep -sc 'return value 0' jobs.log || [ -e jobs.log ] || echo 0; }
queued() { condor_q -totals 2>/dev/null | sed -n 's/^Total for all users: \([0-9]*\).*/\1/p'; }
stall() { REQUIREMENTS='Arch == "none"'; }


restart() {
    pool-queue start
    condor_q "1.$(($1 - 1))" -af JobStatus
}

# labelled LABEL COMMAND...
labelled() {
    printf '%s ' "$1"
    "${@:2}"
}

list_and_restart() {
    labelled list seconds condor_q -nobatch
    assert_lines "$1" ' true '
    labelled columns seconds condor_q -af ClusterId ProcId JobStatus RequestMemory
    assert_lines "$1" '^1 '
    labelled batch seconds condor_q
    assert_lines 1 "^Total for all users: $1 jobs"
    pool-queue stop
    labelled restart seconds restart "$1"
    assert_reads output 1
    assert_eq "$(queued)" "$1"
}

# Prints `LABEL SECONDS` lines. Filling the queue is too slow to repeat.
task_large() {
    describe_idle_jobs "$1" >idle.sub
    labelled queue seconds condor_submit -terse idle.sub
    # The first query after a large submit may wait many seconds for the schedd.
    condor_q -nobatch >/dev/null
    times_over "${ROUNDS:-2}" list_and_restart "$1"
}
