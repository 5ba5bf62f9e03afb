# shellcheck shell=bash
# Policies can tell holds and evictions apart by their cause.
. tests/lib.sh

test_holds_are_counted_by_reason() {
    mount_tree
    printf '%s\n' 'executable = /bin/false' 'on_exit_hold = true' \
        'periodic_release = NumHoldsByReason.JobPolicy < 2' queue >"$Q/submit"
    eventually reads "$Q/jobs/1.0/NumHolds" 2
    assert_lacks "$Q/jobs/1.0/why" 'not keep'
    jobfs unmount "$Q"
    mount_tree
    assert_ends 1.0 held
    assert_eq "$(ls "$Q/where/NumHoldsByReason.JobPolicy == 2 && NumJobStarts == 2")" 1.0
}

test_evictions_are_counted_by_reason() {
    mount_tree
    submit 'PeriodicRemove="NumVacatesByReason.UserVacateJob >= 2" gate never'
    await 1.0 running
    echo evict >"$Q/jobs/1.0/ctl"
    await 1.0 running
    assert_reads "$Q/jobs/1.0/VacateReasonCode" 1004
    "$BUILD/compat/condor_vacate_job" -fast 1.0
    assert_ends 1.0 removed
}
