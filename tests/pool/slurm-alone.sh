# shellcheck shell=bash
# Stories that change Slurm itself, and so need the pool to themselves.
# shellcheck source=tests/pool-lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../pool-lib.sh"

test_forgotten_jobs() {
    need_root
    mount_pool
    printf '%s\n' 'Name=ends gate ends; echo x >>ends; exit 7' "Name=waits $PARKED echo x >>waits" >"$Q/run"
    await ends running
    local ends
    ends=$(engine_id ends)
    engine_id waits >/dev/null
    jobfs unmount "$Q"
    open_gate ends
    eventually engine_lacks "$ends"

    at_exit pool-queue start
    pool-queue stop
    rm "$POOL_DIR"/state/job_state*
    pool-queue start
    assert_eq "$(squeue --noheader --states=all)" ''

    mount_tree
    assert_ends ends failed
    assert_reads "$Q/jobs/ends/ExitCode" 7
    eventually reads "$Q/jobs/waits/NumJobMatches" 2
    unpark waits
    assert_ends waits completed
    assert_eq "$(cat ends waits)" $'x\nx'
}

test_a_closed_partition_holds_up_only_its_jobs() {
    need_root
    scontrol create PartitionName=closed Nodes=ALL State=DRAIN
    at_exit scontrol delete PartitionName=closed
    mount_pool
    submit 'Name=closed +Partition=closed true' >/dev/null
    eventually has "$Q/jobs/closed/why" 'partition not available'
    assert_has "$Q/queue" 'not yet: not taken by Slurm'
    submit 'Name=other true' >/dev/null
    assert_ends other completed
    assert_reads "$Q/jobs/closed/state" idle
    scontrol update PartitionName=closed State=UP
    assert_ends closed completed
}
