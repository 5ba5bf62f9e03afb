# shellcheck shell=bash
# The cgroup that the daemon is started in: delegated, limited or read-only.
. tests/enforce-lib.sh
. tests/cell-lib.sh

mount_in_cell() {
    (echo 0 >"$CELL/cgroup.procs" && exec jobfs mount "$Q" --state "$STATE" --cpus 4)
}

test_a_delegated_cgroup_is_used_and_left_clean() {
    make_cell
    echo $((700 << 20)) >"$CELL/$LIMIT_FILE"
    mount_in_cell
    assert_has "$Q/status" "$CELL"
    assert_reads "$Q/slots/slot1/TotalMemory" 700
    overrun_behind_exit_0_is_held
    jobfs unmount "$Q"
    assert_eq "$(find "$CELL" -mindepth 1 -type d)" ""
}

test_a_growing_job_never_harms_a_neighbour() {
    make_cell
    echo $((400 << 20)) >"$CELL/$LIMIT_FILE"
    mount_in_cell
    submit 'RequestMemory=280 Name=neighbour hog -g g 270'
    eventually test -e g.reached
    truncate -s 1G holes
    submit 'RequestMemory=32 OnMemoryExceeded=suspend Name=greedy hog -i holes 1024'
    timeout "$DEADLINE" cat "$Q/wait/greedy"
    open_gate g
    assert_ends neighbour completed
    assert_reads "$Q/jobs/neighbour/NumJobStarts" 1
}

with_read_only_cgroups() {
    # shellcheck disable=SC2016 # the inner shell expands them
    unshare -m bash -ec '
        for mount in $(findmnt -nl -t cgroup,cgroup2 -o TARGET); do
            mount -o remount,bind,ro "$mount"
        done
        "$@"' bash "$@"
}

test_read_only_cgroups_fall_back_with_the_reason() {
    need_root
    # shellcheck disable=SC2016 # the inner shell expands them
    with_read_only_cgroups sh -ec 'jobfs mount "$1" --state other; cp "$1/status" .; jobfs unmount "$1"' sh "$Q"
    assert_has status '^enforce +poll'
    assert_has status 'Read-only file system'

    configure <<<'memory = { enforce = "cgroup"; };'
    assert_fails with_read_only_cgroups jobfs mount "$Q" --state other -c "$SCRATCH/jobfs.conf"
    assert_has "$SCRATCH/output" 'Read-only file system'
}
