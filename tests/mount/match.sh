# shellcheck shell=bash
# Which job starts, where and when: expressions, order, reservations and After.
# shellcheck source=tests/sched-lib.sh
. tests/sched-lib.sh

test_requests_are_expressions() {
    mount_tree
    queue a +Lanes=3 RequestCpus=Lanes "RequestMemory='100 * Lanes'"
    assert_job a RequestMemory 300
    assert_reads "$Q/slots/slot1_1/Cpus" 3
    queue b "RequestMemory='TARGET.TotalMemory / 4'"
    assert_job b MemoryProvisioned 512
    assert_refused EINVAL "$Q/jobs/a/RequestMemory" '100 *'
    assert_refused EINVAL "$Q/jobs/a/Requirements" 'Arch =='
}

test_default_request_is_an_expression() {
    mount_with 'machine = { cpus = 4; memory = "2G"; };
        memory = { default_request = "150 * RequestCpus"; };'
    queue one
    queue three RequestCpus=3
    assert_job one MemoryProvisioned 150
    assert_job three MemoryProvisioned 450
}

test_where_selects_by_expression() {
    mount_tree
    queue a RequestMemory=100 +Team=red
    queue b RequestMemory=400 +Team=red
    queue c RequestMemory=400
    assert_eq "$(cd "$Q/where/RequestMemory %2F 2 > 100" && echo *)" "b c"
    put "$Q/ctl" 'hold where Team == "red" && RequestMemory > 100'
    assert_state held b
    assert_state running a c
    put "$Q/ctl" 'set JobPrio=7 where Team =?= undefined'
    assert_job c JobPrio 7
    assert_job a JobPrio 0
}

test_requirements_and_rank_choose_the_slot() {
    mount_with 'machine = { cpus = 3; memory = "3G"; };
        slots = ( { attributes = { Speed = 1; }; }, { attributes = { Speed = 3; }; },
                  { attributes = { Speed = 2; }; } );'
    queue fastest Rank=Speed
    queue picky "Requirements='Speed >= 2'"
    queue late "Requirements='Speed >= 2'"
    queue any
    assert_slot_of fastest slot2
    assert_slot_of picky slot3
    assert_state idle late
    assert_slot_of any slot1
}

test_priority_then_age() {
    mount_tree --cpus 1
    queue first
    queue old
    queue young
    queue urgent JobPrio=5
    queue promoted
    put "$Q/jobs/promoted/JobPrio" 9
    for job in first promoted urgent old young; do
        assert_state running $job
        finish $job
    done
}

test_a_large_job_runs_on_a_machine_that_is_not_carved_up_beforehand() {
    mount_tree
    put "$Q/run" 'Name=big RequestMemory=1500 true'
    assert_ends big completed
}

test_a_whole_machine_job_is_not_overtaken() {
    mount_four_static
    queue early
    queue whole RequiresWholeMachine=true JobPrio=100
    for i in 1 2 3 4 5 6 7 8; do queue "small$i"; done
    assert_eq "$(ls "$Q/by-state/running")" early
    finish early
    assert_eq "$(ls "$Q/by-state/running")" whole
    assert_job whole MemoryProvisioned 2048
    for i in 1 2 3 4; do
        assert_reads "$Q/slots/slot$i/state" claimed
        assert_reads "$Q/slots/slot$i/job/Name" whole
    done
    finish whole
    assert_state running small1 small2 small3 small4
}

test_a_large_job_starts_amid_endless_small_ones_and_an_impossible_one_reserves_nothing() {
    mount_tree
    queue impossible RequestMemory=2T JobPrio=10
    for i in 1 2 3 4; do queue "small$i"; done
    assert_state running small1 small2 small3 small4
    queue large RequestCpus=4 RequestMemory=2G
    for i in 1 2 3 4; do
        assert_state idle large
        queue "later$i"
        finish "small$i"
    done
    assert_state running large
    finish large
    assert_state running later1 later2 later3 later4
}

test_backfill_takes_only_what_the_reserved_job_leaves() {
    mount_tree
    queue running RequestMemory=1000
    queue large RequestMemory=1500
    queue too_much RequestMemory=1000
    queue harmless RequestMemory=500
    assert_state idle large too_much
    assert_state running harmless
    finish running
    assert_state running large
}

test_after_waits_for_every_job() {
    mount_tree
    queue a
    queue b
    queue c After=a,b
    assert_refused EINVAL "$Q/run" 'After=nobody true'
    finish a
    assert_state idle c
    finish b
    assert_state running c
}

test_after_a_failure_holds_until_a_rerun() {
    mount_tree
    put "$Q/run" 'Name=parent test -e mended'
    put "$Q/run" 'Name=child After=parent true'
    assert_ends parent failed
    assert_state held child
    assert_why child 'After job parent, which failed'
    assert_refused EBUSY "$Q/jobs/child/ctl" release
    assert_refused EINVAL "$Q/jobs/parent/After" child
    touch mended
    put "$Q/jobs/parent/ctl" rerun
    assert_ends child completed
}
