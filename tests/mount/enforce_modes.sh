# shellcheck shell=bash
# The ways to enforce that use no cgroup: poll, rlimit and none.
. tests/enforce-lib.sh

test_poll_overrun_behind_exit_0_is_held() { under poll overrun_behind_exit_0_is_held; }
test_poll_file_cache_is_free() { under poll file_cache_is_free; }
test_poll_files_in_memory_count() { under poll files_in_memory_count; }
test_poll_spike_before_exit_counts() { under poll spike_before_exit_counts; }
test_poll_spike_before_exit_is_held() { under poll spike_before_exit_is_held; }
test_poll_swap_is_no_way_round() { under poll swap_is_no_way_round; }
test_poll_shared_pages_count_once() { under poll shared_pages_count_once; }
test_poll_reserved_memory_is_free() { under poll reserved_memory_is_free; }
test_poll_nothing_outlives_the_job() { under poll nothing_outlives_the_job; }
test_poll_daemonised_memory_counts() { under poll daemonised_memory_counts; }
test_poll_only_a_real_overrun_raises_the_request() { under poll only_a_real_overrun_raises_the_request; }
test_poll_every_run_has_the_newest_limit() { under poll every_run_has_the_newest_limit; }
test_poll_growth_is_unnoticed() { under poll growth_is_unnoticed; }
test_poll_suspension_keeps_the_work() { under poll suspension_keeps_the_work; }
test_poll_a_pause_cuts_no_read_short() { under poll a_pause_cuts_no_read_short; }
test_poll_a_pause_cuts_no_write_short() { under poll a_pause_cuts_no_write_short; }
test_poll_a_write_that_was_paused_still_takes_signals() { under poll a_write_that_was_paused_still_takes_signals; }
test_poll_nothing_is_inherited() { inherits_nothing_under poll; }

test_rlimit_file_cache_is_free() { under rlimit file_cache_is_free; }
test_rlimit_files_in_memory_count() { under rlimit files_in_memory_count; }
test_rlimit_spike_before_exit_counts() { under rlimit spike_before_exit_counts; }
test_rlimit_nothing_outlives_the_job() { under rlimit nothing_outlives_the_job; }
test_rlimit_daemonised_memory_counts() { under rlimit daemonised_memory_counts; }
test_rlimit_only_a_real_overrun_raises_the_request() { under rlimit only_a_real_overrun_raises_the_request; }
test_rlimit_every_run_has_the_newest_limit() { under rlimit every_run_has_the_newest_limit; }
test_rlimit_nothing_is_inherited() { inherits_nothing_under rlimit; }

test_rlimit_refuses_an_allocation_and_why_says_so() {
    mount_enforcing rlimit
    submit 'RequestMemory=64 Name=job hog 256; echo $?; ulimit -v'
    assert_ends job completed
    assert_reads "$Q/jobs/job/stdout" $'3\n65536'
    assert_has "$Q/jobs/job/why" 'refused'
}

test_none_file_cache_is_free() { under none file_cache_is_free; }
test_none_spike_before_exit_counts() { under none spike_before_exit_counts; }
test_none_shared_pages_count_once() { under none shared_pages_count_once; }
test_none_reserved_memory_is_free() { under none reserved_memory_is_free; }
test_none_nothing_outlives_the_job() { under none nothing_outlives_the_job; }
test_none_only_a_real_overrun_raises_the_request() { under none only_a_real_overrun_raises_the_request; }
test_none_nothing_is_inherited() { inherits_nothing_under none; }

test_none_lets_a_job_overrun() {
    mount_enforcing none
    submit 'RequestMemory=64 Name=job hog 256 1'
    assert_ends job completed
    assert_usage job 256 280
}
