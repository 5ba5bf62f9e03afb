/* Jobs that collide, with parking and without. A failure of a seeded test names its seed as the
 * test's iteration. SEEDS=N tries more of them. */
#include <errno.h>

#include "sched/core/edit.h"
#include "sched/slot.h"
#include "tests/support/simulation.h"
#include "tests/support/unit.h"

#define ANN SIM_FIRST_USER
#define MACHINE "machine = { cpus = 8; memory = 2048; };"
#define GROWER "OnMemoryExceeded=grow RequestMemory=100 +FirstMiB=50 "
#define ROOM_MIB 1000000

static Simulation *parking(const char *config)
{
    Simulation *sim = sim_new_stored(config);

    sim_set_parking(sim, ROOM_MIB);
    return sim;
}

static bool is_parked(const Job *job)
{
    return job_flag(job, "Parked");
}

static void assert_why(Simulation *sim, const Job *job, const char *words)
{
    g_autofree char *why = sim_why(sim, job);

    ck_assert_msg(strstr(why, words), "no \"%s\" in: %s", words, why);
}

static void run_out(Simulation *sim)
{
    while (sim_advance(sim, SCHED_NEVER))
        continue;
}

/* Gives the most starts that any took. */
static gint64 assert_all_completed(Simulation *sim)
{
    gint64 most = 0;

    SIM_EACH_JOB(sim, job, ANY_STATE)
    {
        assert_why(sim, job, "completed");
        most = MAX(most, job_int(job, "NumJobStarts"));
    }
    return most;
}

START_TEST(four_that_each_need_most_of_the_machine_all_finish)
{
    g_autoptr(Simulation) sim = sim_new(MACHINE);

    sim_set_parking(sim, _i ? ROOM_MIB : 0);
    for (int i = 0; i < 4; i++)
        sim_submit(sim, ANN, "+FirstMiB=50 +PeakMiB=1536 +Seconds=100");
    run_out(sim);
    ck_assert_int_eq(assert_all_completed(sim), _i ? 1 : 2);
    /* One comes back into lent memory, and is parked a second time. */
    ck_assert_int_le(sim->totals.parkings, 4);
}
END_TEST

START_TEST(waiting_for_room_uses_up_no_time_limit)
{
    g_autoptr(Simulation) sim = parking(MACHINE);

    sim_submit(sim, ANN, GROWER "+PeakMiB=1500 +Seconds=400");
    sim_submit(sim, ANN, GROWER "+PeakMiB=1500 +Seconds=400 AllowedExecuteDuration=410");
    Job *slow = sim_submit(sim, ANN, GROWER "+PeakMiB=1500 +Seconds=400 AllowedJobDuration=390");
    run_out(sim);
    ck_assert_int_eq(queue_count(sim->sched, JOB_COMPLETED), 2);
    ck_assert_int_eq(job_int(slow, "HoldReasonCode"), HOLD_JOB_DURATION);
}
END_TEST

START_TEST(the_verb_frees_the_slot_and_continue_waits_for_room)
{
    g_autoptr(Simulation) sim = parking(_i ? "slots = ({ count = 1; partitionable = false; });"
                                           : "machine = { cpus = 1; };");
    Job *first = sim_submit(sim, ANN, "+Seconds=50");
    Job *second = sim_submit(sim, ANN, "+Seconds=50");
    Job *third = sim_submit(sim, ANN, "+Seconds=50");

    ck_assert_int_eq(job_state(second), JOB_IDLE);
    ck_assert_int_eq(sim_order(sim, first, "park"), 0);
    ck_assert(job_state(first) == JOB_SUSPENDED && !job_is_at_rest(first));
    sim_pass(sim, 1);
    ck_assert(is_parked(first) && job_is_at_rest(first) && !job_slot(first));
    ck_assert_int_eq(job_state(second), JOB_RUNNING);

    ck_assert_int_eq(sim_order(sim, first, "continue"), 0);
    assert_why(sim, first, "running, and parked on request");
    sim_pass(sim, 55);
    ck_assert(!is_parked(first) && job_state(third) == JOB_IDLE);
    run_out(sim);
    ck_assert_int_eq(assert_all_completed(sim), 1);
}
END_TEST

START_TEST(the_verb_is_refused_without_parking_and_undone_if_it_fails)
{
    g_autoptr(Simulation) sim = sim_new(MACHINE);
    Job *job = sim_submit(sim, ANN, "+FailsToPark=true");

    ck_assert_int_eq(sim_order(sim, job, "park"), -EBUSY);
    sim_set_parking(sim, ROOM_MIB);
    ck_assert_int_eq(sim_order(sim, job, "park"), 0);
    sim_pass(sim, 1);
    ck_assert_int_eq(job_state(job), JOB_RUNNING);
    assert_why(sim, job, "It could not be parked");
}
END_TEST

START_TEST(if_the_younger_cannot_be_parked_the_older_is)
{
    g_autoptr(Simulation) sim = parking(MACHINE);

    sim_submit(sim, ANN, GROWER "+PeakMiB=1800");
    sim_submit(sim, ANN, GROWER "+PeakMiB=1800 +FailsToPark=true");
    run_out(sim);
    ck_assert_int_eq(assert_all_completed(sim), 1);
    ck_assert_int_eq(sim->totals.parkings, 1);
}
END_TEST

START_TEST(the_oldest_does_not_wait_long_for_a_younger_that_runs_on)
{
    g_autoptr(Simulation) sim = parking(MACHINE);
    Job *old = sim_submit(sim, ANN, GROWER "+PeakMiB=1500 +Seconds=40");
    Job *young = sim_submit(sim, ANN, GROWER "+FirstMiB=1000 +Seconds=9000");

    sim_pass(sim, 60);
    ck_assert_int_eq(job_state(old), JOB_COMPLETED);
    ck_assert(job_state(young) == JOB_RUNNING && !is_parked(young));
}
END_TEST

START_TEST(a_job_moves_to_a_larger_slot_in_its_first_run)
{
    g_autoptr(Simulation) sim = parking("slots = ({ memory = 500; }, { memory = 3000; });");

    sim_submit(sim, ANN, GROWER "+PeakMiB=2000");
    run_out(sim);
    ck_assert_int_eq(assert_all_completed(sim), 1);
    ck_assert_int_eq(sim->totals.parkings, 1);
}
END_TEST

START_TEST(a_rank_parks_if_it_is_told_to)
{
    g_autoptr(Simulation) sim = parking(
        "machine = { cpus = 1; }; policy = { rank = \"TARGET.Class\"; park_preempted = true; };");
    Job *low = sim_submit(sim, ANN, "+Class=1 +Seconds=100");
    Job *other_low = sim_submit(sim, ANN, "+Class=1");
    Job *high = sim_submit(sim, ANN, "+Class=2");
    Job *other_high = sim_submit(sim, ANN, "+Class=2");

    sim_pass(sim, 1);
    ck_assert(is_parked(low) && job_state(low) == JOB_RUNNING && job_state(high) == JOB_RUNNING);
    sim_pass(sim, 10);
    ck_assert(is_parked(low) && job_state(other_high) == JOB_RUNNING);
    sim_pass(sim, 10);
    ck_assert(!is_parked(low) && job_state(other_low) == JOB_IDLE);
    run_out(sim);
    ck_assert_int_eq(assert_all_completed(sim), 1);
    ck_assert_int_eq(sim->totals.parkings, 1);
}
END_TEST

START_TEST(a_preferred_job_that_needs_the_gpu_of_a_parked_one_is_no_deadlock)
{
    g_autoptr(Simulation) sim =
        parking("machine = { cpus = 1; gpus = 1; };"
                "policy = { rank = \"TARGET.Class\"; park_preempted = true; };");
    Job *low = sim_submit(sim, ANN, "+Class=1 +Seconds=100 RequestGPUs=1 Restartable=false");

    sim_submit(sim, ANN, "+Class=3");
    sim_pass(sim, 1);
    ck_assert(is_parked(low));
    sim_submit(sim, ANN, "+Class=2 RequestGPUs=1");
    run_out(sim);
    ck_assert_int_eq(assert_all_completed(sim), 1);
}
END_TEST

START_TEST(a_job_that_is_preempted_as_it_comes_back_is_parked_again)
{
    g_autoptr(Simulation) sim = parking(
        "machine = { cpus = 1; }; policy = { rank = \"TARGET.Class\"; park_preempted = true; };");
    Job *low = sim_submit(sim, ANN, "+Class=1 +Seconds=100");

    ck_assert_int_eq(sim_order(sim, low, "park"), 0);
    sim_submit(sim, ANN, "+Class=2");
    Job *high = sim_submit(sim, ANN, "+Class=2");
    sim_pass(sim, 1);
    ck_assert_int_eq(sim_order(sim, low, "continue"), 0);
    sim_pass(sim, 10);
    ck_assert(is_parked(low) && job_state(high) == JOB_RUNNING);
    run_out(sim);
    ck_assert_int_eq(assert_all_completed(sim), 1);
}
END_TEST

START_TEST(a_job_that_may_not_be_restarted_never_is)
{
    g_autoptr(Simulation) sim = sim_new(MACHINE);
    Job *old = sim_submit(sim, ANN, GROWER "+PeakMiB=1800 Restartable=%s", _i ? "false" : "true");
    Job *young = sim_submit(sim, ANN, GROWER "+PeakMiB=1800 Restartable=false");

    run_out(sim);
    ck_assert_int_eq(job_state(old), JOB_COMPLETED);
    ck_assert_int_eq(job_int(old, "NumJobStarts"), _i ? 1 : 2);
    ck_assert_int_eq(job_int(young, "NumJobStarts"), 1);
    assert_why(sim, young, _i ? "Restartable forbids a restart" : "completed");
}
END_TEST

START_TEST(fewer_start_of_a_kind_that_is_seen_to_grow)
{
    g_autoptr(Simulation) sim = sim_new(MACHINE);

    sim_submit(sim, ANN, "+FirstMiB=700 +PeakMiB=1500 +Seconds=100");
    sim_pass(sim, 1);
    ck_assert_int_eq(job_state(sim_submit(sim, ANN, "Kind=small")), JOB_RUNNING);
    ck_assert_int_eq(job_state(sim_submit(sim, ANN, "+FirstMiB=700 +PeakMiB=1500")), JOB_IDLE);
    run_out(sim);
    ck_assert_int_eq(assert_all_completed(sim), 1);
}
END_TEST

START_TEST(a_job_that_a_shutdown_parked_carries_on)
{
    g_autoptr(Simulation) sim = parking(MACHINE);

    sim_submit(sim, ANN, "+Seconds=10");
    ((SimRun *)sim->runs->pdata[0])->is_parked = true;
    ((SimRun *)sim->runs->pdata[0])->wants_parking = true;
    sim_restart(sim);
    run_out(sim);
    ck_assert_int_eq(assert_all_completed(sim), 1);
}
END_TEST

static void meddle(Simulation *sim, GRand *random)
{
    static const char *const verbs[] = {"park", "suspend", "continue", "continue"};
    JobId id = job_id_make((guint32)g_rand_int_range(random, 1, 7), 0);

    if (g_rand_boolean(random))
        sim_restart(sim);
    else if (queue_find(sim->sched, id))
        sim_order(sim, queue_find(sim->sched, id), verbs[g_rand_int_range(random, 0, 4)]);
}

/* With odd seeds, a person meddles and the daemon restarts, at any step. */
START_TEST(peaks_of_three_times_the_machine_cost_no_restart)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    g_autoptr(Simulation) sim =
        parking(_i % 3 ? MACHINE : MACHINE "slots = ({ memory = 448; }, { memory = 1600; });");
    guint count = 0;

    for (int sum = 0, peak; sum < 3 * 2048; sum += peak, count++) {
        peak = g_rand_int_range(random, 200, 1600);
        sim_submit(sim, ANN, GROWER "+PeakMiB=%d +Seconds=%d Kind=k%d", peak,
                   g_rand_int_range(random, 1, 200), g_rand_int_range(random, 0, 3));
        sim_pass(sim, g_rand_int_range(random, 0, 3));
    }
    for (int step = 0; sim_advance(sim, SCHED_NEVER); step++) {
        ck_assert_int_le(sim_resident_mib(sim), 2048 + count);
        if (_i % 2 && step < 60 && g_rand_int_range(random, 0, 3) == 0)
            meddle(sim, random);
    }
    SIM_EACH_JOB(sim, job, JOB_SUSPENDED)
    {
        ck_assert_int_eq(sim_order(sim, job, "continue"), 0);
    }
    run_out(sim);
    ck_assert_int_eq(assert_all_completed(sim), 1);
    ck_assert_int_le(sim->totals.parkings, _i % 2 ? G_MAXINT : 3 * count);
}
END_TEST

START_TEST(without_parking_or_with_little_all_still_finish)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    g_autoptr(Simulation) sim = sim_new(MACHINE);

    sim_set_parking(sim, _i % 2 ? 1500 : 0);
    for (int i = 0; i < 8; i++)
        sim_submit(sim, ANN, "+FirstMiB=50 +PeakMiB=%d +Seconds=%d +FailsToPark=%s",
                   g_rand_int_range(random, 200, 1900), g_rand_int_range(random, 1, 200),
                   g_rand_int_range(random, 0, 4) ? "false" : "true");
    run_out(sim);
    ck_assert_int_le(assert_all_completed(sim), 3);
}
END_TEST

void unit_tests(TCase *tests)
{
    const char *text = g_getenv("SEEDS");
    int seeds = text ? (int)g_ascii_strtoll(text, NULL, 10) : 18;

    tcase_add_loop_test(tests, four_that_each_need_most_of_the_machine_all_finish, 0, 2);
    tcase_add_test(tests, waiting_for_room_uses_up_no_time_limit);
    tcase_add_loop_test(tests, the_verb_frees_the_slot_and_continue_waits_for_room, 0, 2);
    tcase_add_test(tests, the_verb_is_refused_without_parking_and_undone_if_it_fails);
    tcase_add_test(tests, if_the_younger_cannot_be_parked_the_older_is);
    tcase_add_test(tests, the_oldest_does_not_wait_long_for_a_younger_that_runs_on);
    tcase_add_test(tests, a_job_moves_to_a_larger_slot_in_its_first_run);
    tcase_add_test(tests, a_rank_parks_if_it_is_told_to);
    tcase_add_test(tests, a_preferred_job_that_needs_the_gpu_of_a_parked_one_is_no_deadlock);
    tcase_add_test(tests, a_job_that_is_preempted_as_it_comes_back_is_parked_again);
    tcase_add_loop_test(tests, a_job_that_may_not_be_restarted_never_is, 0, 2);
    tcase_add_test(tests, fewer_start_of_a_kind_that_is_seen_to_grow);
    tcase_add_test(tests, a_job_that_a_shutdown_parked_carries_on);
    tcase_add_loop_test(tests, peaks_of_three_times_the_machine_cost_no_restart, 0, seeds);
    tcase_add_loop_test(tests, without_parking_or_with_little_all_still_finish, 0, seeds);
}
