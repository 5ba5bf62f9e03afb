# shellcheck shell=bash disable=SC2034 # the tests read them
# For tests that put the daemon in a cgroup of its own.

# Sets CELL to a new cgroup beneath the test's own.
make_cell() {
    need_root
    local own
    own=$(sed -n 's/^[0-9]*:memory://p' /proc/self/cgroup)
    if [ -n "$own" ]; then
        CELL=/sys/fs/cgroup/memory$own LIMIT_FILE=memory.limit_in_bytes
    else
        CELL=/sys/fs/cgroup$(sed -n 's/^0:://p' /proc/self/cgroup) LIMIT_FILE=memory.max
        has "$CELL/cgroup.subtree_control" memory || skip "this cgroup hands no memory controller down"
    fi
    CELL=${CELL%/}/${SCRATCH##*/}
    mkdir "$CELL" 2>/dev/null || skip "no cgroup can be had here"
    at_exit remove_cell
}

remove_cell() {
    take_down
    eventually rmdir "$CELL" 2>/dev/null
}
