/* Durations across a step of the wall clock. Each test steps it both ways, with the daemon running
 * and while it is not. */
#include "sched/core/edit.h"
#include "tests/support/simulation.h"
#include "tests/support/unit.h"

#define ANN SIM_FIRST_USER
#define BOB (SIM_FIRST_USER + 1)
#define YEAR_US (G_GINT64_CONSTANT(365) * 86400 * G_USEC_PER_SEC)
#define WAYS 4

static void step(Simulation *sim, int way)
{
    sim->step_us += way % 2 ? YEAR_US : -YEAR_US;
    if (way / 2)
        sim_restart(sim);
    sched_tick(sim->sched);
    sim_settle(sim);
}

START_TEST(a_time_limit_is_neither_cut_nor_lifted)
{
    g_autoptr(Simulation) sim = sim_new_stored("");
    JobId id = job_id(sim_submit(sim, ANN, "AllowedExecuteDuration=100 +Seconds=200"));

    sim_pass(sim, 10);
    step(sim, _i);
    Job *job = queue_find(sim->sched, id);
    sim_pass(sim, 89);
    ck_assert_int_eq(job_state(job), JOB_RUNNING);
    sim_pass(sim, 2);
    ck_assert_int_eq(job_state(job), JOB_HELD);
    ck_assert_int_eq(sim_number(sim, job, "RemoteWallClockTime"), 100);
    ck_assert_int_eq(job_int(job, "EnteredCurrentStatus"),
                     (sim->now_us + sim->step_us) / G_USEC_PER_SEC - 1);
}
END_TEST

START_TEST(a_suspension_has_its_true_length)
{
    g_autoptr(Simulation) sim = sim_new_stored("");
    JobId id = job_id(sim_submit(sim, ANN, "+Seconds=200"));

    sim_order(sim, queue_find(sim->sched, id), "suspend");
    step(sim, _i);
    sim_pass(sim, 30);
    sim_order(sim, queue_find(sim->sched, id), "continue");
    ck_assert_int_eq(job_int(queue_find(sim->sched, id), "CumulativeSuspensionTime"), 30);
}
END_TEST

START_TEST(a_finished_job_stays_for_its_time)
{
    g_autoptr(Simulation) sim = sim_new_stored("retention = { finished_age = 100; };");
    JobId id = job_id(sim_submit(sim, ANN, "+Seconds=10"));

    sim_pass(sim, 20);
    step(sim, _i);
    sim_pass(sim, 85);
    ck_assert(queue_find(sim->sched, id));
    sim_pass(sim, 10);
    ck_assert(!queue_find(sim->sched, id));
}
END_TEST

START_TEST(past_use_is_not_forgiven)
{
    g_autoptr(Simulation) sim = sim_new_stored("machine = { cpus = 1; };");

    sim_submit(sim, ANN, "+Seconds=50000");
    sim_pass(sim, 50100);
    step(sim, _i);
    sim_slot_order(sim, "slot1", "drain");
    sim_submit(sim, ANN, "+Seconds=10");
    Job *newcomers = sim_submit(sim, BOB, "+Seconds=10");
    sim_slot_order(sim, "slot1", "resume");
    ck_assert_int_eq(job_state(newcomers), JOB_RUNNING);
}
END_TEST

START_TEST(a_reboot_remembers_a_step_and_never_turns_time_back)
{
    g_autoptr(Simulation) sim = sim_new_stored("");

    step(sim, 1);
    gint64 before_us = sched_now_us(sim->sched);
    g_clear_pointer(&sim->sched, sched_close);
    sim->boot = "second";
    sim->step_us += _i ? 5 * G_USEC_PER_SEC : -10 * YEAR_US;
    sim_restart(sim);
    ck_assert_int_eq(sched_now_us(sim->sched), before_us + (_i ? 5 * G_USEC_PER_SEC : 0));
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_time_limit_is_neither_cut_nor_lifted, 0, WAYS);
    tcase_add_loop_test(tests, a_suspension_has_its_true_length, 0, WAYS);
    tcase_add_loop_test(tests, a_finished_job_stays_for_its_time, 0, WAYS);
    tcase_add_loop_test(tests, past_use_is_not_forgiven, 0, WAYS);
    tcase_add_loop_test(tests, a_reboot_remembers_a_step_and_never_turns_time_back, 0, 2);
}
