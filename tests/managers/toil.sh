# shellcheck shell=bash
. tests/managers-lib.sh

test_workflow() {
    use_manager toil
    workflow_with_scancel stuck 'python3 with_toil.py store --batchSystem slurm --retryCount 0 \
        --disableChaining --disableCaching --workDir . --defaultMemory 700Mi --defaultDisk 10Mi'
    assert_reads total.txt 5
    assert_has log FailedJobsException
    # A cancelled job's exit code is 0:0, as in Slurm, so Toil submits it again.
    assert_outcomes 'begin COMPLETED 1' 'squares COMPLETED 1' 'square COMPLETED 2' 'total COMPLETED 1' \
        'broken FAILED 1' 'stuck CANCELLED 1' 'stuck COMPLETED 1'
    assert_learned square 700
}
