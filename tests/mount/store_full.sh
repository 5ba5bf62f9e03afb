# shellcheck shell=bash
# A state disk that is full.
. tests/lib.sh

as() { setpriv --reuid "$1" --regid "$1" --clear-groups env -i PATH=/usr/bin:/bin Q="$Q" sh -c "$2"; }

mount_on_small_disk() {
    need_root
    chmod 755 "$SCRATCH"
    chmod 777 "$WORK"
    mkdir "$STATE"
    mount -t tmpfs -o size=16m jobfs-test "$STATE" || skip "cannot mount a small disk"
    at_exit umount -l "$STATE"
    at_exit take_down
    mount_tree --shared
}

await_refusals() {
    eventually has "$Q/status" '^store_problem .*No space left'
    assert_refused ENOSPC "$Q/run" true
}

# shellcheck disable=SC2016
test_a_job_that_keeps_the_disk_full_can_be_stopped_and_dropped() {
    mount_on_small_disk
    for order in 0:hold 61001:remove '61001:signal KILL' 0:evict; do
        as 61001 'echo "Name=hog RequestMemory=100 while :; do cat /dev/zero; done" >$Q/run'
        await_refusals
        as "${order%:*}" "echo ${order#*:} >\$Q/jobs/hog/ctl"
        eventually as "${order%:*}" 'rmdir $Q/jobs/hog 2>/dev/null || test ! -e $Q/jobs/hog'
        as 61002 'echo true >$Q/run'
        assert_eq "$(as 61002 'cat $Q/wait/all' | sort -u)" completed
        assert_lacks "$Q/status" store_problem
    done
}

test_jobs_wait_for_room_and_a_full_disk_can_be_mounted() {
    mount_on_small_disk
    running=$(submit 'RequestCpus=4 gate a')
    waiting=$(submit 'echo fine')
    eventually test -e a.reached
    assert_fails dd if=/dev/zero of="$STATE/filler" bs=4k
    await_refusals
    open_gate a
    assert_ends "$running" completed
    jobfs unmount "$Q"
    assert_fails dd if=/dev/zero of="$STATE/more" bs=4k
    mount_tree --shared
    assert_refused ENOSPC "$Q/run" true
    assert_reads "$Q/jobs/$waiting/state" idle
    assert_has "$Q/jobs/$waiting/why" "disk .* is full"
    rmdir "$Q/jobs/$running"

    rm "$STATE/filler"
    assert_ends "$waiting" completed
    assert_reads "$Q/jobs/$waiting/stdout" fine
}

# shellcheck disable=SC2016
test_finished_output_that_fills_the_disk_gives_way() {
    mount_on_small_disk
    as 61002 'echo "Name=modest echo kept" >$Q/run; cat $Q/wait/modest'
    as 61001 'echo "Name=hog RequestMemory=100 cat /dev/zero" >$Q/run'
    eventually test ! -e "$Q/jobs/hog"
    eventually as 61002 'echo true >$Q/run'
    assert_reads "$Q/jobs/modest/stdout" kept
}
