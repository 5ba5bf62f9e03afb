/* LargeOrder orders, with things happening between their steps. */
#include <sqlite3.h>

#include "sched/core/model.h"
#include "sched/queue.h"
#include "tests/support/simulation.h"
#include "tests/support/unit.h"

#define ANN SIM_FIRST_USER
#define BOB (SIM_FIRST_USER + 1)
#define MANY 2000
#define TWO_CPUS "machine = { cpus = 2; memory = 4096; };"
#define UNANSWERED 1

static void submit_many(Simulation *sim)
{
    int result = sched_begin(sim->sched, NULL);
    Job *job;

    for (guint i = 0; result == 0 && i < MANY; i++)
        result = sim_add(sim, ANN, "+Seconds=1000", &job);
    ck_assert_int_eq(sched_finish(sim->sched, result, NULL), 0);
    sim_settle(sim);
}

static void note_answer(void *answer, int result, const GError *error G_GNUC_UNUSED,
                        const char *line G_GNUC_UNUSED)
{
    *(int *)answer = result;
}

static void start_order(Simulation *sim, const char *text, int *answer)
{
    *answer = UNANSWERED;
    large_order_start(sim->sched, ANN, g_strsplit(text, "\n", -1), note_answer, answer);
}

static void drop(Simulation *sim, Job *job)
{
    ck_assert_int_eq(sched_begin(sim->sched, NULL), 0);
    ck_assert_int_eq(sched_finish(sim->sched, queue_drop(sim->sched, ANN, job, NULL), NULL), 0);
}

START_TEST(an_order_outlasts_a_job_that_it_names)
{
    g_autoptr(Simulation) sim = sim_new_stored(TWO_CPUS);
    Job *named = sim_submit(sim, ANN, "Name=first RequestCpus=9");
    bool restarts = _i;
    int answer;

    submit_many(sim);
    start_order(sim, "hold first all", &answer);
    do
        sched_tick(sim->sched);
    while (restarts && queue_count(sim->sched, JOB_HELD) == 0);
    drop(sim, named);
    (restarts ? sim_restart : sim_settle)(sim);
    ck_assert_uint_eq(queue_count(sim->sched, JOB_HELD), MANY);
}
END_TEST

START_TEST(a_rerun_keeps_an_order_that_goes_against_the_ids)
{
    g_autoptr(Simulation) sim = sim_new_stored(TWO_CPUS);
    Job *child = sim_submit(sim, ANN, "Name=child RequestCpus=9");
    bool restarts = _i == 1;
    bool drops_parent = _i == 2;
    int answer;

    submit_many(sim);
    start_order(sim, "remove where Name =!= \"child\"", &answer);
    sim_settle(sim);

    Job *parent = sim_submit(sim, ANN, "Name=parent");
    ck_assert_int_eq(sim_write(sim, child, "After", "parent"), 0);
    ck_assert_int_eq(sim_write(sim, child, "RequestCpus", "1"), 0);
    sim_pass(sim, 60);
    ck_assert_int_eq(job_state(child), JOB_COMPLETED);
    start_order(sim, "rerun all", &answer);
    while (job_state(child) == JOB_COMPLETED)
        sched_tick(sim->sched);
    ck_assert_int_eq(job_state(parent), JOB_COMPLETED);
    if (drops_parent)
        drop(sim, parent);
    if (restarts)
        sim_restart(sim);
    sim_settle(sim);
    ck_assert_int_eq(job_state(queue_lookup(sim->sched, ANY_OWNER, "child")),
                     drops_parent ? JOB_RUNNING : JOB_IDLE);
}
END_TEST

START_TEST(a_job_with_a_reservation_keeps_it_and_waits_for_the_order)
{
    g_autoptr(Simulation) sim = sim_new(TWO_CPUS);
    bool holds_it = _i;
    int answer;

    submit_many(sim);

    Job *large = sim_submit(sim, ANN, "RequestCpus=2 JobPrio=1");
    Job *rival = sim_submit(sim, BOB, "RequestCpus=2");
    start_order(sim, holds_it ? "hold all" : "hold where JobPrio == 0", &answer);
    sim_settle(sim);
    ck_assert_int_eq(answer, 0);
    ck_assert_int_eq(sim_number(sim, large, "NumJobStarts"), !holds_it);
    ck_assert_int_eq(sim_number(sim, rival, "NumJobStarts"), holds_it);
}
END_TEST

START_TEST(a_past_fault_of_the_store_does_not_slow_an_order)
{
    g_autoptr(Simulation) sim = sim_new_stored(TWO_CPUS);
    g_autofree char *path = g_build_filename(sim->directory, "store", NULL);
    sqlite3 *db;
    int answer;

    submit_many(sim);
    sim_pass(sim, 5);
    ck_assert_int_eq(sqlite3_open(path, &db), SQLITE_OK);
    sqlite3_exec(db,
                 "CREATE TRIGGER fault BEFORE INSERT ON jobs BEGIN SELECT RAISE(FAIL, 'x'); END",
                 NULL, NULL, NULL);
    ck_assert_int_lt(sim_order(sim, queue_lookup(sim->sched, ANY_OWNER, "9.0"), "hold"), 0);
    sqlite3_exec(db, "DROP TRIGGER fault", NULL, NULL, NULL);
    sqlite3_close(db);

    start_order(sim, "set JobPrio=1 all", &answer);
    sim_pass(sim, 1);
    ck_assert_int_eq(answer, 0);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_rerun_keeps_an_order_that_goes_against_the_ids, 0, 3);
    tcase_add_loop_test(tests, an_order_outlasts_a_job_that_it_names, 0, 2);
    tcase_add_loop_test(tests, a_job_with_a_reservation_keeps_it_and_waits_for_the_order, 0, 2);
    tcase_add_test(tests, a_past_fault_of_the_store_does_not_slow_an_order);
}
