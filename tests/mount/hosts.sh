# shellcheck shell=bash
# Copies of a state directory, moves of it, and other hosts that share it.
. tests/lib.sh

# on HOST COMMAND...: with that host's name, and a boot and processes of its own, until it returns
on() {
    unshare -ump -f --mount-proc true || skip "cannot make namespaces"
    cat /proc/sys/kernel/random/uuid >"$SCRATCH/boot"
    # shellcheck disable=SC2016
    SCRATCH=$SCRATCH STATE=$STATE unshare -ump -f --mount-proc sh -ec 'hostname "$0"
        mount --bind "$SCRATCH/boot" /proc/sys/kernel/random/boot_id; eval "$1"' "$1" "$2"
}

# shellcheck disable=SC2016
MOUNT_THERE='jobfs mount there --state "$STATE"'

start_job() {
    mount_tree
    # shellcheck disable=SC2016
    id=$(submit 'RequestDisk=10M echo $$ >> ran; touch $TMPDIR/work; gate a; cat $TMPDIR/work')
    eventually test -e a.reached
}

assert_job_unharmed() {
    open_gate a
    assert_ends "$id" completed
    assert_eq "$(wc -l <ran)" 1
}

test_another_host_is_refused_while_this_one_has_a_daemon_or_jobs() {
    need_root
    start_job
    # Without it, as if locks did not reach from host to host.
    rm "$STATE/lock"
    assert_fails on login2 "$MOUNT_THERE"
    assert_has "$SCRATCH/output" "is in use on the host $(hostname), and this is login2"
    # shellcheck disable=SC2016
    assert_fails on login2 'jobfs backup --state "$STATE" copy.db'
    assert_has "$SCRATCH/output" "on the host $(hostname)"

    jobfs unmount "$Q"
    assert_fails on login2 "$MOUNT_THERE"
    assert_has "$SCRATCH/output" "may still be running on the host $(hostname)"
    assert_has "$SCRATCH/output" 'take-over'
    mount_tree
    assert_job_unharmed
}

test_a_queue_at_rest_goes_from_host_to_host() {
    need_root
    start_job
    jobfs unmount "$Q"
    open_gate a
    eventually on login2 "$MOUNT_THERE 2>/dev/null; cat there/wait/$id >answer; jobfs unmount there"
    assert_reads answer completed
    mount_tree
    assert_job_unharmed
}

test_a_host_that_is_gone_is_taken_over_only_on_request() {
    need_root
    on login2 "$MOUNT_THERE; echo 'gate a' >there/run; until [ -e a.reached ]; do sleep 0.02; done"
    assert_fails mount_tree
    assert_has "$SCRATCH/output" 'on the host login2'
    mount_tree --take-over
    open_gate a
    assert_ends 1.0 completed
    assert_reads "$Q/jobs/1.0/NumJobStarts" 2
}

test_a_reboot_needs_no_request() {
    need_root
    on "$(hostname)" "$MOUNT_THERE; echo 'gate a' >there/run
        until [ -e a.reached ]; do sleep 0.02; done"
    mount_tree
    open_gate a
    assert_ends 1.0 completed
    assert_has "$Q/jobs/1.0/log" 'rebooted'
}

test_a_renamed_host_keeps_its_jobs() {
    need_root
    unshare -u true || skip "cannot make namespaces"
    start_job
    jobfs unmount "$Q"
    unshare -u sh -c 'hostname renamed; exec "$@"' - jobfs mount "$Q" --state "$STATE" --take-over
    assert_job_unharmed
}

test_a_daemon_that_was_taken_over_stores_nothing_more() {
    mount_tree
    rm "$STATE"/mounted@*
    assert_refused EIO "$Q/run" true
    assert_has "$Q/status" '^store_problem .*another host'
    jobfs unmount "$Q"
}

test_a_copy_leaves_the_originals_jobs_alone() {
    start_job
    at_exit jobfs unmount "$WORK/tree"
    cp -a "$STATE" plain
    # As the first release left it.
    cp -a "$STATE" old
    rm old/place old/mounted@*
    for copy in plain old; do
        jobfs mount tree --state $copy
        assert_reads "tree/wait/$id" held
        assert_has "tree/jobs/$id/HoldReason" "is a copy.* belongs to $STATE on $(hostname)"
        rmdir "tree/jobs/$id"
        jobfs unmount tree
    done
    assert_job_unharmed
}

test_a_copy_with_jobs_in_a_pool_is_refused() {
    mount_tree
    cp -a "$STATE" copy
    mkdir -p copy/pool
    touch copy/pool/jobfs-1.0-0.batch
    assert_fails jobfs mount tree --state copy
    assert_has "$SCRATCH/output" "copy of $STATE on .*with the pool"
}

test_a_moved_state_directory_keeps_its_jobs() {
    mount_tree
    id=$(submit 'echo >> ran; gate a')
    eventually test -e a.reached
    jobfs unmount "$Q"
    mv "$STATE" "$SCRATCH/moved"
    mkdir "$STATE"
    STATE=$SCRATCH/moved
    mount_tree
    assert_job_unharmed
}

test_a_move_to_another_disk_ends_the_old_run_before_the_next() {
    mount_tree
    # shellcheck disable=SC2016
    id=$(submit 'echo $$ >> ran; gate a')
    eventually test -e a.reached
    jobfs unmount "$Q"
    cp -a "$STATE" "$SCRATCH/moved"
    rm -r "$STATE"
    STATE=$SCRATCH/moved
    mount_tree
    eventually reads "$Q/jobs/$id/NumJobStarts" 2
    is_gone "$(head -n 1 ran)"
    open_gate a
    assert_ends "$id" completed
}
