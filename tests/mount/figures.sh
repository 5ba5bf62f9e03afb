# shellcheck shell=bash
# Memory that is not a process's own pages counts too, or is named.
. tests/enforce-lib.sh
. tests/crash-lib.sh

uses_at_least() { [ "$(value "$1" MemoryUsage)" -ge "$2" ] 2>/dev/null; }

# assert_counts LOW HIGH COMMAND, which holds its memory until the gate g opens. Before Linux 6.2 a
# process's own figures lag by some MiB.
assert_counts() {
    local id
    rm -f g.*
    id=$(submit "RequestMemory=200 $3")
    eventually uses_at_least "$id" "$1"
    open_gate g
    assert_ends "$id" completed
    assert_usage "$id" "$1" "$2"
}

locked_pages_count() {
    head -c 40M /dev/zero >data
    open_gate g
    hoard locked 40 || skip "may not lock so much memory"
    assert_counts 37 44 'hoard locked 40'
    sync data
    dd if=data iflag=nocache count=0 status=none
    assert_counts 37 44 'hoard locked 40'
}

buffers_count() {
    assert_counts 18 40 'hoard sockets 20'
    assert_counts 18 30 'hoard pipes 20'
    assert_counts 18 40 'hoard tcp 20'
    rm g.*
    submit 'RequestMemory=20 Name=greedy hoard sockets 80'
    assert_held_for_memory greedy
}

test_locked_pages_count() { under auto locked_pages_count; }
test_poll_locked_pages_count() { under poll locked_pages_count; }
test_buffers_count() { under auto buffers_count; }
test_poll_buffers_count() { under poll buffers_count; }

test_dentries_are_free() {
    mount_tree
    submit 'RequestMemory=16 Name=job seq -f missing%g 60000 | xargs rm -f; sleep 0.3'
    assert_ends job completed
    assert_usage job 0 6
}

test_a_process_that_left_its_cgroup_counts() {
    mount_tree
    need_cgroups
    assert_counts 57 66 "$(leave_cgroup); hog -g g 60"
    submit "RequestMemory=32 Name=greedy $(leave_cgroup); hog 100 999"
    assert_held_for_memory greedy
}

shared_memory_that_is_left_is_named() {
    local folder segment
    folder=$(mktemp -d /dev/shm/jobfs-test.XXXXXX)
    at_exit rm -rf "$folder"
    head -c 2M /dev/zero >"$folder/older"
    sleep 0.1
    submit "RequestMemory=32 Name=file { head -c 60M /dev/zero; exec sleep 999; } | cat >$folder/left"
    assert_held_for_memory file
    eventually has "$Q/jobs/file/why" "left [3-6]. MiB of shared memory behind, probably .*$folder/left"
    assert_lacks "$Q/jobs/file/why" "$folder/older"
    [[ -s $folder/left && -s $folder/older ]] || fail "a file was deleted"

    submit 'Name=segment echo $$ >pid; hoard segment 20'
    eventually test -e g.reached
    segment=$(awk -v pid="$(pgrep -x hoard -s "$(cat pid)")" '$5 == pid { print $2 }' /proc/sysvipc/shm)
    at_exit ipcrm -m "$segment"
    put "$Q/jobs/segment/ctl" hold
    eventually has "$Q/jobs/segment/why" "left 20 MiB of shared memory .*System V segment $segment\\b"

    submit "Name=tidy head -c 4M /dev/zero >$folder/result"
    assert_ends tidy completed
    assert_lacks "$Q/jobs/tidy/why" 'shared memory'
}

test_shared_memory_that_is_left_is_named() { under auto shared_memory_that_is_left_is_named; }
test_poll_shared_memory_that_is_left_is_named() { under poll shared_memory_that_is_left_is_named; }

test_a_new_daemon_knows_what_jobs_use_before_their_keepers_answer() {
    mount_tree
    # shellcheck disable=SC2016
    id=$(submit 'RequestMemory=200 echo $PPID > keeper; hog -g a 64')
    eventually uses_at_least "$id" 64
    kill -9 "$(status_of pid)"
    kill -STOP "$(cat keeper)"
    at_exit kill -CONT "$(cat keeper)"
    mount_again
    assert_usage "$id" 64 100
    assert_between "$(value "$id" CurrentMemoryUsage)" 64 100
    assert_refused EBUSY "$Q/jobs/$id/RequestMemory" 32
    kill -CONT "$(cat keeper)"
    open_gate a
    assert_ends "$id" completed
}

# with_slow_keeper LINE DELAY_US: runs a job whose LINE fills the cache of the file `brief` with
# $mib MiB. It deletes that between the keeper's reads, as on a busy machine.
with_slow_keeper() {
    rm -f a.*
    # shellcheck disable=SC2016 # the job's shell expands them
    printf '%s\n' 'echo $PPID >keeper; gate a' \
        "for mib in \$(seq 40 2 58); do $1; rm brief; sleep 0.2; done" >job
    id=$(submit 'RequestMemory=32 . ./job')
    eventually test -e a.reached
    inject "openat:delay_enter=$2" "$(cat keeper)"
    open_gate a
    timeout "$DEADLINE" cat "$Q/wait/$id"
    stop_injecting
}

# shellcheck disable=SC2016
test_a_slow_keeper_takes_no_deleted_file_for_a_spike() {
    mount_tree
    need_cgroups
    for delay_us in 3000 10000 30000; do
        with_slow_keeper 'head -c ${mib}M /dev/zero >brief' $delay_us
        assert_ends "$id" completed
        assert_usage "$id" 0 10
    done
}

huge_faults() { sed -n 's/^thp_fault_alloc //p' /proc/vmstat; }

# shellcheck disable=SC2016
test_a_deleted_file_with_holes_ends_no_job() {
    mount_tree
    need_cgroups
    before=$(huge_faults)
    with_slow_keeper 'truncate -s ${mib}M brief; cat brief >/dev/null' 3000
    if [ "$(status_of enforce)" = 'cgroup v1' ] && [ "$(huge_faults)" != "$before" ]; then
        skip "another program took huge pages, which cgroup v1 cannot tell from the job's"
    fi
    assert_ends "$id" completed
    assert_usage "$id" 0 32
}
