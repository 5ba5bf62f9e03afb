# shellcheck shell=bash
# Policies on jobs: periodic, on exit, the system's, time limits, and the examples.
# shellcheck source=tests/sched-lib.sh
. tests/sched-lib.sh

test_periodic_hold_acts_on_usage() {
    mount_tree
    put "$Q/run" "Name=a RequestMemory=200 PeriodicHold='MemoryUsage > 30' PeriodicHoldSubCode=9 \
PeriodicHoldReason='strcat(\"over \", 30)' hog -g a 50"
    assert_ends a held
    assert_job a HoldReason 'over 30'
    assert_job a HoldReasonCode 3
    assert_job a HoldReasonSubCode 9
}

test_periodic_remove_acts_on_time_and_on_edits() {
    mount_tree
    queue stale Requirements=false "PeriodicRemove='time() - QDate >= 1'"
    assert_ends stale removed
    assert_why stale 'PeriodicRemove became true: time() - QDate >= 1'
    queue marked PeriodicRemove=Done
    put "$Q/jobs/marked/+Done" true
    assert_state removed marked
}

test_periodic_release_leaves_a_persons_hold_alone() {
    mount_tree
    queue a PeriodicHold=Wait "PeriodicRelease='!Wait'" +Wait=true
    assert_state held a
    put "$Q/jobs/a/+Wait" false
    assert_state running a
    put "$Q/jobs/a/ctl" hold
    assert_ends a held
}

test_on_exit_policies() {
    mount_tree
    put "$Q/run" "Name=held OnExitHold='ExitCode == 3' OnExitHoldReason='\"bad input\"' exit 3"
    put "$Q/run" "Name=thrice OnExitRemove='NumJobStarts == 3' echo x >> runs"
    put "$Q/run" "Name=killed OnExitHold=ExitBySignal kill -9 \$\$"
    assert_ends held held
    assert_job held HoldReason 'bad input'
    assert_ends thrice completed
    assert_eq "$(wc -l <runs)" 3
    assert_ends killed held
    assert_why killed 'OnExitHold became true: ExitBySignal'
}

test_system_policies() {
    mount_with 'policy = {
        system_periodic_hold = "Mood == \"sad\""; system_periodic_hold_reason = "cheer up";
        system_periodic_release = "Mood == \"glad\"";
        system_periodic_remove = "Mood == \"bad\"";
        system_periodic_remove_reason = "strcat(\"too \", Mood)"; };'
    queue a +Mood=sad
    assert_job a HoldReason 'cheer up'
    assert_job a HoldReasonCode 26
    put "$Q/jobs/a/+Mood" glad
    assert_state running a
    put "$Q/jobs/a/+Mood" bad
    assert_ends a removed
    assert_why a 'removed: too bad'
}

test_a_reloaded_policy_applies_to_queued_jobs() {
    mount_with ''
    queue a
    configure <<<'policy = { system_periodic_hold = "JobStatus == 2"; };'
    put "$Q/ctl" reload
    assert_ends a held
    assert_why a 'system_periodic_hold became true: JobStatus == 2'
}

test_eviction_sends_sigterm_first() {
    mount_with 'policy = { grace_time = 600; };'
    put "$Q/run" "Name=a trap 'gate saving; touch saved; exit' TERM; gate a & wait"
    eventually test -e a.reached
    put "$Q/slots/slot1/ctl" drain
    put "$Q/jobs/a/ctl" 'evict for repairs'
    eventually test -e saving.reached
    assert_why a 'still stopping' 'for repairs'
    open_gate saving
    eventually reads "$Q/slots/slot1/state" drained
    test -e saved
    assert_state idle a
}

test_sigkill_follows_after_the_grace_time() {
    mount_with 'policy = { grace_time = 1; };'
    put "$Q/run" "Name=a trap '' TERM; echo \$\$ > pid; gate a"
    eventually test -e a.reached
    local from=${EPOCHREALTIME/./}
    put "$Q/jobs/a/ctl" hold
    assert_ends a held
    [ $((${EPOCHREALTIME/./} - from)) -ge 1000000 ] || fail "it was killed before its time"
    is_gone "$(cat pid)" || fail "it outlived the grace time"
}

test_max_retries() {
    mount_tree
    put "$Q/run" 'Name=hopeless JobMaxRetries=2 false'
    put "$Q/run" 'Name=lucky JobMaxRetries=5 test -e tried || ! touch tried'
    printf 'executable = /bin/false\nmax_retries = 1\nqueue\n' >"$Q/submit"
    assert_ends hopeless failed
    assert_job hopeless NumJobStarts 3
    assert_ends lucky completed
    assert_job lucky NumJobStarts 2
    assert_ends 3.0 failed
    assert_job 3.0 NumJobStarts 2
}

test_time_limits() {
    mount_tree
    queue a AllowedExecuteDuration=1
    queue b
    put "$Q/jobs/b/AllowedJobDuration" 1
    assert_ends a held
    assert_job a HoldReasonCode 47
    assert_why a 'longer than the 1 s of AllowedExecuteDuration'
    assert_ends b held
    assert_job b HoldReasonCode 46
}

run_example() {
    mount_with "$(cat "$ROOT/examples/policy/$1.conf")"
    timeout "$DEADLINE" "$ROOT/examples/policy/$1.sh" "$Q" >output
}

test_example_whole_machine() {
    [ "$(getconf LONG_BIT)" = 64 ] || skip "needs a 64-bit machine"
    run_example whole-machine
    assert_has output 'never start.*RequestMemory is 1500 MiB, and the largest slot has 512 MiB'
    assert_has output '^big completed with 2048 MiB, as a 64-bit job$'
}

test_example_start_on_usage() {
    run_example start-on-usage
    assert_has output '^twice completed'
    assert_eq "$(sed -n 's/^it ran on //p' output | xargs)" 'slot1 slot2'
}

test_example_punish_overdrawing() {
    run_example punish-overdrawing
    assert_has output '^modest completed$'
    assert_has output '^greedy held$'
    assert_has output 'the Rank of slot1 prefers job modest'
}

test_example_restarts() {
    run_example restarts
    assert_has output '^flaky held: it was started 3 times$'
    assert_has output '^scrap removed: it restarted too often$'
}
