# shellcheck shell=bash disable=SC2016
# A DAG's life: held nodes, verbs, rescue files, retention and restarts.
. tests/dag-lib.sh

chain() {
    local previous=$1 node
    nodes "$@"
    for node in "${@:2}"; do
        echo "PARENT $previous CHILD $node"
        previous=$node
    done
}

test_it_stops_for_a_held_node_and_carries_on() {
    set_up
    { chain A B && echo 'VARS A request_memory="20"'; } >inner.dag
    echo 'SUBDAG EXTERNAL S inner.dag' >work.dag
    echo 'hog 60 0.5' >A.sh
    id=$(submit_dag work.dag)
    assert_ends "$id" held
    assert_has "$Q/jobs/$id/HoldReason" 'node S is held: node A is held: .*20 MiB'
    assert_has "$Q/jobs/$id/why" 'echo .* > .*/RequestMemory'
    assert_refused EBUSY "$Q/jobs/$id/ctl" release
    assert_has "$Q/error" RequestMemory

    echo 200 >"$Q/jobs/$id/nodes/S/nodes/A/RequestMemory"
    assert_ends "$id" completed
    assert_ran "A A B"
}

test_a_retry_starts_from_the_grown_request() {
    set_up
    cat >work.dag <<'END'
JOB A node.sub
VARS A request_memory="20" +OnMemoryExceeded="\"grow\""
RETRY A 1
END
    echo 'if [ "$2" = 0 ]; then hog 100 0.5; exit 1; fi; gate A' >A.sh
    id=$(submit_dag work.dag)
    eventually test -e A.reached
    assert_between "$(cat "$Q/jobs/$id/nodes/A/RequestMemory")" 100 400
    open_gate A
    assert_ends "$id" completed
}

test_verbs_apply_to_the_nodes() {
    set_up --cpus 1
    nodes A B >work.dag
    echo 'gate A' >A.sh
    id=$(submit_dag work.dag)
    dag=$Q/jobs/$id
    eventually test -e A.reached

    echo suspend >"$dag/ctl"
    assert_reads "$dag/nodes/A/state" suspended
    assert_has "$dag/nodes/B/why" 'its DAG is suspended'
    echo continue >"$dag/ctl"
    assert_reads "$dag/nodes/A/state" running
    assert_refused EBUSY "$dag/ctl" evict
    assert_fails rmdir "$dag"

    echo hold >"$dag/ctl"
    assert_ends "$id" held
    assert_eq "$(cat "$dag"/nodes/*/state | xargs)" "held held"
    echo release >"$dag/ctl"
    await_node "$id" A running

    echo remove >"$dag/ctl"
    assert_ends "$id" removed
    assert_eq "$(cat "$dag"/nodes/*/state | xargs)" "removed removed"
    test -e work.dag.rescue001
    open_gate A
    echo rerun >"$dag/ctl"
    assert_ends "$id" completed
}

test_a_hold_by_hand_outlasts_the_dags_own() {
    set_up
    { chain A B && echo 'VARS ALL_NODES hold="true"'; } >work.dag
    id=$(submit_dag work.dag)
    assert_ends "$id" held
    echo hold >"$Q/jobs/$id/ctl"
    echo release >"$Q/jobs/$id/nodes/A/ctl"
    await_progress "$id" 'done' 1
    assert_reads "$Q/jobs/$id/nodes/B" ready
    echo release >"$Q/jobs/$id/ctl"
    assert_ends "$id" held

    node=$(readlink -f "$Q/jobs/$id/nodes/B")
    rm -r "${Q:?}/jobs/$id"
    assert_reads "$node/state" removed
}

test_rescue_files_and_rerun() {
    set_up
    chain A B C >work.dag
    echo 'test -e mended' >B.sh
    assert_ends "$(submit_dag work.dag)" failed
    assert_eq "$(grep -v '^#' work.dag.rescue001 | xargs)" "DONE A"
    id=$(submit_dag work.dag)
    assert_ends "$id" failed
    assert_has "$Q/jobs/$id/why" 'started from the rescue file .*001'
    test -e work.dag.rescue002
    assert_refused EBUSY "$Q/jobs/$id/nodes/B/ctl" rerun

    touch mended
    echo rerun >"$Q/jobs/$id/ctl"
    assert_ends "$id" completed
    assert_ran "A B B B C"

    rm ran
    echo rerun >"$Q/jobs/$id/ctl"
    assert_ends "$id" completed
    assert_ends "$(submit_dag '-force work.dag')" completed
    assert_ran "A B C A B C"
    assert_eq "$(echo work.dag.rescue*)" "work.dag.rescue001.old work.dag.rescue002.old"
}

test_a_refused_write_leaves_it_as_it_was() {
    set_up
    chain A B >work.dag
    echo 'gate A' >A.sh
    id=$(submit_dag work.dag)
    eventually test -e A.reached
    printf 'remove %s\nnonsense\n' "$id" >orders
    assert_fails cp orders "$Q/ctl"
    open_gate A
    assert_ends "$id" completed
    assert_ran "A B"
}

# Here the nodes have followed the verb by the time that the commit fails.
test_a_verb_that_cannot_be_stored_is_undone() {
    need_root
    mkdir "$STATE"
    mount -t tmpfs -o size=4m jobfs-test "$STATE" || skip "cannot mount a small disk"
    at_exit umount -l "$STATE"
    at_exit take_down
    set_up
    { nodes A B C && echo 'PARENT A CHILD C'; } >work.dag
    echo 'gate A' >A.sh
    id=$(submit_dag '-maxjobs 1 work.dag')
    eventually test -e A.reached
    before=$(cat "$Q/jobs/$id/graph.dot")
    assert_fails dd if=/dev/zero of="$STATE/filler" bs=4k

    printf 'set +Padding=x%0100000d %s\nremove %s\n' 0 "$id" "$id" >orders
    assert_fails cp orders "$Q/ctl"
    assert_has "$SCRATCH/output" 'No space left'
    assert_reads "$Q/jobs/$id/graph.dot" "$before"
    rm "$STATE/filler"
    open_gate A
    assert_ends "$id" completed
    assert_ran "A B C"
    test ! -e work.dag.rescue001
}

test_retention_spares_the_jobs_of_a_dag_at_work() {
    configure <<<'retention = { finished_jobs = 1; };'
    set_up
    chain A B C D >work.dag
    echo 'gate D' >D.sh
    id=$(submit_dag work.dag)
    eventually test -e D.reached
    assert_reads "$Q/jobs/$id/nodes/A/state" completed
    node=$(readlink -f "$Q/jobs/$id/nodes/A")
    open_gate D
    eventually test ! -e "$node"
}

# wide COUNT [WORD]: prints so many JOB lines
wide() { seq -f "JOB n%.0f node.sub ${2:-}" "$1"; }

test_a_large_dag_lets_the_jobs_of_done_nodes_go() {
    configure <<<'retention = { finished_jobs = 1; };'
    set_up
    { chain A B C && wide 10000 DONE; } >work.dag
    echo 'gate C' >C.sh
    id=$(submit_dag work.dag)
    eventually test -e C.reached
    eventually test -f "$Q/jobs/$id/nodes/A"
    assert_reads "$Q/jobs/$id/nodes/A" 'done'
    assert_eq "$(grep -c palegreen "$Q/jobs/$id/graph.dot")" 10002
}

test_a_wide_dag_keeps_its_order_through_verbs_and_a_restart() {
    set_up
    { wide 3000 && nodes last && echo 'PRIORITY last 1'; } >work.dag
    echo 'gate last' >last.sh
    id=$(submit_dag '-maxjobs 1 work.dag')
    eventually test -e last.reached
    jobfs unmount "$Q"
    mount_tree
    await_progress "$id" ready 3000
    echo remove >"$Q/jobs/$id/ctl"
    assert_ends "$id" removed
    await_progress "$id" waiting 3001
    assert_ran last
}

test_a_node_that_waits_for_its_file_holds_up_nothing_else() {
    set_up
    mkfifo pipe.sub
    echo 'JOB A pipe.sub' >stuck.dag
    nodes B >work.dag
    stuck=$(submit_dag stuck.dag)
    assert_ends "$(submit_dag work.dag)" completed
    echo remove >"$Q/jobs/$stuck/ctl"
    assert_ends "$stuck" removed
}

test_it_survives_a_restart() {
    set_up
    { chain A B C && echo 'SCRIPT POST B note $RETURN'; } >work.dag
    echo 'gate B; exit 3' >B.sh
    id=$(submit_dag work.dag)
    eventually test -e B.reached
    jobfs unmount "$Q"
    rm work.dag
    open_gate B
    mount_tree
    assert_ends "$id" completed
    assert_ran "A B C"
    assert_reads notes 3
}

test_no_node_runs_twice_when_the_daemon_is_killed() {
    set_up
    { chain N{10..49} && echo 'SCRIPT POST ALL_NODES note $JOB'; } >work.dag
    id=$(submit_dag work.dag)
    for node in N{11..46..5}; do
        eventually has ran "$node"
        daemon=$(status_of pid)
        kill -9 "$daemon"
        eventually is_gone "$daemon"
        mount_tree
    done
    assert_ends "$id" completed
    assert_ran "$(echo N{10..49})"
    assert_eq "$(xargs <notes)" "$(echo N{10..49})"
}

test_the_example_stops_for_memory_and_finishes() {
    mount_tree
    timeout 200 "$ROOT/examples/dag/run.sh" "$Q" >shown
    assert_eq "$(head -n 1 shown)" held
    assert_has shown '^Node sort waits for its job'
    assert_has shown 'more than the 30 MiB it requested'
    assert_eq "$(tail -n 2 shown | xargs)" "completed 3000000"
    sort -nc dag-example/sort/sorted.txt
}
