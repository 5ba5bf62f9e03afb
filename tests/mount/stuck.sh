# shellcheck shell=bash
# Jobs that need a person: the warning at submission, stuck/, and what `jobfs wait` says.
# shellcheck source=tests/sched-lib.sh
. tests/sched-lib.sh

NEVER='will never start as things stand: RequestMemory is 9437184 MiB'

write_files() {
    printf 'executable = /bin/true\nrequest_memory = 9T\nqueue\n' >big.sub
    printf 'executable = /bin/true\nqueue\n' >fine.sub
    printf 'JOB fine fine.sub\nJOB big big.sub\n' >two.dag
    echo 'JOB big big.sub' >big.dag
}

test_each_file_that_submits_warns_in_error() {
    mount_tree
    write_files
    queue fine
    assert_reads "$Q/error" ""
    queue a RequestMemory=9T
    assert_has "$Q/error" "^warning job a $NEVER"
    cat big.sub >"$Q/submit"
    assert_has "$Q/error" "^warning job 3.0 $NEVER"
    mkdir "$Q/jobs/draft"
    put "$Q/jobs/draft/command" true
    put "$Q/jobs/draft/RequestMemory" 9T
    put "$Q/jobs/draft/ctl" submit
    assert_has "$Q/error" "^warning job draft $NEVER"
    put "$Q/dag" big.dag
    eventually has "$Q/error" "^warning job 6.0 $NEVER"
    queue behind After=a
    assert_has "$Q/error" "^warning job behind will never start .* After job a"
    put "$Q/jobs/a/RequestMemory" 10M
    assert_reads "$Q/error" ""
}

test_each_command_that_submits_warns() {
    mount_tree
    write_files
    local tool
    for tool in condor_submit condor_submit_dag; do ln -s "$(command -v jobfs)" "$tool"; done
    jobfs run true 2>said
    jobfs submit fine.sub 2>>said
    assert_reads said ""
    assert_eq "$(jobfs run -m 9T true 2>said)" 3.0
    assert_has said "warning: job 3.0 $NEVER"
    assert_eq "$(jobfs submit big.sub 2>said)" 4.0
    assert_has said "warning: job 4.0 $NEVER"
    ./condor_submit -append hold=true big.sub 2>said
    assert_has said "WARNING: job 5.0 $NEVER"
    # shellcheck disable=SC2016 # a macro of the submit file
    printf 'executable = /bin/true\nrequest_memory = ifThenElse($(Process) == 700, 9437184, 9)\n' >late.sub
    jobfs submit -a 'requirements = ProcId == 700 || time() < 0' -q 800 late.sub 2>said >/dev/null
    assert_has said "warning: job 6.700 $NEVER"
    ./condor_submit_dag big.dag 2>said
    assert_has said "WARNING: a node of DAG 7.0 $NEVER"
}

test_stuck_names_each_job_as_it_comes_to_need_a_person() {
    mount_tree
    queue a
    queue b After=a
    queue c After=b
    queue other
    local line
    exec 3<"$Q/stuck/c"
    assert_fails dd if="$Q/stuck/all" iflag=nonblock
    put "$Q/jobs/a/ctl" suspend
    read -r -t "$DEADLINE" line <&3
    [[ $line == "3.0 1.0 suspended on request"* ]] || fail "it says: $line"
    assert_why c 'waits behind job a, which is suspended'
    put "$Q/ctl" 'continue a'
    finish a
    finish b
    finish c
    assert_eq "$(timeout "$DEADLINE" cat <&3)" ""
    put "$Q/ctl" 'hold other'
    assert_reads "$Q/stuck/all" "4.0 4.0 held: requested by $(id -un)"
    assert_fails cat "$Q/stuck/nonesuch"
}

test_wait_says_so_at_once_and_goes_on() {
    mount_tree
    queue a
    queue big RequestMemory=9T
    jobfs wait a big >out 2>said &
    local waiter=$!
    eventually has said "^jobfs: 2.0 needs a person .*$NEVER"
    put "$Q/jobs/big/RequestMemory" 10M
    finish a
    finish big
    wait $waiter
    assert_reads out "2 completed"
    assert_eq "$(wc -l <said)" 1
}

# returns_stuck SELECTOR PATTERN
returns_stuck() {
    local status=0
    timeout "$DEADLINE" jobfs wait --return-if-stuck "$1" >out 2>said || status=$?
    assert_eq $status 3
    assert_has said "$2"
}

test_wait_can_return_then() {
    mount_tree
    mkdir "$Q/jobs/draft"
    queue a After=draft
    returns_stuck a '2.0 waits for 1.0, .*draft'
    assert_reads out "1 idle"
    queue big RequestMemory=9T
    local i
    for i in $(seq 3 300); do echo "After=$i true"; done >chain
    cat chain >"$Q/run"
    returns_stuck 301.0 "301.0 waits for 3.0, .*$NEVER"
    returns_stuck all 'needs a person'
    assert_eq "$(wc -l <said)" 2
    put "$Q/slots/slot1/ctl" drain
    queue drained
    returns_stuck drained 'being drained'
}

test_a_hold_that_a_policy_will_lift_needs_nobody() {
    mount_tree
    queue a "PeriodicHold='NumHolds =?= undefined || NumHolds == 0'" \
        "PeriodicRelease='time() - EnteredCurrentStatus > 1'"
    queue b After=a
    assert_state held a
    open_gate a
    open_gate b
    assert_eq "$(timeout "$DEADLINE" jobfs wait --return-if-stuck b 2>&1)" "1 completed"
}

test_a_dag_says_so_too() {
    mount_tree
    write_files
    echo 'SUBDAG EXTERNAL inner two.dag' >outer.dag
    put "$Q/dag" outer.dag
    returns_stuck 1.0 "1.0 waits for .*$NEVER"
    assert_why 1.0 'will never finish' 'Node inner needs a person' 'Node big needs a person' "$NEVER"
    grep -E '^ +echo ' "$Q/jobs/1.0/why" | sh -e
    assert_ends 1.0 completed
}
