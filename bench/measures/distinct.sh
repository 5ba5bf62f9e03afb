# shellcheck shell=bash
# Jobs that all differ in their requests, so that the matchmaker cannot treat any two as one.

# Each needs both slots, which a sleeper holds until all are queued.
queue_and_run() {
    # shellcheck disable=SC2016 # macros of the submit language
    describe_jobs "$1" 'request_cpus = 2' 'request_disk = 1000 + $(Process)' \
        'request_memory = 32 + $(Process) % 500' >distinct.sub
    new_tree distinct
    submit_line 'Name=sleeper RequestCpus=2 sleep 600'
    sample "queue-$1" seconds submit_file distinct.sub
    assert_eq "$(status_of idle)" "$1"
    sample "peak-$1" daemon_mib VmHWM
    sample "rate-$1" per_second "$first" run_the_first
    assert_reads output completed
    put "$Q/slots/slot1/ctl" drain
    eventually count_is running 0
    drop_tree
}

run_the_first() {
    put "$Q/jobs/sleeper/ctl" remove
    cat "$Q/wait/2.$((first - 1))"
}

small=$(scaled 10000) first=$(scaled 500)
round() { for count in "$small" "$LARGE" "$small"; do queue_and_run "$count"; done; }
rounds 1 round

compare "queue $LARGE jobs that all differ in their requests" ' s' "queue-$LARGE" "$small jobs" "queue-$small" '<= 12'
compare "the daemon's peak memory meanwhile" ' MiB' "peak-$LARGE" "$small jobs" "peak-$small" '<= 12'
compare "run the first $first of them" /s "rate-$LARGE" "$small jobs" "rate-$small" '>= 0.8'
