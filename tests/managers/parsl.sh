# shellcheck shell=bash disable=SC2016 # the workflow's shell expands it
# Its jobs are blocks of workers, which it ends by cancelling them.
. tests/managers-lib.sh

test_workflow() {
    use_manager parsl
    workflow 'PYTHONPATH=$PWD python3 with_parsl.py'
    assert_reads result $'14\nValueError\nRUNNING\nManagerLost'
    assert_outcomes 'squares CANCELLED 1'
    assert_learned squares 1024
}
