# shellcheck shell=bash disable=SC2016
# DAGs: each command of the language, and the files of a DAG's directory.
. tests/dag-lib.sh

test_a_diamond_runs_in_order() {
    set_up
    { nodes A B C D && echo 'PARENT A CHILD B C' && echo 'parent B C child D'; } >work.dag
    echo 'gate A' >A.sh
    id=$(submit_dag work.dag)
    dag=$Q/jobs/$id

    await_node "$id" A running
    assert_reads "$dag/state" running
    assert_reads "$dag/JobUniverse" 7
    assert_eq "$(cd "$dag/nodes" && echo *)" "A B C D"
    assert_reads "$dag/nodes/D" waiting
    assert_reads "$dag/nodes/A/DAGNodeName" A
    assert_reads "$dag/nodes/A/DAGManJobId" "${id%.0}"
    assert_eq "$(progress_of "$id" waiting)" 3
    assert_has "$dag/graph.dot" '"A" .*running.*skyblue'
    assert_has "$dag/graph.dot" '"C" -> "D"'
    assert_has "$Q/queue" 'DAG: 0/4 done'
    test ! -e "$dag/slot" -a ! -e "$dag/nodes/A/progress"
    timeout "$DEADLINE" grep -r running "$dag/" >/dev/null

    open_gate A
    assert_ends "$id" completed
    [[ $(xargs <ran) == "A "[BC]" "[BC]" D" ]] || fail "ran $(xargs <ran)"
    assert_reads "$dag/nodes/D/state" completed
    assert_eq "$(progress_of "$id" 'done')" 4
    assert_has work.dag.dagman.log 'Normal termination \(return value 0\)'
    rm -r "$dag"
    test ! -e "$dag"
}

test_bad_files_fail_the_write() {
    set_up
    printf 'JOB A node.sub\nPARNET A CHILD B\n' >typo.dag
    assert_refused EINVAL "$Q/dag" typo.dag
    assert_has "$Q/error" 'typo.dag, line 2: "PARNET"'
    assert_has "$Q/error" 'did you mean PARENT'
    { nodes A B C && printf 'PARENT %s CHILD %s\n' A B B C C B; } >cycle.dag
    assert_refused EINVAL "$Q/dag" cycle.dag
    assert_has "$Q/error" 'cycle: (B -> C -> B|C -> B -> C)$'
    assert_refused EINVAL "$Q/dag" missing.dag
    assert_has "$Q/error" missing.dag
    nodes A >good.dag
    assert_refused EINVAL "$Q/dag" '-maxjobs good.dag'
    printf 'good.dag\ngood.dag\n' >twice
    assert_fails cp twice "$Q/dag"
    assert_has "$Q/error" 'in the queue already'
    assert_eq "$(ls "$Q/jobs")" ""
    assert_eq "$(submit true)" 1.0
    assert_ends "$(submit_dag good.dag)" completed
    assert_ran A
}

test_a_path_needs_no_newline_and_may_have_blanks() {
    set_up
    nodes A >'my [1].dag'
    echo 'DONE A' >'my [1].dag.rescue001'
    printf 'my [1].dag' >"$Q/dag"
    await 1.0 completed
    test ! -e ran
}

test_vars_dir_noop_done_and_inline_descriptions() {
    set_up
    mkdir sub
    cp node node.sub sub
    echo 'echo "$3" >more' >sub/A.sh
    cat >work.dag <<'END'
JOB A node.sub DIR sub
JOB B missing.sub NOOP
JOB C missing.sub DONE
JOB D {
    executable = note
    arguments = $(JOB) $(word) $(other)
    should_transfer_files = no
    word = file
    other = file
}
JOB E shared
SUBMIT-DESCRIPTION shared {
    executable = note
    arguments = $(JOB) $(word) $(Process)
    should_transfer_files = no
    queue 2
}
VARS ALL_NODES word="all"
VARS A more="a\\b" +Tag="\"tagged\""
VARS D APPEND other="appended"
PARENT A B C CHILD D
CONFIG dagman.config
END
    id=$(submit_dag work.dag)
    assert_ends "$id" completed
    assert_reads sub/ran A
    assert_has sub/more '^a'
    assert_reads "$Q/jobs/$id/nodes/A/+Tag" tagged
    assert_eq "$(sort notes | xargs)" "D file appended E all 0 E all 1"
    assert_reads "$Q/jobs/$id/nodes/B" 'done'
    assert_has "$Q/jobs/$id/why" 'line 22: CONFIG has no effect'
}

test_a_submit_file_is_read_when_its_node_is_ready() {
    set_up
    printf 'JOB A node.sub\nJOB B later.sub\nJOB C never.sub\nPARENT A CHILD B C\n' >work.dag
    echo 'cp node.sub later.sub' >A.sh
    echo 'echo "$COLOUR" >colour' >B.sh
    COLOUR=green "$(type -P echo)" work.dag >"$Q/dag"
    assert_ends 1.0 failed
    assert_ran "A B"
    assert_reads colour green
    assert_has "$Q/jobs/1.0/why" 'Node C failed: its job could not be queued'
    assert_has "$Q/jobs/1.0/why" 'never.sub'
}

test_a_job_that_the_queue_refuses_fails_its_node_alone() {
    set_up
    { nodes A B C && echo 'VARS B +Name="\"no name\""'; } >work.dag
    id=$(submit_dag work.dag)
    assert_ends "$id" failed
    assert_ran_in_any_order "A C"
    assert_has "$Q/jobs/$id/why" '^  Name: '
}

test_retry_and_unless_exit() {
    set_up
    { nodes A B && printf 'RETRY A 5\nRETRY B 5 UNLESS-EXIT 7\nPARENT A CHILD B\n'; } >work.dag
    echo '[ "$2" = 2 ]' >A.sh
    echo 'exit $((6 + $2))' >B.sh
    id=$(submit_dag work.dag)
    assert_ends "$id" failed
    assert_ran "A A A B B"
    assert_has "$Q/jobs/$id/why" 'Node B failed in all 2 attempts: its job exited with 7'
}

test_one_failed_job_stops_the_others_of_its_node() {
    set_up
    sed 's/$(more)/$(Process)/; s/^queue/queue 3/' node.sub >three.sub
    echo '[ "$3" != 1 ] || exit 9; gate never' >A.sh
    printf 'JOB A three.sub\nSCRIPT POST A note $RETURN $JOB_COUNT\n' >work.dag
    id=$(submit_dag work.dag)
    assert_ends "$id" completed
    assert_reads notes "9 3"
    assert_eq "$(find "$Q/by-state/removed/" -type l | wc -l)" 2
}

test_scripts_decide_a_node() {
    set_up
    script leave 'exit $1'
    script later '[ -e deferred ] || { touch deferred; exit 4; }'
    echo 'exit 3' >A.sh
    echo 'kill -TERM $$' >E.sh
    nodes A B C D E F >work.dag
    cat >>work.dag <<'END'
SCRIPT PRE A note pre $JOB $RETRY $MAX_RETRIES x=$JOB
SCRIPT POST A note post $JOB $RETURN $PRE_SCRIPT_RETURN
RETRY A 2
SCRIPT PRE B leave 5
SCRIPT POST B note never
PRE_SKIP B 5
SCRIPT PRE C leave 6
SCRIPT POST C note never
SCRIPT POST D leave 1
SCRIPT POST E note $NODE $RETURN $PRE_SCRIPT_RETURN
SCRIPT DEFER 4 0 PRE F later
PARENT A CHILD E
END
    id=$(submit_dag work.dag)
    assert_ends "$id" failed
    assert_ran_in_any_order "A D E F"
    assert_reads notes $'pre A 0 2 x=$JOB\npost A 3 0\nE -15 -1'
    assert_eq "$(grep ^DONE work.dag.rescue001 | xargs)" "DONE A DONE B DONE E DONE F"
    assert_has "$Q/jobs/$id/why" 'Node C failed: its PRE script exited with 6'
}

test_priorities_and_limits_on_jobs() {
    set_up
    { nodes A B C && printf 'PRIORITY C 9\nPRIORITY B 5\n'; } >work.dag
    id=$(submit_dag '-maxjobs 1 work.dag')
    assert_ends "$id" completed
    assert_ran "C B A"
    assert_reads "$Q/jobs/$id/nodes/C/JobPrio" 9

    { nodes D E F G && printf 'CATEGORY ALL_NODES few\nCATEGORY G many\nMAXJOBS few 2\n'; } >few.dag
    for node in D E F G; do echo "gate $node" >$node.sh; done
    id=$(submit_dag few.dag)
    await_progress "$id" running 3
    assert_reads "$Q/jobs/$id/nodes/F" ready
    open_gate E
    await_node "$id" F running
}

test_abort_dag_on() {
    set_up
    { nodes A B C && printf 'ABORT-DAG-ON A 10 RETURN 4\nRETRY A 3\nPARENT B CHILD C\n'; } >work.dag
    echo 'until [ -e B.reached ]; do sleep 0.02; done; exit 10' >A.sh
    echo 'gate B' >B.sh
    id=$(submit_dag work.dag)
    assert_ends "$id" failed
    assert_reads "$Q/jobs/$id/ExitCode" 4
    assert_ran_in_any_order "A B"
    assert_reads "$Q/jobs/$id/nodes/B/state" removed
    assert_has "$Q/jobs/$id/why" 'Node A aborted it'
    test -e work.dag.rescue001

    { nodes C D && printf 'ABORT-DAG-ON C 0 RETURN 0\nPARENT C CHILD D\n'; } >early.dag
    assert_ends "$(submit_dag early.dag)" completed
    assert_ran_in_any_order "A B C"
}

test_the_final_node_has_the_last_word() {
    set_up
    echo 'exit 1' >A.sh
    echo 'echo "$3" >status' >Z.sh
    { nodes A B && cat; } >work.dag <<'END'
PARENT A CHILD B
FINAL Z node.sub
VARS Z more="$(DAG_STATUS)/$(FAILED_COUNT)"
SCRIPT PRE Z note $DAG_STATUS $FAILED_COUNT
END
    id=$(submit_dag work.dag)
    assert_ends "$id" completed
    assert_ran "A Z"
    assert_reads notes "2 1"
    assert_reads status 2/1
    assert_reads "$Q/jobs/$id/nodes/B" futile

    echo 'gate A' >A.sh
    id=$(submit_dag work.dag)
    eventually test -e A.reached
    echo remove >"$Q/jobs/$id/ctl"
    assert_ends "$id" removed
    assert_reads status 4/0
}

test_splices_and_includes() {
    set_up
    { nodes X Y && echo 'PARENT X CHILD Y'; } >pair.dag
    nodes A B >ends.inc
    printf '%s\n' 'INCLUDE ends.inc' 'SPLICE one pair.dag' 'SPLICE two pair.dag' \
        'PARENT A CHILD one' 'PARENT one CHILD two' 'PARENT two CHILD B' >work.dag
    assert_ends "$(submit_dag work.dag)" completed
    assert_ran "A one+X one+Y two+X two+Y B"
}

test_a_subdag_is_retried_from_its_rescue_file() {
    set_up
    { nodes X Y && echo 'PARENT X CHILD Y'; } >inner.dag
    echo '[ -e tried ] || { touch tried; exit 1; }' >Y.sh
    { nodes B && printf 'SUBDAG EXTERNAL S inner.dag\nRETRY S 1\nPARENT S CHILD B\n'; } >work.dag
    id=$(submit_dag work.dag)
    assert_ends "$id" completed
    assert_ran "X Y Y B"
    assert_reads "$Q/jobs/$id/nodes/S/nodes/Y/state" completed

    echo 'SUBDAG EXTERNAL S self.dag' >self.dag
    assert_ends "$(submit_dag self.dag)" failed
}

test_odd_names_stay_text() {
    set_up
    printf 'JOB %s node.sub NOOP\n' 'a"];b' 'c/d' '<e>&amp;\f' >work.dag
    id=$(submit_dag work.dag)
    assert_ends "$id" completed
    assert_reads "$Q/jobs/$id/nodes/c%2Fd" 'done'
    grep -qF '"a\"];b" [' "$Q/jobs/$id/graph.dot"
    grep -qF '"<e>&amp;amp;\\f" [' "$Q/jobs/$id/graph.dot"
}

test_why_tells_of_a_typo_in_a_submit_file_once() {
    set_up
    printf '%s\n' 'shell = true' 'request_memroy = 4G' queue >typo.sub
    printf 'JOB %s typo.sub\n' A B >work.dag
    id=$(submit_dag work.dag)
    assert_ends "$id" completed
    assert_eq "$(grep -c 'typo.sub line 2: request_memroy' "$Q/jobs/$id/why")" 1
}
