# shellcheck shell=bash
# What condor_q says of a finished job that leave_in_queue keeps.
. tests/lib.sh

test_condor_q_counts_and_analyses_a_kept_job() {
    mount_tree
    printf '%s\n' 'executable = /bin/true' 'leave_in_queue = true' queue >"$Q/submit"
    assert_ends 1.0 completed
    "$BUILD/compat/condor_q" >shown
    assert_has shown '^Total for query: 1 jobs; 1 completed, 0 removed'
    "$BUILD/compat/condor_q" -analyze 1.0 >shown
    assert_has shown 'Job is completed'
}
