# shellcheck shell=bash
# What why says of idle jobs, and that the commands it gives work when pasted.
# shellcheck source=tests/sched-lib.sh
. tests/sched-lib.sh

NEVER='will never start'

test_too_large_for_the_machine() {
    mount_tree
    queue a RequestMemory=2T RequestCpus=9
    assert_why a "$NEVER" 'RequestMemory is 2097152 MiB, and the largest slot has 2048 MiB'
    assert_lacks "$Q/jobs/a/why" RequiresWholeMachine
    assert_has "$Q/queue" 'never: RequestMemory'
    paste_cure a Request
    assert_state running a
}

test_too_large_for_any_one_slot() {
    mount_four_static
    queue a RequestMemory=1500
    assert_why a "$NEVER" 'RequestMemory = 1500 MiB' 'rules out 4 of 4 slots' \
        'The largest slot, slot1, has Cpus = 1, Memory = 512 MiB'
    paste_cure a RequiresWholeMachine
    assert_state running a
}

test_no_slot_has_all_that_it_asks_for() {
    mount_with 'machine = { cpus = 2; memory = "3G"; gpus = 1; };
        slots = ( { memory = "2G"; gpus = 0; }, { gpus = 1; } );'
    queue a RequestMemory=1200 RequestGPUs=1
    assert_why a "$NEVER" 'RequestMemory is 1200 MiB, and the slot that comes closest'
    paste_cure a RequestMemory
    assert_slot_of a slot2
}

test_a_misspelt_attribute() {
    mount_four_static
    queue a "Requirements='(Cpus > 0 || Disk > 0) && OpSis == \"LINUX\" && Cpus < 9'"
    assert_why a "$NEVER" 'OpSis == "LINUX" is undefined' 'did you mean OpSys?' \
        'OpSis == "LINUX": rules out 4 of 4 slots' 'Cpus < 9: rules out 0 of 4 slots' \
        'The largest slot, slot1'
    assert_has "$Q/queue" 'never: Requirements'
    paste_cure a Requirements
    assert_state running a
    assert_job a Requirements '(Cpus > 0 || Disk > 0) && OpSys == "LINUX" && Cpus < 9'
}

test_lost_quotes_and_the_wrong_side() {
    mount_four_static
    queue a "Requirements='OpSys == linux && MY.Cpus > 0 && Arch != \"linux\"'"
    assert_why a 'did you mean "LINUX"?' 'did you mean TARGET.Cpus?' \
        'on slot1, slot2, slot3, slot4: OpSys = "LINUX"'
    paste_cure a Requirements
    assert_state running a
    assert_job a Requirements 'OpSys == "LINUX" && TARGET.Cpus > 0 && Arch != "linux"'
}

test_only_the_failing_clause_is_dropped() {
    mount_tree
    queue a "Requirements='(Cpus > 0 || Disk > 0) && HasTeleporter && Cpus < 9'"
    assert_why a 'HasTeleporter is undefined in the job and the slot'
    paste_cure a Requirements
    assert_job a Requirements '(Cpus > 0 || Disk > 0) && Cpus < 9'
}

test_clauses_that_no_slot_meets_together() {
    mount_with 'machine = { cpus = 3; memory = "3G"; };
        slots = ( { count = 2; attributes = { Fast = true; Room = "a"; }; },
                  { attributes = { Fast = false; Room = "b"; }; } );'
    queue a "Requirements='Fast && Room == \"b\"'"
    assert_why a "$NEVER" 'Fast: rules out 1 of 3 slots' 'on slot3: Fast = false' \
        'Room == "b": rules out 2 of 3 slots' 'on slot1, slot2: Room = "a"'
}

test_start_refuses() {
    mount_tree
    put "$Q/slots/slot1/Start" 'TARGET.RequestCpus < 3 && TARGET.RequestMemory <= 100'
    queue a RequestMemory=300
    assert_why a "$NEVER" 'the Start of slot1 refuses it: TARGET.RequestMemory <= 100 is false' \
        'TARGET.RequestMemory = 300'
    paste_cure a Start
    assert_state running a
    assert_reads "$Q/slots/slot1/Start" 'TARGET.RequestCpus < 3'
}

test_one_slot_refuses_a_whole_machine_job() {
    mount_four_static
    put "$Q/slots/slot3/Start" false
    queue a RequiresWholeMachine=true
    assert_why a "$NEVER" 'the Start of slot3 refuses it'
    paste_cure a Start
    assert_state running a
}

test_time_is_not_never_and_hides_no_mistake() {
    mount_tree
    queue later "Requirements='time() > QDate + 3600'"
    queue wrong "Requirements='time() > QDate + 3600 && Memroy > 1'"
    queue dicey Requirements=false 'Rank="random()"'
    assert_why later 'not yet' 'depends on the time'
    assert_why wrong "$NEVER" 'did you mean Memory?'
    assert_why dicey "$NEVER"
}

test_memory_in_requirements_is_warned_of() {
    mount_tree
    queue meant "Requirements='Memory > 1000'"
    queue fine "Requirements='Memory >= RequestMemory'"
    assert_why meant 'Requirements tests Memory' RequestMemory
    assert_lacks "$Q/jobs/fine/why" Warning
    paste_cure meant RequestMemory
    assert_job meant MemoryProvisioned 1001
}

test_busy_with_a_place_in_line() {
    mount_tree --cpus 1
    for job in a b c d; do queue $job; done
    queue impossible RequestCpus=2 JobPrio=5
    assert_why b 'not yet' 'RequestCpus is 1, and slot1 has 0 free' 'place in line is 1 of 3' \
        'In its way is job a.'
    assert_why d 'place in line is 3 of 3'
    assert_has "$Q/queue" 'not yet: busy'
    paste_cure d JobPrio
    finish a
    assert_state running d
}

test_reserved() {
    mount_tree
    queue a
    queue large RequestCpus=4
    queue small
    assert_why large 'holds a reservation on slot1'
    assert_why small 'not yet' 'reserved for job large'
    assert_has "$Q/queue" 'not yet: reserved'
    paste_cure small JobPrio
    assert_state running small
}

test_draining() {
    mount_four_static
    put "$Q/slots/slot2/ctl" drain
    put "$Q/slots/slot4/ctl" drain
    queue a RequiresWholeMachine=true
    assert_why a 'not yet' 'being drained'
    paste_cure a resume
    assert_state running a
}

test_after() {
    mount_tree
    queue parent
    queue child After=parent
    queue stuck RequestMemory=2T
    queue orphan After=stuck
    assert_why child 'not yet' 'After parent (running)'
    assert_why orphan "$NEVER" 'After job stuck, which no slot can take'
    paste_cure orphan After
    assert_state running orphan
}

test_users_text_stays_text() {
    mount_tree
    queue a
    put "$Q/jobs/a/Requirements" "\"it's \$(touch pwned) \\033[2J \\\\n\" != \"\" && false"
    put "$Q/jobs/a/ctl" evict
    assert_lacks "$Q/jobs/a/why" $'\033'
    local before
    before=$(cat "$Q/jobs/a/Requirements")
    paste_cure a Requirements
    assert_job a Requirements "${before% && false}"
    [ ! -e pwned ] || fail "the cure ran the job's text"
}
