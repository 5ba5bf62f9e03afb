# shellcheck shell=bash
# The ways to enforce that use no cgroup: poll, rlimit and none.
. tests/enforce-lib.sh

test_poll_overrun_behind_exit_0_is_held() {
    mount_enforcing poll
    overrun_behind_exit_0_is_held
}

test_poll_file_cache_is_free() {
    mount_enforcing poll
    file_cache_is_free
}

test_poll_spike_before_exit_counts() {
    mount_enforcing poll
    spike_before_exit_counts
}

test_poll_shared_pages_count_once() {
    mount_enforcing poll
    shared_pages_count_once
}

test_poll_reserved_memory_is_free() {
    mount_enforcing poll
    reserved_memory_is_free
}

test_poll_nothing_escapes() {
    mount_enforcing poll
    nothing_escapes
}

test_poll_growth_is_unnoticed() {
    mount_enforcing poll
    growth_is_unnoticed
}

test_poll_suspension_keeps_the_work() {
    mount_enforcing poll
    suspension_keeps_the_work
}

test_rlimit_refuses_an_allocation_and_why_says_so() {
    mount_enforcing rlimit
    submit 'RequestMemory=64 Name=job hog 256; echo $?; ulimit -v'
    assert_ends job completed
    assert_reads "$Q/jobs/job/stdout" $'3\n65536'
    assert_has "$Q/jobs/job/why" 'refused'
}

test_rlimit_file_cache_is_free() {
    mount_enforcing rlimit
    file_cache_is_free
}

test_rlimit_nothing_escapes_in_pieces() {
    mount_enforcing rlimit
    submit 'RequestMemory=64 Name=job (setsid hog 40 999 &); hog 40 999'
    assert_held_for_memory job
}

test_none_lets_a_job_overrun() {
    mount_enforcing none
    submit 'RequestMemory=64 Name=job hog 256 1'
    assert_ends job completed
    assert_usage job 256 280
}

test_none_shared_pages_count_once() {
    mount_enforcing none
    shared_pages_count_once
}
