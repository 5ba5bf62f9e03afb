# shellcheck shell=bash
# Short jobs share jobs of the engine.
# shellcheck source=tests/pool-lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../pool-lib.sh"
# shellcheck source=tests/cell-lib.sh
. "$ROOT/tests/cell-lib.sh"

mount_bundling() { mount_pool 'bundle = true;'; }

# The daemon's program is gone by the time that a node looks for it.
mount_unseen() {
    mkdir "$SCRATCH/unseen"
    cp "$(command -v jobfs)" "$SCRATCH/unseen"
    PATH=$SCRATCH/unseen:$PATH mount_bundling
    rm "$SCRATCH/unseen/jobfs"
}

has_no_queue() { ! compgen -G "$STATE/pool/*.queue" >/dev/null; }

each_keeps_its_own() {
    echo input >in.txt
    echo before >out.txt
    cat >"$Q/run" <<'END'
Name=fine In=in.txt cat; echo "$JOBFS_JOB" >&2; pwd >where
Name=three +AppendOutput=true Out=out.txt echo out; exit 3
Name=killed kill -9 $$
Name=astray In=missing cat
END
    printf '%s\n' 'executable = /bin/echo' "arguments = \$(Process)" 'queue 16' >"$Q/submit"
    assert_ends fine completed
    assert_reads "$Q/jobs/fine/stdout" input
    assert_reads "$Q/jobs/fine/stderr" 1.0
    assert_reads where "$WORK"
    assert_ends three failed
    assert_reads "$Q/jobs/three/ExitCode" 3
    assert_reads out.txt $'before\nout'
    assert_ends killed failed
    assert_reads "$Q/jobs/killed/ExitSignal" 9
    assert_ends astray held
    assert_has "$Q/jobs/astray/why" missing
    for task in {0..15}; do
        assert_ends "5.$task" completed
        assert_reads "$Q/jobs/5.$task/stdout" "$task"
        assert_reads "$Q/jobs/5.$task/NumJobStarts" 1
    done
    assert_between "$(cat "$Q"/jobs/5.*/EngineJobId | sort -u | wc -l)" 1 8
    eventually has_no_queue
}

test_each_keeps_its_own() { mount_bundling && each_keeps_its_own; }
test_each_keeps_its_own_in_the_shell() { mount_unseen && each_keeps_its_own; }

orders_reach_one_task() {
    # shellcheck disable=SC2016 # the job's
    submit 'Name=one trap "echo heard" USR1; trap "exit 0" TERM; echo $$ >pid; for _ in $(seq 1200); do sleep 0.1; done' >/dev/null
    await one running
    eventually has pid .
    eventually has "$Q/jobs/one/why" 'runs in a bundle'
    put "$Q/jobs/one/ctl" 'signal USR1'
    eventually has "$Q/jobs/one/stdout" heard
    put "$Q/jobs/one/ctl" hold
    assert_ends one held
    eventually is_gone "$(cat pid)"
    : >pid
    put "$Q/jobs/one/ctl" release
    eventually has pid .
    put "$Q/jobs/one/ctl" remove
    eventually is_gone "$(cat pid)"
    eventually has_no_queue
}

test_orders_reach_one_task() {
    mount_bundling
    orders_reach_one_task
}

test_orders_reach_one_task_in_the_shell() {
    mount_unseen
    orders_reach_one_task
}

test_a_task_that_waits_can_be_removed() {
    mount_bundling
    submit "Name=late $PARKED touch ran" >/dev/null
    eventually has "$Q/status" '^pool_jobs 1'
    assert_has "$Q/status" '^pool_bundled_jobs 1'
    # In HTCondor it is parked by Requirements, which `why` names instead.
    [ "$POOL_ENGINE" != slurm ] || assert_has "$Q/jobs/late/why" 'waits its turn in a bundle.* 1 waiting'
    put "$Q/jobs/late/ctl" remove
    assert_ends late removed
    eventually has_no_queue
    assert_fails test -e ran
}

test_tasks_are_enforced_and_grow_in_place() {
    mount_bundling
    submit 'Name=over RequestMemory=30 hog -g never 80' >/dev/null
    submit 'Name=grows RequestMemory=30 OnMemoryExceeded=grow hog -g grown 80' >/dev/null
    assert_ends over held
    assert_reads "$Q/jobs/over/HoldReasonCode" 34
    eventually has "$Q/jobs/grows/MemoryProvisioned" '^([89].|...)$'
    put "$Q/jobs/grows/RequestMemory" 300
    open_gate grown
    assert_ends grows completed
    assert_reads "$Q/jobs/grows/NumJobStarts" 1
    assert_between "$(cat "$Q/jobs/grows/MemoryUsage")" 80 120
}

test_the_rest_run_again_when_a_bundle_dies() {
    mount_bundling
    submit 'Name=early echo once >>early' >/dev/null
    submit 'Name=late flock -n lock sh -c "echo start >>late; gate go"' >/dev/null
    assert_ends early completed
    eventually has late start
    behind_our_back cancel "$(engine_id late)"
    eventually reads late $'start\nstart'
    open_gate go
    assert_ends late completed
    assert_reads "$Q/jobs/late/NumJobStarts" 2
    assert_has "$Q/jobs/late/log" 'its bundle ended before it did'
    assert_reads early once
}

test_a_task_that_exits_well_at_its_bundles_end_is_not_done() {
    [ "$POOL_ENGINE" = slurm ] || skip "HTCondor signals only the bundle's shell"
    mount_unseen
    submit 'Name=polite trap "exit 0" TERM; echo start >>starts; gate go' >/dev/null
    eventually has starts start
    behind_our_back cancel "$(engine_id polite)"
    eventually reads starts $'start\nstart'
    open_gate go
    assert_ends polite completed
}

test_a_task_that_gets_its_bundles_signal_first_is_not_done() {
    [ "$POOL_ENGINE" = slurm ] || skip "HTCondor signals only the bundle's shell"
    mount_bundling
    submit 'Name=quick echo start >>starts; gate go' >/dev/null
    eventually has starts start
    echo 'slurmstepd: error: *** JOB 1 ON node1 CANCELLED AT noon ***' | tee -a "$STATE"/pool/*/0.log
    open_gate go
    assert_ends quick completed
    assert_reads starts $'start\nstart'
}

# As Slurm's cgroups would, but smaller than the bundle asks for, so that the kernel acts first.
confine_bundles() {
    [ "$POOL_ENGINE" = slurm ] || skip "HTCondor ends the whole bundle"
    make_cell
    local step=$CELL/step_batch
    [ "$LIMIT_FILE" != memory.max ] || put "$CELL/cgroup.subtree_control" +memory
    mkdir "$step"
    at_exit eventually rmdir "$step"
    put "$step/$LIMIT_FILE" 100M
    put "$step/memory.swappiness" 0 2>/dev/null || put "$step/memory.swap.max" 0
    count_calls sbatch "sed -i '2i echo 0 >$step/cgroup.procs' '$STATE'/pool/*/loop.sh"
}

a_lost_process_is_no_success() {
    submit 'Name=over RequestMemory=300 hog 200 | cat' >/dev/null
    assert_ends over held
    assert_reads "$Q/jobs/over/HoldReasonCode" 34
}

test_a_lost_process_is_no_success() {
    confine_bundles
    mount_bundling
    a_lost_process_is_no_success
}

test_a_lost_process_is_no_success_in_the_shell() {
    confine_bundles
    mount_unseen
    a_lost_process_is_no_success
}

was_called_again() { [ "$(calls_of "$1")" -gt 1 ]; }

test_a_bundle_that_fails_to_launch_is_replaced() {
    [ "$POOL_ENGINE" = slurm ] || skip "only Slurm has prologs"
    count_calls squeue "$(command -v squeue) \"\$@\" | sed 's/|BeginTime/|launch failed requeued held/'; exit"
    count_calls sbatch
    mount_bundling
    submit "$PARKED true" >/dev/null
    eventually was_called_again sbatch
}

test_each_runs_where_its_requirements_say() {
    [ "$POOL_ENGINE" = slurm ] || skip "the pool has one machine"
    mount_bundling
    for node in node1 node2; do
        echo "Name=$node +Wanted=$node Requirements=Machine==MY.Wanted true"
    done >"$Q/run"
    for node in node1 node2; do
        assert_ends $node completed
        assert_reads "$Q/jobs/$node/LastRemoteHost" $node
    done
}

test_a_crash_runs_nothing_twice() {
    mount_bundling
    for task in {1..8}; do echo "echo $task >>ran; gate go"; done >"$Q/run"
    eventually has ran .
    crash_daemon
    open_gate go
    mount_bundling
    for task in {1..8}; do
        assert_ends "$task.0" completed
        assert_reads "$Q/jobs/$task.0/NumJobStarts" 1
    done
    assert_eq "$(sort ran)" "$(seq 8)"
    eventually has_no_queue
}

test_a_job_that_cannot_share_goes_by_itself() {
    mount_bundling
    printf '%s\n' "executable = $(command -v gate)" 'arguments = never' 'getenv = true' \
        'should_transfer_files = YES' queue >"$Q/submit"
    engine_id 1.0 >/dev/null
    assert_lacks "$Q/jobs/1.0/why" bundle
    has_no_queue
    put "$Q/jobs/1.0/ctl" remove
}

test_jobs_go_alone_if_a_node_cannot_run_the_bundle() {
    local submitter=sbatch
    [ "$POOL_ENGINE" = slurm ] || submitter=condor_submit
    count_calls $submitter "rm -f '$STATE'/pool/*/loop.sh"
    mount_bundling
    printf '%s\n' 'echo 1 >>ran' 'echo 2 >>ran' >"$Q/run"
    assert_ends 1.0 completed
    assert_ends 2.0 completed
    assert_eq "$(sort ran)" $'1\n2'
    assert_has "$STATE/daemon.log" 'now go by themselves'
}

test_an_overrun_in_the_shell_is_one_tasks() {
    mount_unseen
    submit 'Name=over RequestMemory=30 hog -g never 640' >/dev/null
    submit 'Name=other RequestMemory=30 gate go' >/dev/null
    assert_ends over held
    assert_reads "$Q/jobs/over/HoldReasonCode" 34
    open_gate go
    assert_ends other completed
    assert_reads "$Q/jobs/other/NumJobStarts" 1
}

test_a_task_does_not_outlive_its_runner() {
    mount_bundling
    submit 'Name=late flock -n lock sh -c "echo start >>late; gate go"' >/dev/null
    eventually has late start
    local runner
    for runner in $(pgrep -f '^[^ ]*jobfs bundle'); do
        [[ $(readlink "/proc/$runner/cwd") != "$STATE"/* ]] || kill -9 "$runner"
    done
    eventually reads late $'start\nstart'
    open_gate go
    assert_ends late completed
}
