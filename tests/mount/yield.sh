# shellcheck shell=bash
# Jobs beside other programs, in a cgroup of 800 MiB that holds the daemon too.
. tests/park-lib.sh
. tests/cell-lib.sh

mount_small() {
    make_cell
    echo $((800 << 20)) >"$CELL/$LIMIT_FILE"
    [ ! -e "$CELL/memory.swap.max" ] || echo 0 >"$CELL/memory.swap.max"
    # On v2 a cgroup with children holds no process, and the limit is then an ancestor's.
    [ "$LIMIT_FILE" != memory.max ] || echo +memory >"$CELL/cgroup.subtree_control"
    mkdir "$CELL/daemon" "$CELL/user"
    at_exit remove_children
    [ ! -e "$SCRATCH/jobfs.conf" ] || set -- -c "$SCRATCH/jobfs.conf" "$@"
    # On v2 a daemon leaves a cgroup that it shares with a shell.
    (echo 0 >"$CELL/daemon/cgroup.procs" && exec jobfs mount "$Q" --state "$STATE" --cpus 4 "$@")
}

remove_children() {
    open_gate first
    open_gate own
    take_down
    eventually rmdir "$CELL/user" 2>/dev/null
    eventually rmdir "$CELL/daemon" 2>/dev/null
}

# start_own MIB: the user's own program, which holds that much until the gate `own` opens
start_own() {
    (echo 0 >"$CELL/user/cgroup.procs" && exec hog -g own "$1") &
    OWN=$!
    eventually test -e own.reached
}

end_own() {
    open_gate own
    wait "$OWN" || fail "the user's program ended with status $?"
}

need_small_daemon() { ! is_sanitized || skip "a sanitized daemon takes too much of the cgroup's memory"; }

free_is_below() { [ "$(cat "$Q/slots/slot1/FreeMemory")" -lt "$1" ]; }

test_jobs_start_only_in_memory_that_is_free() {
    need_small_daemon
    mount_small --memory 800M
    start_own 450
    eventually free_is_below 350
    submit 'Name=a RequestMemory=275 hog -g a 260'
    submit 'Name=b RequestMemory=275 hog -g b 260'
    submit 'Name=large RequestMemory=500 true'
    eventually test -e a.reached
    eventually has "$Q/jobs/b/why" '^idle, not yet started: other programs hold 4[5-9]. of .* 800 MiB'
    assert_has "$Q/queue" 'not yet: other programs'

    open_gate a
    open_gate b
    assert_ends b completed
    # What cannot start beside that program keeps no other job waiting.
    assert_ends "$(submit 'RequestMemory=10 true')" completed
    assert_reads "$Q/jobs/large/state" idle
    end_own
    assert_ends large completed
}

test_jobs_pause_for_other_programs_and_are_the_first_to_be_killed() {
    need_small_daemon
    mount_small --memory 800M
    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'Name=a RequestMemory=310 echo $$ >pid; hog -g a 300'
    eventually test -e a.reached
    start_own 480
    eventually has "$Q/jobs/a/why" 'paused, unharmed, until other programs'
    eventually reads "/proc/$(cat pid)/oom_score_adj" 1000
    assert_reads "$Q/jobs/a/state" running
    end_own
    eventually has "$Q/jobs/a/why" '^It uses'
    assert_lacks "/proc/$(cat pid)/oom_score_adj" 1000
    open_gate a
    assert_ends a completed
}

test_requests_on_a_machine_configured_larger_than_its_host_are_nominal() {
    mount_small --memory 64G
    start_own 200
    eventually free_is_below 600
    for name in a b c d; do submit "Name=$name RequestMemory=16G gate g"; done
    await d running
    open_gate g
    assert_ends d completed
}

test_a_job_may_ask_for_the_whole_host() {
    mount_small --memory 800M
    start_own 100
    eventually free_is_below 700
    assert_ends "$(submit 'RequestMemory=800 true')" completed
}

test_start_can_read_the_free_memory() {
    configure <<<'policy = { start = "FreeMemory > 500 && LoadAvg >= 0"; }; memory = { yield = false; };'
    mount_small
    start_own 400
    eventually free_is_below 400
    submit 'Name=a RequestMemory=10 true'
    assert_has "$Q/jobs/a/why" 'not yet started: .*FreeMemory > 500 is false for now\.$'
    end_own
    assert_ends a completed
}

test_jobs_are_parked_for_other_programs_and_come_back() {
    need_small_daemon
    need_parking criu
    mount_small --memory 800M
    submit 'Name=old RequestMemory=210 hog -g old 200'
    submit 'Name=young RequestMemory=310 hog -g young 300'
    eventually test -e old.reached -a -e young.reached
    start_own 200
    # In small steps, since on a busy machine parking could not outrun them.
    local step others=()
    for step in $(seq 12); do
        if has "$Q/jobs/young/why" parked || free_is_below 32; then break; fi
        (echo 0 >"$CELL/user/cgroup.procs" && exec hog -g "step$step" 8) &
        others+=($!)
        ln -s own.open "step$step.open"
        eventually test -e "step$step.reached"
        sleep 0.1
    done
    eventually has "$Q/jobs/young/log" ' parked$'
    end_own
    for step in "${others[@]}"; do wait "$step"; done
    open_gate old
    open_gate young
    for name in old young; do
        assert_ends $name completed
        assert_reads "$Q/jobs/$name/NumJobStarts" 1
    done
}

test_the_kernel_kills_a_job_and_not_the_users_program() {
    mount_small --memory 800M
    # shellcheck disable=SC2016 # the job's shell expands it
    submit 'Name=a RequestMemory=260 echo $$ >pid; hog -g a 250; true'
    eventually test -e a.reached
    (echo 0 >"$CELL/user/cgroup.procs" && exec hog -g first 350) &
    local first=$!
    eventually test -e first.reached
    eventually reads "/proc/$(cat pid)/oom_score_adj" 1000
    start_own 300
    await a idle
    assert_has "$Q/jobs/a/why" 'for want of memory, though within its request'
    open_gate first
    wait $first
    open_gate a
    end_own
    assert_ends a completed
}
