# shellcheck shell=bash
# Time limits and the times on record, without a daemon and across steps of the wall clock.
. tests/lib.sh

# assert_lasted JOB LOW HIGH: whole seconds, in `attempts` and in the job's total
assert_lasted() {
    assert_between "$(awk 'END { print int($3) }' "$Q/jobs/$1/attempts")" "$2" "$3"
    assert_between "$(cut -d. -f1 "$Q/jobs/$1/RemoteWallClockTime")" "$2" "$3"
}

# start JOB WORDS...: it waits at the gate JOB, and its pid is in JOB.pid
start() {
    submit "Name=$* echo \$\$ >$1.pid; exec gate $1"
    eventually test -e "$1.reached"
}

# The daemon's wall clock, and its keepers', is off by what the file `offset` says.
mount_with_offset() {
    local library
    library=$(compgen -G '/usr/lib/*/faketime/libfaketimeMT.so.1') || skip "needs libfaketime"
    ! is_sanitized || skip "libfaketime cannot be loaded beside a sanitizer"
    LD_PRELOAD=$library FAKETIME_TIMESTAMP_FILE=$WORK/offset FAKETIME_NO_CACHE=1 \
        FAKETIME_DONT_FAKE_MONOTONIC=1 mount_tree
}

set_offset() { put offset.new "$1" && mv offset.new offset; }

test_the_keeper_enforces_the_latest_limit() {
    mount_tree
    start lifted AllowedExecuteDuration=3
    put "$Q/jobs/lifted/AllowedExecuteDuration" undefined
    start cut AllowedExecuteDuration=1h
    put "$Q/jobs/cut/AllowedJobDuration" 3
    jobfs unmount "$Q"
    eventually is_gone "$(cat cut.pid)"
    mount_tree
    assert_ends cut held
    assert_reads "$Q/jobs/cut/HoldReasonCode" 46
    assert_lasted cut 3 4
    open_gate lifted
    assert_ends lifted completed
}

test_a_job_that_ended_in_time_is_not_judged_by_the_next_mount() {
    mount_tree
    start early AllowedExecuteDuration=3 "PeriodicRemove='RemoteWallClockTime>3'"
    start late AllowedExecuteDuration=4
    jobfs unmount "$Q"
    open_gate early
    eventually is_gone "$(cat late.pid)"
    mount_tree
    assert_ends early completed
    assert_lasted early 0 2
}

test_a_step_while_no_daemon_runs_changes_no_duration() {
    set_offset +0
    mount_with_offset
    start ends
    start stays AllowedExecuteDuration=1h
    jobfs unmount "$Q"
    open_gate ends
    eventually is_gone "$(cat ends.pid)"
    set_offset +2h
    mount_with_offset
    assert_ends ends completed
    assert_lasted ends 0 "$DEADLINE"
    open_gate stays
    assert_ends stays completed
    assert_lasted stays 0 "$DEADLINE"
    assert_between $(($(cat "$Q/jobs/stays/CompletionDate") - $(date +%s))) 7100 7200
}

test_a_stopping_job_still_counts_as_claimed() {
    mount_tree
    submit "Name=slow trap '' TERM; gate slow"
    eventually test -e slow.reached
    put "$Q/ctl" 'hold slow'
    assert_eq "$(status_of cpus_claimed)" 1
    assert_has "$Q/metrics" '^jobfs_cpus_claimed 1$'
    open_gate slow
    assert_ends slow held
    assert_eq "$(status_of cpus_claimed)" 0
}
