# shellcheck shell=bash
# Where a submit file sends a job's output, and what the job keeps when it starts again.
# shellcheck disable=SC2016 # scripts for other shells are in single quotes
. tests/lib.sh

describe() { printf '%s\n' "$@" queue >job.sub; }

test_remaps_and_a_destination_move_output_and_error() {
    mount_tree
    describe 'shell = echo o; echo e >&2; touch made' 'output = out' 'error = logs/err' \
        'transfer_output_files = out, made' 'transfer_output_remaps = "out = a/moved.txt; err = b/"' queue \
        'transfer_output_remaps =' 'output_destination = c'
    jobfs submit job.sub 2>warnings
    assert_reads warnings ''
    assert_ends 1.0 completed
    assert_ends 1.1 completed
    assert_eq "$(cat a/moved.txt b/err c/out c/err c/made "$Q/jobs/1.0/stdout" | xargs)" 'o e o e o'
    [ ! -e out ] && [ ! -e logs ]
}

test_a_job_carries_on_from_its_checkpoints() {
    mount_tree
    describe 'shell = mkdir -p d; echo >>d/n; n=`wc -l <d/n`; echo $n; [ $n = 3 ] || exit 85; touch done$(Process)' \
        'checkpoint_exit_code = 85' 'max_retries = 0' 'output = out$(Process)' queue 'should_transfer_files = YES'
    jobfs submit job.sub
    for job in 0 1; do
        assert_ends 1.$job completed
        assert_reads out$job $'1\n2\n3'
        assert_reads "$Q/jobs/1.$job/NumCkpts" 2
        [ -e done$job ]
    done
    put "$Q/jobs/1.1/ctl" rerun
    assert_ends 1.1 completed
    assert_reads out1 $'1\n2\n3'
    assert_eq "$(ls "$STATE/scratch")" ''
}

test_output_is_added_to_after_an_eviction_if_asked() {
    mount_tree
    describe "shell = echo run; cd $WORK; gate a" 'getenv = PATH' 'output = out' \
        'when_to_transfer_output = ON_EXIT_OR_EVICT' 'erase_output_and_error_on_restart = false'
    jobfs submit job.sub
    eventually has out run
    put "$Q/jobs/1.0/ctl" evict
    eventually reads out $'run\nrun'
}

test_a_job_has_its_limits_and_a_scratch_directory() {
    mount_tree
    describe 'shell = ulimit -s; ulimit -c; touch $_CONDOR_SCRATCH_DIR/x here; echo ${TMPDIR-none}' 'output = out' \
        'stack_size = 1048576' 'coresize = 0'
    jobfs submit job.sub
    assert_ends 1.0 completed
    assert_reads out $'1024\n0\nnone'
    assert_reads "$Q/jobs/1.0/stderr" ''
    [ -e here ]
    assert_eq "$(ls "$STATE/scratch")" ''
}
