/* Every state with every event, and the bounds on the loops that policies can make. */
#include <errno.h>

#include "sched/core/edit.h"
#include "sched/core/state.h"
#include "tests/support/simulation.h"
#include "tests/support/unit.h"

#define ANN SIM_FIRST_USER
#define DAY_S 86400

/* What each state becomes, in JobState's order; `-` is a refusal. */
static const struct {
    const char *verb; /* NULL for events that only the daemon brings about */
    const char *results;
} expected[EVENT_COUNT] = {
    [EVENT_SUBMIT] = {"submit", "idle idle running suspended held - - -"},
    [EVENT_START] = {NULL, "- running - - - - - -"},
    [EVENT_HOLD] = {"hold", "- held held held held - - -"},
    [EVENT_RELEASE] = {"release", "- idle running - idle - - -"},
    [EVENT_REMOVE] = {"remove", "removed removed removed removed removed - - removed"},
    [EVENT_EVICT] = {"evict", "- idle idle idle - - - -"},
    [EVENT_SUSPEND] = {"suspend", "- - suspended suspended - - - -"},
    [EVENT_CONTINUE] = {"continue", "- - running running - - - -"},
    [EVENT_COMPLETE] = {NULL, "- completed completed completed - - - -"},
    [EVENT_FAIL] = {NULL, "- failed failed failed - - - -"},
    [EVENT_RETRY] = {NULL, "- - idle idle - - - -"},
    [EVENT_RERUN] = {"rerun", "- idle - - idle idle idle idle"},
    [EVENT_SIGNAL] = {NULL, "- - running suspended - - - -"},
};

/* The slot is left drained, so that a job that becomes idle stays so. */
static Job *job_in_state(Simulation *sim, JobState state)
{
    static const char *const verbs[JOB_STATE_COUNT] = {[JOB_IDLE] = "evict",
                                                       [JOB_SUSPENDED] = "suspend",
                                                       [JOB_HELD] = "hold",
                                                       [JOB_REMOVED] = "remove"};

    sim_slot_order(sim, "slot1", "resume");
    Job *job = sim_submit(sim, ANN, "+Status=%d", state == JOB_FAILED);
    sim_slot_order(sim, "slot1", "drain");
    if (verbs[state])
        sim_order(sim, job, verbs[state]);
    else if (state != JOB_RUNNING)
        sim_pass(sim, 10);
    ck_assert_int_eq(job_state(job), state);
    return job;
}

START_TEST(each_event_in_each_state)
{
    g_auto(GStrv) results = g_strsplit(expected[_i].results, " ", -1);

    ck_assert_uint_eq(g_strv_length(results), JOB_STATE_COUNT);
    for (JobState state = 0; state < JOB_STATE_COUNT; state++) {
        JobState next;
        Step step = state_step(state, _i, &next);
        ck_assert_str_eq(step == STEP_REFUSED ? "-" : job_state_name(next), results[state]);
        if (!expected[_i].verb || state == JOB_DRAFT)
            continue;

        g_autoptr(Simulation) sim = sim_new("");
        Job *job = job_in_state(sim, state);
        ck_assert_int_eq(sim_order(sim, job, expected[_i].verb), step == STEP_REFUSED ? -EBUSY : 0);
        ck_assert_int_eq(job_state(job), next);
        ck_assert_uint_eq(sim->runs->len, next == JOB_RUNNING || next == JOB_SUSPENDED);
    }
}
END_TEST

START_TEST(evictions_by_preempt_end_in_a_hold_with_the_reason)
{
    static const char *const policies[] = {"true", "time() - JobStart > 60",
                                           "TARGET.CurrentMemoryUsage > 50"};
    g_autoptr(Simulation) sim = sim_new("");

    ck_assert_int_eq(sim_slot_write(sim, "slot1", "Preempt", policies[_i]), 0);
    Job *job = sim_submit(sim, ANN, "+Seconds=1000 +PeakMiB=200");
    sim_pass(sim, DAY_S);
    ck_assert_int_eq(job_state(job), JOB_HELD);
    ck_assert_int_eq(job_int(job, "NumJobStarts"), 5);
    ck_assert_ptr_nonnull(strstr(ad_string(job->ad, "HoldReason"), policies[_i]));
}
END_TEST

START_TEST(policies_that_undo_each_other_slow_to_one_round_an_hour)
{
    static const char *const loops[] = {
        "PeriodicHold=true",
        "PeriodicHold='JobStatus == 2'",
        "OnExitHold=true +Seconds=1",
        "AllowedExecuteDuration=1",
        "+Unwanted=true",
    };
    g_autoptr(Simulation) sim = sim_new("policy = { preempt = \"TARGET.Unwanted\"; };");
    Job *job = sim_submit(sim, ANN, "PeriodicRelease=true %s", loops[_i]);

    sim_pass(sim, DAY_S);
    gint64 first_day = job_int(job, "NumHolds");
    ck_assert_int_le(first_day, 50);
    sim_pass(sim, DAY_S);
    ck_assert_int_ge(job_int(job, "NumHolds") - first_day, 23);
    ck_assert_int_le(job_int(job, "NumHolds") - first_day, 24);
}
END_TEST

START_TEST(a_job_that_never_leaves_starts_once_a_second)
{
    g_autoptr(Simulation) sim = sim_new("");
    Job *job = sim_submit(sim, ANN, "OnExitRemove=false +Seconds=0");

    sim_pass(sim, 100);
    ck_assert_int_eq(job_int(job, "NumJobStarts"), 21 + 100);
}
END_TEST

START_TEST(max_retries_bounds_on_exit_remove)
{
    g_autoptr(Simulation) sim = sim_new("");
    Job *job = sim_submit(sim, ANN, "OnExitRemove=false JobMaxRetries=2 +Status=1");

    sim_pass(sim, 1000);
    ck_assert_int_eq(job_state(job), JOB_FAILED);
    ck_assert_int_eq(job_int(job, "NumJobStarts"), 3);
}
END_TEST

START_TEST(a_policy_on_usage_acts_at_the_moment_it_changes)
{
    g_autoptr(Simulation) sim = sim_new("");
    Job *job = sim_submit(sim, ANN, "PeriodicHold='MemoryUsage > 50' +Seconds=40 +PeakMiB=200");

    sim_pass(sim, 9);
    ck_assert_int_eq(job_state(job), JOB_RUNNING);
    ck_assert_int_eq(sim->wake_us, SCHED_NEVER);
    sim_pass(sim, 1);
    ck_assert_int_eq(job_state(job), JOB_HELD);
}
END_TEST

START_TEST(jobs_that_wait_for_each_others_room_both_finish)
{
    g_autoptr(Simulation) sim = sim_new("machine = { memory = 1000; };");
    const char *words = "RequestMemory=500 OnMemoryExceeded=grow +PeakMiB=900";
    Job *older = sim_submit(sim, ANN, "%s", words);
    Job *younger = sim_submit(sim, ANN, "%s", words);

    sim_pass(sim, 20);
    ck_assert_int_eq(job_state(older), JOB_COMPLETED);
    ck_assert_int_eq(job_int(older, "NumJobStarts"), 1);
    ck_assert_int_eq(job_state(younger), JOB_COMPLETED);
}
END_TEST

START_TEST(a_job_starts_when_its_time_comes)
{
    g_autoptr(Simulation) sim = sim_new("");
    Job *job = sim_submit(sim, ANN, "Requirements='time() >= QDate + 100'");

    sim_pass(sim, 99);
    ck_assert_int_eq(job_state(job), JOB_IDLE);
    sim_pass(sim, 1);
    ck_assert_int_eq(job_state(job), JOB_RUNNING);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_event_in_each_state, 0, EVENT_COUNT);
    tcase_add_loop_test(tests, evictions_by_preempt_end_in_a_hold_with_the_reason, 0, 3);
    tcase_add_loop_test(tests, policies_that_undo_each_other_slow_to_one_round_an_hour, 0, 5);
    tcase_add_test(tests, a_job_that_never_leaves_starts_once_a_second);
    tcase_add_test(tests, max_retries_bounds_on_exit_remove);
    tcase_add_test(tests, a_policy_on_usage_acts_at_the_moment_it_changes);
    tcase_add_test(tests, jobs_that_wait_for_each_others_room_both_finish);
    tcase_add_test(tests, a_job_starts_when_its_time_comes);
}
