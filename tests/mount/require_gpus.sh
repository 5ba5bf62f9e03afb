# shellcheck shell=bash
# A job's conditions on GPUs choose among the slots that describe theirs.
. tests/lib.sh

submit_with() { printf '%s\n' 'executable = /bin/true' "$@" queue >"$Q/submit"; }

test_a_job_keeps_off_gpus_that_will_not_do() {
    configure <<<'machine = { cpus = 2; memory = "1G"; gpus = 1;
        attributes = { Capability = 7.0; GlobalMemoryMb = 8000; }; };'
    mount_tree
    submit_with 'request_gpus = 1' 'require_gpus = Capability >= 8'
    submit_with 'request_gpus = 1' 'gpus_minimum_memory = 16G'
    submit_with 'request_gpus = 1' 'gpus_minimum_capability = 6.5' 'require_gpus = NoSuch > 1'
    submit_with 'require_gpus = Capability >= 8'
    assert_ends 3.0 completed
    assert_ends 4.0 completed
    assert_has "$Q/jobs/1.0/why" 'will never start'
    assert_has "$Q/jobs/2.0/why" 'will never start'
}
