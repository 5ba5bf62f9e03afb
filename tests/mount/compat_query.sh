# shellcheck shell=bash
# condor_q, condor_history and condor_status. The expected forms are those of HTCondor 25.
. tests/compat-lib.sh

DATE=' ?[0-9]+/[0-9]+ +[0-9:]{5}'

# 1.0 finished, 1.1 running and 1.2 idle; 2.0 held; and a draft
mixed_queue() {
    mount_tree --cpus 1
    open_gate go0
    # shellcheck disable=SC2016 # a macro
    printf '%s\n' "executable = $(command -v gate)" "arguments = $WORK/go"'$(Process)' 'queue 3' |
        jobfs submit - >/dev/null
    await 1.1 running
    queue_held 1 'batch_name = later'
    mkdir "$Q/jobs/draft"
}

test_tables() {
    mixed_queue
    assert_exits 0 condor_q
    assert_said "^-- Schedd: $(uname -n) : <$Q> @ "
    assert_said '^OWNER +BATCH_NAME    SUBMITTED   DONE   RUN    IDLE   HOLD  TOTAL JOB_IDS$'
    assert_said "^$ME +ID: 1 +$DATE      1      1      1      _      3 1.1-2$"
    assert_said "^$ME +later +$DATE      _      _      _      1      1 2.0$"
    local counts='3 jobs; 0 completed, 0 removed, 1 idle, 1 running, 1 held, 0 suspended$'
    assert_said "^Total for query: $counts"
    assert_said "^Total for all users: $counts"

    assert_exits 0 condor_q -nobatch
    assert_said "^   1.1   $ME +$DATE   0\+00:0.:.. R  0 +[0-9.]+ gate $WORK/go1$"
    assert_eq "$(awk '/^ +[0-9]/ { print $1, $6 }' "$SCRATCH/output" | xargs)" '1.1 R 1.2 I 2.0 H'
    assert_exits 0 condor_q -hold
    assert_said "^   2.0   $ME +$DATE   15/0 +[a-z]"
    assert_exits 0 condor_q -run
    assert_said '^   1.1 .* slot1_[0-9]+@'
    assert_exits 0 condor_q -idle
    assert_said '^   1.2 .* Vanilla +1 '
    assert_exits 0 condor_q -tot 2
    assert_said '^Total for query: 1 jobs'
    assert_lacks "$SCRATCH/output" OWNER
}

test_picks_jobs() {
    mixed_queue
    picked() { condor_q "$@" -format %d. ClusterId -format '%d\n' ProcId | xargs; }
    assert_eq "$(picked)" '1.1 1.2 2.0'
    assert_eq "$(picked 2.0 001.002 1.0 3.0 9.9)" '1.2 2.0'
    assert_eq "$(picked 1)" '1.1 1.2'
    assert_eq "$(picked 2 1.1)" '1.1 2.0'
    assert_eq "$(picked "$ME" -const 'ProcId > 0' -c 'JobStatus == 1')" '1.2'
    assert_eq "$(picked somebody)" ''
    assert_eq "$(picked -allusers -limit 2)" '1.1 1.2'
    assert_eq "$(picked -hold) $(picked -run) $(picked -idle)" '2.0 1.1 1.2'
    assert_rejects 'invalid constraint' condor_q -constraint '(('
    assert_rejects 'no function nosuch' condor_q -constraint 'nosuch(1)'
    assert_rejects 'no job id' condor_q 1.2.3
}

test_forms_for_scripts() {
    mount_tree
    queue_held 2 '+Real = 65.0' '+List = {1, "a", [x = y + 1]}' '+Sum = ProcId + 1' \
        '+Mimic = "/Expr(1 + 1)/"'
    assert_prints $'/bin/true 65.0 1 undefined /Expr(1 + 1)/\n/bin/true 65.0 2 undefined /Expr(1 + 1)/' \
        condor_q -af Cmd Real Sum Nope Mimic
    assert_prints $' ID      Cmd       Sum\n   1.0   /bin/true 1  \n   1.1   /bin/true 2  ' \
        condor_q -af:jh Cmd Sum
    assert_prints $'\nCmd = "/bin/true"\nSum = ProcId + 1\nNope = undefined' \
        condor_q 1.0 -af:lrng Cmd Sum Nope
    assert_prints $'/bin/true,\t0' condor_q 1.0 -af:t, Cmd ProcId
    assert_prints 'ID = 1.0, Cmd = "/bin/true"' condor_q 1.0 -autoformat:j,lV Cmd
    assert_prints '65|0|undefined|"/bin/true"| 1.00|100%' condor_q 1.0 -f '%d|' Real -f '%s|' ProcId \
        -f '%s|' Nope -f '%v|' Nope -f '%V|' Cmd -f '%5.2f|' Sum -f '%d|' Cmd -f '100%%\n' Cmd
    assert_rejects 'no format' condor_q -format '%s%n' Cmd
    assert_rejects 'modifiers' condor_q -af:z Cmd

    assert_prints "$(cat "$Q/jobs/1.0/ad" <(echo) "$Q/jobs/1.1/ad")" condor_q -l
    assert_prints $'[\n{\n  "ProcId": 0\n}\n,\n{\n  "ProcId": 1\n}\n]' condor_q -json -attributes procid
    assert_prints "$(echo '[' && cat "$Q/jobs/1.1/ad.json" && echo ']')" condor_q -json -c 'ProcId == 1'
    assert_prints '' condor_q -json 7
}

test_text_stays_text() {
    local flags
    mount_tree
    queue_held 1
    printf '%s\n' 'JobBatchName = "a\n9.9 forged\033[2J%s"' >"$Q/jobs/1.0/ad"
    printf '%s\n' 'Arguments = "\033[2J"' >"$Q/jobs/1.0/ad"
    for flags in '' -nobatch -long -json '-af JobBatchName' '-af:V JobBatchName' \
        '-af:r JobBatchName' '-format %s JobBatchName'; do
        # shellcheck disable=SC2086 # several words
        assert_exits 0 condor_q $flags
        assert_said '2J'
        assert_lacks "$SCRATCH/output" $'^9\\.9|\033'
    done
}

test_analysis_tells_why() {
    mount_tree
    submit 'RequestMemory=2T true' >/dev/null
    queue_held 1
    assert_exits 0 condor_q -analyze 1.0
    assert_said '^001\.000:  Job is idle\.$'
    grep -qF "$(head -n 1 "$Q/jobs/1.0/why")" "$SCRATCH/output"
    assert_exits 0 condor_q -better 2
    assert_said '^The Requirements expression for job 2\.000 is$'
    assert_said '^Hold reason: .'
}

is_past() { [ "$(date +%s)" -gt "$1" ]; }

test_history_is_newest_first() {
    mount_tree
    assert_prints $'[\n]' condor_history -json
    submit 'gate go; exit 3' >/dev/null
    submit true >/dev/null
    queue_held 2
    assert_ends 2.0 completed
    echo remove >"$Q/jobs/3.0/ctl"
    eventually is_past "$(cat "$Q/jobs/3.0/EnteredCurrentStatus")"
    open_gate go
    assert_ends 1.0 failed
    assert_prints $'1.0 4 3\n3.0 3 undefined\n2.0 4 0' condor_history -af:j JobStatus ExitCode
    assert_prints 1 condor_history -limit 1 -af ClusterId
    assert_prints 2 condor_history -forwards -match 1 -af ClusterId
    assert_prints 3 condor_history 1.0 3.1 -af ExitCode
    assert_exits 0 condor_history 2
    assert_said "^2.0          $ME +$DATE   0\+00:0.:.. C +$DATE sh -c true$"
}

test_status_shows_slots() {
    local host
    host=$(uname -n)
    mount_tree
    submit 'RequestMemory=48 gate go' >/dev/null
    await 1.0 running
    assert_exits 0 condor_status
    assert_said "^slot1@$host +LINUX .* Unclaimed Idle +[0-9.]+ +2000 "
    assert_said "^slot1_1@$host +LINUX .* Claimed   Busy +[0-9.]+ +48 "
    assert_said '^         Total     2     0       1         1       0 '
    assert_prints 2000 condor_status -avail -af Memory
    assert_prints 1.0 condor_status "slot1_1@$host" -af JobId
    assert_prints 48 condor_status -const 'Memory < 100' -af Memory
    assert_prints '' condor_status elsewhere
}

test_reaches_several_trees() {
    local other=$SCRATCH/other
    mount_tree
    mkdir "$other"
    jobfs mount "$other" --state "$SCRATCH/other-state"
    at_exit jobfs unmount "$other"
    export JOBFS=$Q:$other
    assert_prints 'All queues are empty' condor_q -global
    queue_held 1 '+Tree = "first"'
    JOBFS=$other queue_held 1 '+Tree = "second"'

    assert_prints first condor_q -af Tree
    assert_prints $'first\nsecond' condor_q -g -af Tree
    assert_eq "$(condor_q -global | grep -c '^-- Schedd')" 2
    assert_eq "$(condor_status -af Name | wc -l)" 2
    condor_qedit -n "$other" 1.0 Tree '"edited"'
    assert_prints edited condor_q -name "$other" -af Tree
    assert_rejects 'both .* are on' condor_q -name "$(uname -n)"
    assert_rejects 'no tree' condor_q -name elsewhere

    JOBFS=$WORK:$other
    assert_prints edited condor_q -n "$(uname -n)" -af Tree
    assert_rejects "no jobfs answers at $WORK" condor_q -global -af Tree
    assert_said '^edited$'
}
