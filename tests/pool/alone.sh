# shellcheck shell=bash
# Stories that take the engine down, and so need the pool to themselves.
# shellcheck source=tests/pool-lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../pool-lib.sh"

test_engine_restart() {
    mount_pool 'timeout = 5;'
    submit 'Name=runs echo x >>runs; gate runs' >/dev/null
    await runs running
    at_exit pool-queue start
    pool-queue stop
    submit 'Name=later echo x >>later' >/dev/null
    eventually has "$Q/jobs/later/why" 'There is trouble'
    assert_reads "$Q/jobs/later/state" idle

    pool-queue start
    open_gate runs
    assert_reads "$Q/wait/all" $'completed\ncompleted'
    assert_reads later x
    # HTCondor stops its jobs when it is stopped in good order, and runs them again.
    [ "$POOL_ENGINE" != slurm ] || assert_reads runs x
}
