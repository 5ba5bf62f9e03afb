# shellcheck shell=bash
# Pausing, draining and resizing, and jobs that wait for a time or for others to end.
. tests/lib.sh

test_pause_is_stored() {
    mount_tree
    put "$Q/ctl" pause
    put "$Q/run" true
    jobfs unmount "$Q"
    mount_tree
    assert_eq "$(status_of paused)" yes
    assert_has "$Q/jobs/1.0/why" 'the queue has been paused since'
    assert_refused EINVAL "$Q/ctl" 'resume 1.0'
    printf '%s\n' resume 'hold nobody' >lines
    assert_fails cp lines "$Q/ctl"
    assert_eq "$(status_of paused) $(cat "$Q/jobs/1.0/state")" "yes idle"
    put "$Q/ctl" resume
    assert_ends 1.0 completed
}

test_drain_stops_jobs_that_would_cross_it() {
    mount_tree
    assert_refused EINVAL "$Q/ctl" 'drain from 25:00'
    put "$Q/ctl" 'drain from +1h new disks'
    put "$Q/run" 'AllowedExecuteDuration=2h true'
    put "$Q/run" 'AllowedExecuteDuration=10m true'
    assert_ends 2.0 completed
    assert_has "$Q/jobs/1.0/why" 'drained from .*: new disks'
    assert_eq "$(status_of paused) $(status_of paused_reason)" "no new disks"
    put "$Q/ctl" resume
    assert_ends 1.0 completed
}

test_machine_is_resized_by_a_write() {
    mount_tree
    put "$Q/run" 'RequestCpus=6 RequestMemory=3G true'
    assert_refused EINVAL "$Q/machine/Cpus" 0
    put "$Q/machine/Cpus" 6
    put "$Q/machine/Memory" 4G
    assert_ends 1.0 completed
    jobfs unmount "$Q"
    mount_tree
    assert_eq "$(status_of cpus) $(cat "$Q/slots/slot1/Memory")" "6 4096"
    put "$Q/machine/Cpus" undefined
    assert_reads "$Q/slots/slot1/Cpus" 4
}

test_kinds_of_after() {
    mount_tree
    printf '%s\n' 'Name=a gate go; false' 'Name=b After=a true' 'Name=notice AfterAny=a,b true' \
        'Name=rescue AfterFailure=a true' 'Name=beside AfterStart=a true' \
        'Name=never AfterFailure=beside true' >"$Q/run"
    assert_ends beside completed
    assert_ends never held
    assert_has "$Q/jobs/never/why" 'AfterFailure job beside, which did not fail'
    assert_reads "$Q/jobs/notice/state" idle
    assert_refused EINVAL "$Q/jobs/b/AfterAny" notice
    open_gate go
    assert_ends notice completed
    assert_ends rescue completed
    assert_ends b held
}

test_start_after() {
    mount_tree
    assert_refused EINVAL "$Q/run" 'StartAfter=2200 true'
    put "$Q/run" 'StartAfter=+2h true'
    assert_between $(($(cat "$Q/jobs/1.0/StartAfter") - $(date +%s))) 7100 7200
    assert_has "$Q/jobs/1.0/why" 'it waits until .* by StartAfter'
    put "$Q/jobs/1.0/StartAfter" +1s
    assert_ends 1.0 completed
}
