/* Parking where it meets the queue's pause, limits on users, nested jobs, lending and `report`. */
#include "sched/core/edit.h"
#include "sched/report.h"
#include "tests/support/simulation.h"
#include "tests/support/unit.h"

#define ANN SIM_FIRST_USER
#define MACHINE "machine = { cpus = 8; memory = 2048; };"
#define GROWER "OnMemoryExceeded=grow RequestMemory=100 +FirstMiB=50 "
#define DAY_S 86400

static Simulation *parking(const char *config)
{
    Simulation *sim = sim_new_stored(config);

    sim_set_parking(sim, 1000000);
    return sim;
}

static void assert_all_complete_in_one_run(Simulation *sim)
{
    sim_pass(sim, DAY_S);
    SIM_EACH_JOB(sim, job, ANY_STATE)
    {
        g_autofree char *why = sim_why(sim, job);

        ck_assert_msg(job_state(job) == JOB_COMPLETED, "%s", why);
        ck_assert_int_eq(job_int(job, "NumJobStarts"), 1);
    }
}

START_TEST(a_drained_queue_lets_parked_jobs_finish)
{
    g_autoptr(Simulation) sim = parking(MACHINE);

    for (int i = 0; i < 3; i++)
        sim_submit(sim, ANN, GROWER "+PeakMiB=1500 +Seconds=100");
    ck_assert_int_eq(sim_queue_order(sim, "drain"), 0);
    Job *late = sim_submit(sim, ANN, "+Seconds=1");
    sim_pass(sim, DAY_S);
    ck_assert_int_gt(sim->totals.parkings, 0);
    ck_assert_int_eq(queue_count(sim->sched, JOB_COMPLETED), 3);
    ck_assert_int_eq(job_state(late), JOB_IDLE);
}
END_TEST

/* With odd seeds, the machine is too small as well, and the daemon restarts. */
START_TEST(jobs_that_collide_at_their_owners_limit_are_parked)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    g_autoptr(Simulation) sim = parking(MACHINE "per_user = { memory = 1500; };");

    for (uid_t i = 0; i < 6; i++)
        sim_submit(sim, ANN + (_i % 2 ? i % 2 : 0), GROWER "+PeakMiB=%d +Seconds=%d",
                   g_rand_int_range(random, 600, 1400), g_rand_int_range(random, 50, 100));
    for (int step = 0; sim_advance(sim, SCHED_NEVER); step++) {
        gint64 mib = 0;

        SIM_EACH_JOB(sim, job, JOB_RUNNING)
        {
            mib += job_owner(job) == ANN && job_slot(job) ? job_limit_mib(job) : 0;
        }
        ck_assert_int_le(mib, 1500);
        if (_i % 2 && step % 40 == 39)
            sim_restart(sim);
    }
    assert_all_complete_in_one_run(sim);
    ck_assert_int_le(sim->totals.parkings, 24);
}
END_TEST

START_TEST(a_suspended_job_is_parked_for_its_owners_limit)
{
    g_autoptr(Simulation) sim = parking(MACHINE "per_user = { memory = 1000; };");
    Job *suspended = sim_submit(sim, ANN, "RequestMemory=800");
    Job *grower = sim_submit(sim, ANN, GROWER "+PeakMiB=900 +Seconds=100");

    ck_assert_int_eq(sim_order(sim, suspended, "suspend"), 0);
    sim_pass(sim, 90);
    ck_assert_int_eq(sim_order(sim, suspended, "continue"), 0);

    g_autofree char *why = sim_why(sim, suspended);
    ck_assert_msg(strstr(why, "its owner's limit on memory"), "%s", why);
    ck_assert_int_ge(job_limit_mib(grower), 900);
    assert_all_complete_in_one_run(sim);
}
END_TEST

static Job *submit_nested(Simulation *sim, const char *outer, const char *inner)
{
    sim_submit(sim, ANN, "%s +Seconds=%d", outer, 2 * DAY_S);
    sim_pass(sim, 1);
    return sim_submit(sim, ANN, "CallerJob=1.0 %s", inner);
}

START_TEST(a_nested_job_grows_into_what_its_owners_waiting_job_leaves)
{
    g_autoptr(Simulation) sim = parking(MACHINE "per_user = { memory = 1000; };");
    Job *inner = submit_nested(sim, "RequestMemory=800", GROWER "+PeakMiB=700");

    sim_pass(sim, 100);
    ck_assert_int_eq(job_state(inner), JOB_COMPLETED);
    ck_assert_int_eq(job_int(inner, "NumJobStarts"), 1);
}
END_TEST

START_TEST(a_parked_nested_job_gets_back_into_its_callers_slot)
{
    g_autoptr(Simulation) sim =
        parking(_i ? MACHINE "slots = ({ count = 1; partitionable = false; });" : MACHINE);
    Job *inner = submit_nested(sim, "RequestMemory=100", _i ? "" : "RequestMemory=2048");

    ck_assert_int_eq(sim_order(sim, inner, "park"), 0);
    sim_pass(sim, 5);
    ck_assert(job_flag(inner, "Parked"));
    ck_assert_int_eq(sim_order(sim, inner, "continue"), 0);
    sim_pass(sim, 100);
    ck_assert_int_eq(job_state(inner), JOB_COMPLETED);
}
END_TEST

START_TEST(a_nested_job_that_cannot_fit_beside_its_caller_is_held)
{
    g_autoptr(Simulation) sim = parking(MACHINE);
    Job *inner = submit_nested(sim, "RequestMemory=1100 +FirstMiB=1000", GROWER "+PeakMiB=1500");

    sim_pass(sim, 100);
    ck_assert_int_eq(job_state(inner), JOB_HELD);
}
END_TEST

START_TEST(jobs_that_criu_cannot_save_do_not_lend)
{
    static const char *const kinds[] = {"CallerSocket=name", "RequestGPUs=1", ""};
    g_autoptr(Simulation) sim = parking("machine = { cpus = 8; memory = 2048; gpus = 8; };");

    sim->facts.parking = "criu";
    sim->facts.parks_only_root = !*kinds[_i];
    for (int i = 0; i < 6; i++)
        sim_submit(sim, ANN,
                   "%s OnMemoryExceeded=grow RequestMemory=1000 +FirstMiB=50 +PeakMiB=990 "
                   "+Seconds=100 +FailsToPark=true",
                   kinds[_i]);
    assert_all_complete_in_one_run(sim);
}
END_TEST

START_TEST(parking_that_failed_long_ago_is_tried_again)
{
    g_autoptr(Simulation) sim = sim_new(MACHINE);

    sim_set_parking(sim, 1);
    for (int i = 0; i < 2; i++)
        ck_assert_int_eq(
            sim_order(sim, sim_submit(sim, ANN, GROWER "+PeakMiB=1500 +Seconds=9000"), "park"), 0);
    sim_pass(sim, 5);
    ck_assert_int_eq(queue_count(sim->sched, JOB_RUNNING), 2);
    sim_set_parking(sim, 1000000);
    assert_all_complete_in_one_run(sim);
}
END_TEST

static void meddle(Simulation *sim, GRand *random)
{
    static const char *const verbs[] = {"park", "suspend", "continue", "continue",
                                        "set RequestMemory=1400"};
    g_autofree char *line =
        g_strdup_printf("%s %d.0", verbs[g_rand_int_range(random, 0, G_N_ELEMENTS(verbs))],
                        g_rand_int_range(random, 1, 9));
    int choice = g_rand_int_range(random, 0, 8);

    if (choice == 0)
        sim_restart(sim);
    else
        sim_queue_order(sim, choice == 1 ? "pause" : choice == 2 ? "resume" : line);
}

/* Growers and lenders of two users, each with a limit. */
START_TEST(no_mix_of_orders_leaves_a_job_stuck)
{
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
    g_autoptr(Simulation) sim =
        parking(_i % 2 ? MACHINE "per_user = { memory = 1700; }; memory = { lend = \"all\"; };"
                       : MACHINE "memory = { lend = \"all\"; };");

    for (uid_t i = 0; i < 8; i++) {
        int peak = g_rand_int_range(random, 200, 1300);
        bool grows = g_rand_boolean(random);

        sim_submit(sim, ANN + i % 2,
                   "OnMemoryExceeded=%s RequestMemory=%d +FirstMiB=50 +PeakMiB=%d +Seconds=%d",
                   grows ? "grow" : "hold", grows ? 100 : peak, peak,
                   g_rand_int_range(random, 10, 200));
    }
    for (int step = 0; step < 60; step++) {
        sim_pass(sim, g_rand_int_range(random, 0, 6));
        ck_assert_int_le(sim_resident_mib(sim), 2048 + 8);
        meddle(sim, random);
    }
    ck_assert_int_eq(sim_queue_order(sim, "resume"), 0);
    SIM_EACH_JOB(sim, job, JOB_SUSPENDED)
    {
        ck_assert_int_eq(sim_order(sim, job, "continue"), 0);
    }
    assert_all_complete_in_one_run(sim);
}
END_TEST

START_TEST(a_parked_job_is_not_reported_to_have_had_cpus)
{
    g_autoptr(Simulation) sim = parking(MACHINE);
    Job *job = sim_submit(sim, ANN, "RequestCpus=4 +Seconds=100");

    ck_assert_int_eq(sim_order(sim, job, "park"), 0);
    sim_pass(sim, 1000);
    if (_i) {
        ck_assert_int_eq(sim_order(sim, job, "continue"), 0);
        sim_pass(sim, 200);
        sim_restart(sim);
    }

    g_autoptr(GArray) rows = report_rows(sim->sched, (Period){0, G_MAXINT64 / 2});
    const double *figures = g_array_index(rows, ReportRow, 0).figures.of;
    ck_assert_double_eq_tol(figures[FIGURE_SECONDS], 1000 + _i * 100, 2);
    ck_assert_double_eq_tol(figures[FIGURE_ASKED_CPU_SECONDS], _i * 400, 8);
}
END_TEST

void unit_tests(TCase *tests)
{
    int seeds = (int)g_ascii_strtoll(g_getenv("SEEDS") ?: "6", NULL, 10);

    tcase_add_test(tests, a_drained_queue_lets_parked_jobs_finish);
    tcase_add_loop_test(tests, jobs_that_collide_at_their_owners_limit_are_parked, 0, seeds);
    tcase_add_test(tests, a_suspended_job_is_parked_for_its_owners_limit);
    tcase_add_test(tests, a_nested_job_grows_into_what_its_owners_waiting_job_leaves);
    tcase_add_loop_test(tests, a_parked_nested_job_gets_back_into_its_callers_slot, 0, 2);
    tcase_add_test(tests, a_nested_job_that_cannot_fit_beside_its_caller_is_held);
    tcase_add_loop_test(tests, jobs_that_criu_cannot_save_do_not_lend, 0, 3);
    tcase_add_test(tests, parking_that_failed_long_ago_is_tried_again);
    tcase_add_loop_test(tests, no_mix_of_orders_leaves_a_job_stuck, 0, seeds);
    tcase_add_loop_test(tests, a_parked_job_is_not_reported_to_have_had_cpus, 0, 2);
}
