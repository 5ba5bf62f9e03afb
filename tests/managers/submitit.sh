# shellcheck shell=bash
. tests/managers-lib.sh

test_workflow() {
    use_manager_as_user submitit
    workflow 'python3 with_submitit.py'
    assert_reads result 'slurm
[1, 4, 9]
[0, 1]
FailedJobError FAILED
CANCELLED
resumed'
    assert_outcomes 'square COMPLETED 3' 'ranks COMPLETED 1' 'broken FAILED 1' 'stuck CANCELLED 1' \
        'resume COMPLETED 1'
    assert_learned square 512
}
