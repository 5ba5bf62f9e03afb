# shellcheck shell=bash disable=SC2016
# The less common words of DAGMan, and its halt file.
. tests/dag-lib.sh

test_nodes_know_their_parents() {
    set_up
    printf '%s\n' 'executable = note' 'should_transfer_files = no' \
        'arguments = m=$(DAG_PARENT_NAMES) a=$$([DAGParentNodeNames])' queue >tell.sub
    { nodes A 'B$(x)' && printf '%s\n' 'JOB C tell.sub' 'JOB D tell.sub' \
        'PARENT D CHILD A' 'PARENT A B$(x) CHILD C' 'PARENT A CHILD C'; } >a.dag
    assert_ends "$(submit_dag a.dag)" completed
    assert_reads notes $'m= a=\nm=A,B$(x) a=A,B$(x)'
}

test_a_post_script_is_told_each_exit() {
    set_up
    script leave '[ "$1" != 0 ] || exit 0; gate "$1"; exit 7'
    printf '%s\n' 'executable = leave' 'arguments = $(x)' 'getenv = true' \
        'should_transfer_files = no' 'queue x in 0, 0, never, go' >many.sub
    printf '%s\n' 'JOB A many.sub' 'SCRIPT POST A note $EXIT_CODES $EXIT_CODE_COUNTS '\
'$exit_code_list $JOB_ABORT_COUNT $QUEUED_COUNT $HOME' >a.dag
    submit_dag a.dag
    await 2.0 completed
    await 2.1 completed
    open_gate go
    assert_ends 1.0 completed
    assert_reads notes '0,7 0:2,7:1 0,0,,7 1 0 $HOME'
    assert_has "$Q/jobs/1.0/why" 'HOME stands for nothing in a script'
}

test_a_halt_file_lets_running_nodes_finish_and_starts_no_other() {
    set_up
    echo 'gate go' >A.sh
    { nodes A B && printf '%s\n' 'PARENT A CHILD B' 'SCRIPT POST A note post'; } >a.dag
    touch a.dag.halt
    submit_dag a.dag
    await_node 1.0 A running
    touch a.dag.halt
    open_gate go
    assert_ends 1.0 failed
    assert_ran A
    assert_reads notes post
    assert_reads "$Q/jobs/1.0/DAG_Status" 6
    assert_has a.dag.rescue001 '^DONE A$'

    grep -E '^ +(rm|echo) ' "$Q/jobs/1.0/why" >advice
    bash advice
    assert_ends 1.0 completed
    assert_ran 'A B'
}

test_a_service_runs_beside_the_nodes_and_ends_with_them() {
    set_up
    echo 'gate never' >S.sh
    echo 'gate go' >A.sh
    echo 'exit 3' >T.sh
    { nodes A && printf '%s\n' 'SERVICE S node.sub' 'SERVICE T node.sub'; } >a.dag
    submit_dag '-maxjobs 1 a.dag'
    await_node 1.0 T failed
    await_node 1.0 S running
    open_gate go
    assert_ends 1.0 completed
    assert_reads "$Q/jobs/1.0/nodes/S/state" removed
    assert_eq "$(progress_of 1.0 total) $(progress_of 1.0 'done') $(progress_of 1.0 failed)" '1 1 0'

    printf '%s\n' 'SERVICE S node.sub' 'JOB A node.sub' 'PARENT S CHILD A' >b.dag
    assert_refused EINVAL "$Q/dag" b.dag
    echo 'PROVISIONER P node.sub' >c.dag
    assert_refused EINVAL "$Q/dag" c.dag
    assert_has "$Q/error" 'would run without P'
}

test_settings_reach_the_dag_and_its_nodes() {
    set_up
    echo 'echo "$COLOUR $SHAPE $SIZE" >seen' >A.sh
    { nodes A && printf '%s\n' 'ENV SET COLOUR=dark red;SHAPE=a=b' 'ENV GET PATH' \
        'SET_JOB_ATTR Price = "5$(x)"'; } >a.dag
    submit_dag "-append '+Run = \"it'\\''s \$(Cluster)\"' -append priority=4 -append environment=SIZE=9 a.dag"
    assert_ends 1.0 completed
    assert_reads seen 'dark red a=b 9'
    assert_has "$Q/jobs/1.0/ad" '^Price = "5\$\(x\)"$'
    assert_has "$Q/jobs/1.0/ad" "^Run = \"it's 1\"\$"
    assert_reads "$Q/jobs/2.0/JobPrio" 4

    assert_refused EINVAL "$Q/dag" "-append 'open a.dag"
    echo 'ENV SET COLOUR' >b.dag
    assert_refused EINVAL "$Q/dag" b.dag
    assert_eq "$(submit true)" 3.0
    assert_refused EINVAL "$Q/dag" '-append priority=high a.dag'
}

test_a_hold_script_runs_for_each_hold() {
    set_up
    echo 'gate go' >A.sh
    { nodes A && echo 'SCRIPT HOLD A note held $NODE $JOBID'; } >a.dag
    submit_dag a.dag
    await_node 1.0 A running
    put "$Q/jobs/2.0/ctl" hold
    assert_ends 3.0 completed
    open_gate go
    put "$Q/jobs/2.0/ctl" release
    await 1.0 completed
    assert_reads notes 'held A 2.0'
}

test_maxidle_bounds_the_jobs_that_wait() {
    set_up --cpus 1
    echo 'gate go' >A.sh
    nodes A B C D E >a.dag
    submit_dag '-maxidle 2 a.dag'
    await_progress 1.0 idle 2
    await_progress 1.0 running 1
    await_progress 1.0 ready 2
    put "$Q/jobs/1.0/DAGMan_MaxIdle" 3
    await_progress 1.0 ready 1
    open_gate go
    assert_ends 1.0 completed
}

test_wait_answers_for_a_held_node_while_a_service_runs() {
    set_up
    echo 'gate never' >S.sh
    echo 'gate go' >A.sh
    { nodes A && echo 'SERVICE S node.sub'; } >a.dag
    submit_dag a.dag
    await_node 1.0 S running
    await_node 1.0 A running
    echo hold >"$Q/jobs/1.0/nodes/A/ctl"
    assert_ends 1.0 held
    assert_reads "$Q/jobs/1.0/nodes/S/state" running
    open_gate go
    echo release >"$Q/jobs/1.0/ctl"
    assert_ends 1.0 completed
}
