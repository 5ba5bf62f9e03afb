# shellcheck shell=bash
# shellcheck disable=SC2016 # the jobs' shells expand them
# What people do to a job, its files and its tree while criu has it, or after it is back.
. tests/park-lib.sh

test_a_parked_job_that_is_killed_does_not_start_again() {
    mount_parking criu
    start 'gate one' one
    park j
    put "$Q/jobs/j/ctl" 'signal KILL'
    await j failed
    assert_ends_in_first_run failed
    assert_reads "$Q/jobs/j/ExitSignal" 9
}

test_a_parked_job_keeps_what_it_has_used_after_a_restart() {
    mount_parking criu
    start 'echo $PPID >keeper; hog -g one 32 && echo whole' one
    park j
    kill -9 "$(status_of pid)"
    # So that the new daemon has not heard from it yet.
    kill -STOP "$(cat keeper)"
    at_exit kill -CONT "$(cat keeper)"
    mount_again
    assert_refused EBUSY "$Q/jobs/j/RequestMemory" 16
    assert_reads "$Q/jobs/j/CurrentMemoryUsage" 0
    kill -CONT "$(cat keeper)"
    put "$Q/jobs/j/RequestMemory" 300
    unpark j
    open_gate one
    assert_ends_in_first_run completed
    assert_reads "$Q/jobs/j/MemoryProvisioned" 300
}

test_a_log_may_grow_but_not_shrink() {
    mount_parking criu
    start '{ echo first; gate one; echo second; } >>log' one
    park j
    echo other >>log
    unpark j
    park j
    : >log
    put "$Q/jobs/j/ctl" continue
    open_gate one
    assert_ends j completed
    assert_reads log $'first\nsecond'
    assert_has "$Q/jobs/j/log" 'log, which it was using, has changed'
}

test_a_restored_job_outlives_its_mount() {
    mount_parking criu
    start 'hog -g one 16 && echo whole' one
    park j
    unpark j
    jobfs unmount "$Q"
    mount_tree
    park j
    unpark j
    open_gate one
    assert_ends_in_first_run completed
    assert_reads "$Q/jobs/j/stdout" whole
}

test_a_job_is_parked_once_its_inputs_have_come() {
    mkdir bin
    printf '#!/bin/sh\n(cd %s && gate one)\nwhile [ "$1" != --output ]; do shift; done\necho given >"$2"\n' "$WORK" >bin/curl
    printf '#!/bin/sh\n(cd %s && gate two)\ncat input\n' "$WORK" >script
    chmod +x bin/curl script
    PATH=$WORK/bin:$PATH mount_parking criu
    printf '%s\n' 'executable = script' 'getenv = true' 'should_transfer_files = YES' \
        "transfer_input_files = http://127.0.0.1:1/input" queue >"$Q/submit"
    eventually test -e one.reached
    put "$Q/jobs/1.0/ctl" park
    open_gate one
    assert_ends 1.0 suspended
    is_parked 1.0
    unpark 1.0
    open_gate two
    assert_ends 1.0 completed
    assert_reads "$Q/jobs/1.0/stdout" given
}

# kill_keeper_at STEP: of criu, which the verb has set off
kill_keeper_at() {
    need_parking criu
    mkdir bin
    printf '#!/bin/sh\n[ "$1" != %s ] || (cd "%s" && gate criu)\nexec "%s" "$@"\n' \
        "$1" "$WORK" "$(command -v criu)" >bin/criu
    chmod +x bin/criu
    PATH=$WORK/bin:$PATH CRIU_FOLDER='' mount_parking criu
    start 'echo $PPID >keeper; hog -g one 16 && echo whole' one
    put "$Q/jobs/j/ctl" park
    if [ "$1" = restore ]; then
        eventually is_parked j
        put "$Q/jobs/j/ctl" continue
    fi
    eventually test -e criu.reached
    kill -9 "$(cat keeper)"
    open_gate criu
    await j running
    open_gate one
    assert_ends j completed
    assert_reads "$Q/jobs/j/stdout" whole
    assert_no_image
}

test_a_keeper_that_is_killed_in_a_dump_costs_a_restart() {
    kill_keeper_at dump
    assert_has "$Q/jobs/j/why" "evicted 1 time.*keeper was killed"
}

test_a_keeper_that_is_killed_in_a_restore_costs_nothing() {
    kill_keeper_at restore
    assert_reads "$Q/jobs/j/NumJobStarts" 1
}

test_status_says_if_only_roots_jobs_can_be_saved() {
    need_parking criu
    JOBFS_PARKING=criu setpriv --bounding-set -sys_resource jobfs mount "$Q" --state "$STATE"
    assert_has "$Q/status" "^parking_reason .*only root's.*CAP_SYS_RESOURCE"
}

test_files_in_memory_are_not_taken_for_freed() {
    mount_parking criu
    at_exit rm -f "/dev/shm/${SCRATCH##*/}"
    need_cgroups
    start "head -c 48M /dev/zero >/dev/shm/${SCRATCH##*/}; gate one" one
    try_to_park j
    assert_has "$Q/jobs/j/why" 'could not be parked.*files in memory'
    open_gate one
    assert_ends_in_first_run completed
}
