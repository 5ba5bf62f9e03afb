# shellcheck shell=bash
# A submission's hold is kept once for its cluster, and is still each job's own.
. tests/lib.sh

test_jobs_of_a_held_cluster_that_are_not_held_show_no_hold() {
    mount_tree
    printf '%s\n' executable=/bin/true requirements=false hold=true 'queue 2' hold=false queue >a.sub
    cat a.sub >"$Q/submit"
    put "$Q/jobs/1.1/ctl" release
    jobfs unmount "$Q"
    mount_tree
    assert_eq "$(cat "$Q"/jobs/1.{0,1,2}/{state,JobStatus} | xargs)" 'held 5 idle 1 idle 1'
    assert_has "$Q/jobs/1.0/ad" '^HoldReasonCode = 15$'
    assert_lacks "$Q/jobs/1.1/ad" '^HoldReason'
    assert_has "$Q/jobs/1.1/ad" '^LastHoldReasonCode = 15$'
    assert_lacks "$Q/jobs/1.2/ad" 'HoldReason|LastJobStatus'
}
