# shellcheck shell=bash
. tests/managers-lib.sh

test_workflow() {
    use_manager batchtools
    workflow 'Rscript with_batchtools.R'
    assert_reads result $'sum 5\nerrors 3\nrunning 4\nqueued 0'
    # It catches a task's error, so that job ends well.
    assert_outcomes 'squares COMPLETED 3' 'squares CANCELLED 1'
    assert_learned squares 700
}
