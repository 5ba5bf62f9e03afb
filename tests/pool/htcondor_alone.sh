# shellcheck shell=bash
# A schedd that crashes, which needs the pool to itself.
# shellcheck source=tests/pool-lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../pool-lib.sh"

test_schedd_crash() {
    mount_pool 'timeout = 5;'
    printf '%s\n' 'Name=runs echo x >>runs; gate runs' "Name=dropped $PARKED true" >"$Q/run"
    eventually reads runs x
    local dropped
    dropped=$(engine_id dropped)
    at_exit pool-queue start
    pool-queue kill
    put "$Q/jobs/dropped/ctl" remove
    submit 'Name=later echo x >>later' >/dev/null
    eventually has "$Q/jobs/later/why" 'There is trouble'

    pool-queue start
    open_gate runs
    assert_reads "$Q/wait/all" $'completed\nremoved\ncompleted'
    assert_eq "$(cat runs later)" $'x\nx'
    eventually engine_lacks "$dropped"
}
