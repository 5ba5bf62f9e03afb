# shellcheck shell=bash
# Enforcement as a newcomer gets it: cgroups where they can be had, else polling.
. tests/enforce-lib.sh

test_the_method_is_stated() {
    mount_tree
    assert_has "$Q/status" "^enforce +${EXPECTED_METHOD:-(cgroup v[12]|poll)}"
    assert_has "$Q/status" "^enforce_reason .*cgroup"
}

test_overrun_behind_exit_0_is_held() {
    mount_tree
    overrun_behind_exit_0_is_held
}

test_file_cache_is_free() {
    mount_tree
    file_cache_is_free
}

test_spike_before_exit_counts() {
    mount_tree
    spike_before_exit_counts
}

test_shared_pages_count_once() {
    mount_tree
    shared_pages_count_once
}

test_reserved_memory_is_free() {
    mount_tree
    reserved_memory_is_free
}

test_nothing_escapes() {
    mount_tree
    nothing_escapes
}

test_growth_is_unnoticed() {
    mount_tree
    growth_is_unnoticed
}

test_suspension_keeps_the_work() {
    mount_tree
    suspension_keeps_the_work
}

test_files_in_memory_count() {
    mount_tree
    need_cgroups
    local file
    file=$(mktemp /dev/shm/jobfs-test.XXXXXX)
    at_exit rm -f "$file"
    submit "RequestMemory=64 Name=tmpfs dd if=/dev/zero of=$file bs=1M count=512"
    assert_held_for_memory tmpfs
}

test_swap_is_no_way_round() {
    [ "$(wc -l </proc/swaps)" -gt 1 ] || skip "this machine has no swap; make check-cgroup2 has"
    mount_tree
    submit 'RequestMemory=64 Name=big hog 256 999'
    assert_held_for_memory big
}

test_only_a_real_overrun_raises_the_request() {
    mount_tree
    submit 'RequestMemory=64 OnMemoryExceeded=grow Name=code exit 137'
    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'RequestMemory=64 OnMemoryExceeded=grow Name=signal kill -9 $$'
    for job in code signal; do
        assert_ends $job failed
        assert_reads "$Q/jobs/$job/RequestMemory" 64
        assert_reads "$Q/jobs/$job/NumJobStarts" 1
    done
}

test_every_run_has_the_newest_limit() {
    mount_tree
    submit 'RequestMemory=100 Name=job sleep 999'
    for request in $(seq 101 $((100 + ${ROUNDS:-100}))); do
        put "$Q/jobs/job/ctl" hold
        put "$Q/jobs/job/RequestMemory" "$request"
        put "$Q/jobs/job/ctl" release
        await job running
        assert_has "$Q/jobs/job/limits" "^memory_mib $request\$"
    done
}

test_a_job_inherits_nothing_from_the_daemon() {
    (trap '' PIPE && DAEMONS_OWN=1 mount_tree 7</dev/null)
    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'Name=job env >env; grep SigIgn /proc/self/status; ls /proc/$$/fd'
    assert_ends job completed
    assert_lacks env DAEMONS_OWN
    assert_reads "$Q/jobs/job/stdout" $'SigIgn:\t0000000000000000\n0\n1\n2'
}

test_limits_hold_without_a_daemon() {
    mount_tree
    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'RequestMemory=64 Name=job echo $PPID >keeper; gate g; hog 200 999'
    eventually test -e g.reached
    jobfs unmount "$Q"
    open_gate g
    eventually is_gone "$(cat keeper)"
    mount_tree
    assert_held_for_memory job
}

test_a_copied_and_replaced_program_still_starts_jobs() {
    mkdir bin
    cp "$BUILD/jobfs" bin/
    PATH=$WORK/bin:$PATH mount_tree
    rm bin/jobfs
    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'Name=first cut -d" " -f4 /proc/$PPID/stat >zygote; echo $PPID >keeper'
    assert_ends first completed
    kill -9 "$(cat zygote)" "$(cat keeper)"
    submit 'Name=second true'
    assert_ends second completed
}

test_scratch_is_limited_and_removed() {
    mount_tree
    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'RequestDisk=1M Name=job echo $TMPDIR >scratch; head -c 4M /dev/urandom >$TMPDIR/f; sleep 999'
    assert_ends job held
    assert_between "$(value job DiskUsage)" 1025 4200
    [ ! -e "$(cat scratch)" ] || fail "the scratch directory is left"
}

test_no_cgroup_is_left() {
    mount_tree
    need_cgroups
    submit 'Name=job gate g'
    eventually test -e g.reached
    local cgroup
    cgroup=$(sed -n 's/^cgroup //p' "$Q/jobs/job/limits")
    [ -d "$cgroup" ] || fail "limits names no cgroup"
    open_gate g
    assert_ends job completed
    jobfs unmount "$Q"
    [ ! -e "$cgroup" ] || fail "$cgroup is left"
}
