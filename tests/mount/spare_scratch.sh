# shellcheck shell=bash
# A short job's scratch directory may go to the next job, which must not be able to tell.
# shellcheck disable=SC2016 # scripts for other shells are in single quotes
. tests/lib.sh

test_each_job_finds_its_scratch_directory_as_new() {
    local deed cluster=0
    mount_tree
    for deed in : : 'touch .left' : 'chmod 777 .' : 'mkdir d' 'rmdir $PWD' :; do
        printf '%s\n' 'shell = cd $_CONDOR_SCRATCH_DIR && ls -A && stat -c %a . && '"$deed" queue >"$Q/submit"
        assert_ends $((++cluster)).0 completed
        assert_reads "$Q/jobs/$cluster.0/stdout" 700
        assert_eq "$(ls -A "$STATE/scratch")" ''
    done
    jobfs unmount "$Q"
    assert_eq "$(ls -A "$STATE/runs")" boot
}
