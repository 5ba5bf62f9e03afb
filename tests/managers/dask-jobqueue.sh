# shellcheck shell=bash
# Its jobs are workers, which it ends by cancelling them.
. tests/managers-lib.sh

test_workflow() {
    use_manager dask-jobqueue
    workflow 'python3 with_dask.py'
    assert_reads result $'14\nValueError\ncancelled'
    assert_eq "$(cat "$Q/jobs/1.0/Kind")" dask-worker
    timeout "$DEADLINE" cat "$Q/wait/all" >/dev/null
    assert_learned dask-worker 954
}
