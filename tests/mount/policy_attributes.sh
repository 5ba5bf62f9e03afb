# shellcheck shell=bash
# The attributes that HTCondor's manual offers to policies.
. tests/compat-lib.sh

describe() { printf '%s\n' "$@" queue >job.sub; }

test_a_limit_on_the_time_so_far_stops_a_running_job() {
    mount_tree
    describe 'executable = /bin/sleep' 'arguments = 600' \
        'periodic_remove = (RemoteWallClockTime - CumulativeSuspensionTime) > 1' queue \
        'periodic_remove = CommittedTime >= 1'
    jobfs submit job.sub
    for job in 1.0 1.1; do
        assert_ends $job removed
        assert_between "$(cut -d. -f1 "$Q/jobs/$job/RemoteWallClockTime")" 1 "$DEADLINE"
        assert_reads "$Q/jobs/$job/CommittedTime" 0
    done
}

test_a_limit_on_suspension_fires_while_the_job_is_suspended() {
    mount_tree
    id=$(submit 'PeriodicHold="CumulativeSuspensionTime >= 1" gate a')
    put "$Q/jobs/$id/ctl" suspend
    await "$id" held
    assert_ends "$id" held
    assert_reads "$Q/jobs/$id/NumSystemHolds" 1
    assert_reads "$Q/jobs/$id/CommittedSuspensionTime" 0
}

test_every_view_has_the_present_run() {
    mount_tree
    id=$(submit 'gate a')
    eventually has "$Q/jobs/$id/CommittedTime" '^[1-9]'
    assert_has "$Q/jobs/$id/RemoteWallClockTime" '^[1-9]'
    assert_has "$Q/jobs/$id/ad" '^CurrentHosts = 1$'
    assert_has "$Q/jobs/$id/ad" '^CumulativeSlotTime = [1-9]'
    assert_has "$Q/queue.json" '"RemoteWallClockTime": [1-9]'
    assert_has "$Q/queue.json" '"NumSystemHolds": 0'
    assert_has "$Q/queue.json" '"JobRunCount": 1'
    assert_eq "$(condor_q -af JobRunCount 'CommittedTime > 0')" '1 true'
    cp "$Q/jobs/$id/ad" saved
    cat saved >"$Q/jobs/$id/ad"
    put "$Q/ctl" 'hold where RemoteWallClockTime >= 1'
    assert_ends "$id" held
    assert_reads "$Q/jobs/$id/NumSystemHolds" 0
    assert_reads "$Q/jobs/$id/CurrentHosts" 0
}

test_runs_are_counted_and_the_last_is_added_once() {
    mount_tree
    describe 'executable = /bin/sleep' 'arguments = 0.1' 'on_exit_remove = JobRunCount >= 3' queue \
        'on_exit_remove = NumShadowStarts >= 2' queue \
        'on_exit_remove = RemoteWallClockTime == LastRemoteWallClockTime'
    jobfs submit job.sub
    for job in 0 1 2; do
        assert_ends 1.$job completed
        assert_reads "$Q/jobs/1.$job/NumJobStarts" $((3 - job))
    done
}

test_a_policy_that_reads_what_is_not_kept_is_warned_of() {
    mount_tree
    describe 'executable = /bin/true' 'hold = true' 'periodic_hold = blockwrites > NumPids' '+NumPids = 1'
    jobfs submit job.sub 2>warnings
    assert_has warnings 'line 3: jobfs does not keep BlockWrites'
    assert_lacks warnings NumPids
    assert_eq "$(grep -c 'not keep' "$Q/jobs/1.0/why")" 1
    id=$(submit 'PeriodicRemove="TransferInputStats.CedarFilesCount > 1" gate a')
    assert_has "$Q/jobs/$id/why" 'not keep TransferInputStats'
}
