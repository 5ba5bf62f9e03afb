# shellcheck shell=bash
# HTCondor's commands on DAGs.
. tests/compat-lib.sh

# node NAME COMMAND [LINE...]: writes NAME.sub
node() { printf '%s\n' "shell = $2" 'getenv = true' "${@:3}" queue >"$1.sub"; }

test_submit_watch_and_wait() {
    mount_tree
    node first true
    node second "gate $WORK/go"
    printf '%s\n' 'JOB A first.sub' 'JOB B second.sub' 'JOB C first.sub' 'PARENT A CHILD B' \
        'PARENT B CHILD C' >'my work.dag'
    assert_exits 0 condor_submit_dag -batch-name flow 'my work.dag'
    assert_said '^1 job\(s\) submitted to cluster 1\.$'
    assert_has 'my work.dag.dagman.log' '^000 \(001\.000\.000\)'
    await 3.0 running
    queue_held 1

    assert_exits 0 condor_q 1
    assert_said "^$ME +flow .*:..      1      1      _      3 3\.0$"
    assert_lacks "$SCRATCH/output" 'ID: 4'
    assert_exits 0 condor_q -dag -nobatch 1.0
    assert_said '^   3\.0    \|-B '
    assert_prints 7 condor_q 1 -af JobUniverse
    assert_rejects 'Time expired' condor_wait -wait 0 'my work.dag.dagman.log'
    open_gate go
    assert_prints 'All jobs done.' condor_wait 'my work.dag.dagman.log'
    assert_prints 0 condor_history 1 -af ExitCode
}

test_options_and_refusals() {
    mount_tree
    node slow "gate $WORK/go"
    printf '%s\n' 'JOB A slow.sub' 'JOB B slow.sub' >work.dag
    condor_submit_dag -f -MaxJobs 1 work.dag
    await 2.0 running
    assert_prints A condor_q -constraint 'DAGManJobId == 1' -af DAGNodeName
    assert_prints 'All jobs in cluster 1 have been marked for removal' condor_rm 1
    assert_ends 2.0 removed

    mkdir below
    node below/quick true
    echo 'JOB A quick.sub' >below/own.dag
    condor_submit_dag -usedagdir below/own.dag
    assert_ends 3.0 completed

    printf '%s\n' 'JOB A slow.sub' 'JOB B slow.sub' 'PARENT A CHILD B' 'PARENT B CHILD A' >loop.dag
    assert_rejects 'ERROR: .*cycle' condor_submit_dag loop.dag
    assert_rejects 'No such file' condor_submit_dag nothing.dag
    assert_rejects usage condor_submit_dag work.dag loop.dag
}

test_set_memory_reaches_the_nodes() {
    mount_tree
    node big "hog -g $WORK/go 60" 'request_memory = 20'
    echo 'JOB A big.sub' >inner.dag
    echo 'SUBDAG EXTERNAL Inner inner.dag' >work.dag
    condor_submit_dag work.dag
    await 3.0 held
    assert_prints 'Set RequestMemory to 200 MiB for 1 job(s).' set_memory 200 1.0
    open_gate go
    assert_exits 0 condor_wait work.dag.dagman.log
    assert_ends 1.0 completed
}

test_acting_on_all_covers_dags_and_their_nodes() {
    mount_tree
    node slow "gate $WORK/go"
    printf '%s\n' 'JOB A slow.sub' 'JOB B slow.sub' >work.dag
    condor_submit_dag work.dag
    await 3.0 running
    assert_prints 'All jobs have been held' condor_hold -all -reason pause
    assert_prints $'5\n5\n5' condor_q -af JobStatus
    assert_prints 'All jobs have been released' condor_release -all
    await 3.0 running
    assert_prints 'All jobs have been marked for removal' condor_rm -all
    assert_ends 1.0 removed
    assert_prints '' condor_q -af ClusterId
}
