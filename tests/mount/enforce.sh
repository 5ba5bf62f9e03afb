# shellcheck shell=bash
# Enforcement as a newcomer gets it: cgroups where they can be had, else polling.
. tests/enforce-lib.sh

test_the_method_is_stated() {
    mount_tree
    assert_has "$Q/status" "^enforce +${EXPECTED_METHOD:-(cgroup v[12]|poll)}"
    assert_has "$Q/status" "^enforce_reason .*cgroup"
}

test_overrun_behind_exit_0_is_held() { under auto overrun_behind_exit_0_is_held; }
test_file_cache_is_free() { under auto file_cache_is_free; }
test_spike_before_exit_counts() { under auto spike_before_exit_counts; }
test_spike_before_exit_is_held() { under auto spike_before_exit_is_held; }
test_swap_is_no_way_round() { under auto swap_is_no_way_round; }
test_shared_pages_count_once() { under auto shared_pages_count_once; }
test_reserved_memory_is_free() { under auto reserved_memory_is_free; }
test_nothing_outlives_the_job() { under auto nothing_outlives_the_job; }
test_daemonised_memory_counts() { under auto daemonised_memory_counts; }
test_only_a_real_overrun_raises_the_request() { under auto only_a_real_overrun_raises_the_request; }
test_every_run_has_the_newest_limit() { under auto every_run_has_the_newest_limit; }
test_growth_is_unnoticed() { under auto growth_is_unnoticed; }
test_suspension_keeps_the_work() { under auto suspension_keeps_the_work; }
test_a_pause_cuts_no_read_short() { under auto a_pause_cuts_no_read_short; }
test_a_pause_cuts_no_write_short() { under auto a_pause_cuts_no_write_short; }
test_a_write_that_was_paused_still_takes_signals() { under auto a_write_that_was_paused_still_takes_signals; }
test_nothing_is_inherited() { inherits_nothing_under auto; }
test_files_in_memory_count() { under auto files_in_memory_count; }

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

test_kept_output_is_bounded() {
    configure <<<'retention = { job_output = "2M"; };'
    mount_tree
    submit 'Name=job head -c 1500K /dev/zero; head -c 1500K /dev/zero >&2; gate g'
    assert_ends job held
    assert_reads "$Q/jobs/job/HoldReasonCode" 33
    assert_has "$Q/jobs/job/why" 'grew to 3 MiB, past the 2 MiB of retention.job_output'
    assert_has "$Q/jobs/job/why" 'echo out.txt > .*/Out'
    assert_eq "$(wc -c <"$Q/jobs/job/stdout")" $((1500 << 10))

    put "$Q/jobs/job/Out" out.txt
    put "$Q/jobs/job/ctl" release
    eventually has "$Q/jobs/job/NumJobStarts" 2
    open_gate g
    assert_ends job completed
}

has_no_cgroups() { ! compgen -G "$1*" >/dev/null; }

test_trivial_jobs_each_have_a_cgroup_and_leave_the_next_unharmed() {
    mount_tree --cpus 1
    need_cgroups
    submit 'Name=first gate g'
    eventually test -e g.reached
    local cgroup job
    cgroup=$(sed -n 's/^cgroup //p' "$Q/jobs/first/limits")
    printf '%s\n' 'executable = /bin/cat' 'arguments = /proc/self/cgroup' 'request_memory = 8' \
        'queue 20' >"$Q/submit"
    submit 'Name=roomy RequestMemory=256 hog 200 1'
    submit 'RequestMemory=256 true'
    submit 'Name=tight RequestMemory=64 hog 200 999'
    open_gate g
    assert_ends roomy completed
    assert_usage roomy 200 220
    assert_held_for_memory tight
    for job in 2.{0..19}; do
        assert_has "$Q/jobs/$job/stdout" "/jobfs-[0-9a-f]+-$job\.1\$"
        assert_reads "$Q/jobs/$job/state" completed
    done
    assert_ends "$(submit true)" completed
    eventually has_no_cgroups "${cgroup%-*}-"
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
