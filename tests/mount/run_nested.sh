# shellcheck shell=bash
# shellcheck disable=SC2016 # the jobs' shells expand these
# jobfs run --wait inside a job.
. tests/lib.sh

run() { timeout "$DEADLINE" jobfs run -w "$@"; }

test_on_one_cpu() {
    mount_tree --cpus 1 --memory 256M
    assert_eq "$(echo deep | run jobfs run -w jobfs run -w -m 256M sh -c 'cat; echo $JOBFS_JOB')" $'deep\n3.0'
    seq 4 | xargs -P 4 -n 1 timeout "$DEADLINE" jobfs run -w \
        sh -c 'jobfs run -w echo $0 & jobfs run -w echo $0; wait' | sort | paste -sd ' ' >out
    assert_reads out '1 1 2 2 3 3 4 4'
    assert_eq "$(status_of cpus_claimed) $(status_of memory_claimed_mib)" '0 0'
}

test_it_goes_before_a_reservation_and_grows() {
    mount_tree --cpus 2 --memory 512M
    run -n outer -m 400M sh -c 'gate go; jobfs run -w -m 32M -a OnMemoryExceeded=grow "$@"' sh \
        python3 -c 'import time; x = b"x" * (300 << 20); time.sleep(0.3); print(len(x))' >out 2>err &
    await outer running
    submit 'Name=whole RequiresWholeMachine=true true'
    open_gate go
    wait $!
    assert_reads out $((300 << 20))
    assert_reads err ''
    assert_ends whole completed
}

test_in_a_static_slot() {
    configure <<<'machine = { cpus = 1; memory = "1G"; }; slots = ({ cpus = 1; memory = "1G"; });'
    mount_tree
    assert_reads "$Q/slots/slot1/SlotType" Static
    assert_eq "$(run jobfs run -w echo in)" in
    assert_reads "$Q/slots/slot1/state" unclaimed
}

test_a_need_that_the_outer_job_holds() {
    configure <<<'machine = { cpus = 2; memory = "1G"; gpus = 1; };'
    mount_tree
    assert_fails run -a RequestGPUs=1 jobfs run -w -a RequestGPUs=1 true
    assert_has "$SCRATCH/output" 'hold what it needs'
}
