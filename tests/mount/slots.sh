# shellcheck shell=bash
# Slots: their kinds and resources, live edits, draining and reloading.
# shellcheck source=tests/sched-lib.sh
. tests/sched-lib.sh

test_a_static_slot_runs_one_job() {
    mount_four_static
    for job in a b c d e; do queue $job RequestMemory=10; done
    assert_state running a b c d
    assert_state idle e
    assert_eq "$(cd "$Q/slots" && echo *)" "slot1 slot2 slot3 slot4"
    assert_reads "$Q/slots/slot2/SlotType" Static
    assert_reads "$Q/slots/slot2/Memory" 512
    assert_reads "$Q/slots/slot2/RequestMemory" 10
    finish b
    assert_slot_of e slot2
}

test_mixed_slots() {
    mount_with 'machine = { cpus = 4; memory = "2G"; arch = "PPC"; opsys = "PLAN9"; };
        slots = ( { cpus = 1; memory = "256M"; }, { partitionable = true; } );'
    queue large RequestMemory=1000 RequestCpus=2 "Requirements='Arch == \"PPC\" && OpSys == \"PLAN9\"'"
    queue small RequestMemory=100
    assert_slot_of large slot2_1
    assert_slot_of small slot1
    assert_reads "$Q/slots/slot2/Memory" 792
    assert_reads "$Q/slots/slot2/Cpus" 1
    assert_reads "$Q/slots/slot2_1/SlotType" Dynamic
    assert_reads "$Q/slots/slot2_1/Memory" 1000
    finish large
    assert_reads "$Q/slots/slot2/Memory" 1792
    assert_eq "$(cd "$Q/slots" && echo *)" "slot1 slot2"
}

test_disk_is_handed_out() {
    mount_with 'machine = { cpus = 4; memory = "2G"; disk = "100M"; };'
    queue a RequestDisk=60M "Requirements='Disk > 0'"
    queue b RequestDisk=60M
    assert_reads "$Q/slots/slot1/Disk" 40960
    assert_state idle b
    assert_why b 'RequestDisk is 61440 KiB, and slot1 has 40960 KiB free'
    put "$Q/jobs/a/ctl" remove
    await b running
}

test_jobs_get_the_ids_of_their_resources() {
    mount_with 'machine = { cpus = 4; memory = "2G";
        resources = { GPUs = ["GPU-a", "GPU-b", "GPU-c"]; Licences = 1; }; };'
    # shellcheck disable=SC2016 # the job's shell expands them
    local show='echo "$CUDA_VISIBLE_DEVICES/${_CONDOR_AssignedLicences-}"'
    put "$Q/run" "Name=none $show"
    put "$Q/run" "Name=two RequestGPUs=2 $show; gate two"
    put "$Q/run" "Name=one request_gpus=1 RequestLicences=1 $show; gate one"
    put "$Q/run" "Name=late RequestGPUs=1 $show"
    assert_reads "$Q/slots/slot1/GPUs" 0
    assert_state idle late
    finish one
    assert_ends late completed
    finish two
    assert_ends none completed
    assert_job none stdout /
    assert_job two stdout GPU-a,GPU-b/
    assert_job one stdout GPU-c/0
    assert_job late stdout GPU-c/
}

test_start_and_custom_attributes_are_edited_live() {
    mount_tree
    put "$Q/slots/slot1/Start" 'TARGET.Team == MY.Team'
    assert_refused EINVAL "$Q/slots/slot1/Start" 'Team =='
    assert_refused EACCES "$Q/slots/slot1/Memory" 5
    queue red +Team=red
    assert_state idle red
    put "$Q/slots/slot1/+Team" red
    assert_state running red
    rm "$Q/slots/slot1/+Team"
    queue second +Team=red
    assert_state running red
    assert_state idle second
}

test_a_new_rank_preempts() {
    mount_tree --cpus 1
    queue guest
    queue boss +Boss=true
    assert_state idle boss
    put "$Q/slots/slot1/Rank" TARGET.Boss
    await boss running
    assert_why guest 'the Rank of slot1 prefers job boss'
    assert_has "$Q/jobs/guest/log" 'Job was evicted'
    finish boss
    finish guest
    assert_job guest NumJobStarts 2
}

test_preempt_gives_its_reason_and_does_not_loop() {
    mount_with 'machine = { cpus = 1; }; policy = { max_evictions = 2; };'
    queue victim
    put "$Q/slots/slot1/Preempt" 'time() - JobStart >= 1'
    assert_ends victim held
    assert_job victim NumJobStarts 2
    assert_why victim 'evicted 2 times' 'Preempt of slot1 became true: time() - JobStart >= 1'
    assert_has "$Q/jobs/victim/log" 'Preempt of slot1'
    put "$Q/slots/slot1/Preempt" false
    paste_cure victim release
    finish victim
}

test_drain_evict_and_resume() {
    mount_tree
    queue a
    put "$Q/slots/slot1/ctl" drain
    queue b
    assert_reads "$Q/slots/slot1/state" draining
    assert_state running a
    assert_state idle b
    put "$Q/slots/slot1/ctl" evict
    eventually reads "$Q/slots/slot1/state" drained
    assert_why a 'an administrator cleared slot1'
    assert_refused EINVAL "$Q/slots/slot1/ctl" dance
    put "$Q/slots/slot1/ctl" resume
    assert_state running a b
}

test_reload_keeps_running_jobs() {
    mount_with 'machine = { cpus = 1; memory = "2G"; };'
    queue a
    queue b
    configure <<<"$FOUR_STATIC"
    put "$Q/ctl" reload
    assert_state running a b
    assert_slot_of b slot2
    configure <<<'machine = { cpus = 1; memory = "2G"; };'
    put "$Q/ctl" reload
    queue c
    finish a
    assert_state idle c
    finish b
    assert_state running c
    assert_job a NumJobStarts 1
    assert_job b NumJobStarts 1
}

test_a_resource_that_is_reloaded_to_none_keeps_its_jobs_waiting() {
    mount_with 'machine = { cpus = 4; resources = { Licences = 1; }; };'
    queue a RequestLicences=1
    queue b RequestLicences=1
    configure <<<'machine = { cpus = 4; resources = { Licences = 0; }; };'
    put "$Q/ctl" reload
    finish a
    assert_why b 'never start' 'RequestLicences is 1, and the machine has 0'
}

test_a_slot_made_static_under_two_jobs_shows_the_older() {
    mount_with 'machine = { cpus = 4; memory = "2G"; };'
    for job in a b c; do queue $job; done
    configure <<<"$FOUR_STATIC"
    put "$Q/ctl" reload
    finish a
    assert_reads "$Q/slots/slot1/job/Name" b
}

test_a_bad_reload_changes_nothing() {
    mount_four_static
    queue a
    local bad
    for bad in 'machine = { cpus = ' 'machine = { cpsu = 1; };' 'policy = { start = "1 +"; };' \
        'machine = { memory = "1G"; }; slots = ( { count = 2; memory = "1G"; } );'; do
        configure <<<"$bad"
        assert_refused EINVAL "$Q/ctl" reload
        assert_reads "$Q/slots/slot4/Memory" 512
    done
    assert_has "$Q/error" 'jobfs.conf:1: .*2048 MiB of memory, and the machine has 1024'
    finish a
}

test_a_live_edit_lasts_until_its_configuration_changes() {
    mount_with 'policy = { start = "RequestCpus < 3"; };'
    put "$Q/slots/slot1/Start" false
    put "$Q/slots/slot1/ctl" drain
    put "$Q/ctl" reload
    jobfs unmount "$Q"
    mount_tree
    assert_reads "$Q/slots/slot1/Start" false
    configure <<<'policy = { start = "RequestCpus < 2"; };'
    put "$Q/ctl" reload
    assert_reads "$Q/slots/slot1/Start" 'RequestCpus < 2'
    assert_reads "$Q/slots/slot1/state" drained
}
