/* After on chains and on whole clusters. */
#include "sched/core/edit.h"
#include "sched/policy/after.h"
#include "tests/support/simulation.h"
#include "tests/support/unit.h"

#define ANN SIM_FIRST_USER
#define TWO_CPUS "machine = { cpus = 2; memory = 4096; };"
#define CHAIN 3000

static Job *find(Simulation *sim, const char *name)
{
    return queue_lookup(sim->sched, ANY_OWNER, name);
}

static void assert_held(Simulation *sim, const char *name, const char *reason)
{
    ck_assert_pstr_eq(ad_string(job_ad(find(sim, name)), "HoldReason"), reason);
}

static void drop(Simulation *sim, const char *name, int result)
{
    ck_assert_int_eq(sched_begin(sim->sched, NULL), 0);
    ck_assert_int_eq(queue_drop(sim->sched, ANN, find(sim, name), NULL), 0);
    ck_assert_int_eq(sched_finish(sim->sched, result, NULL), result);
    sim_settle(sim);
}

typedef struct {
    guint changed;
    guint most;
} Commits;

static void count_change(void *commits, const JobChange *change G_GNUC_UNUSED)
{
    ((Commits *)commits)->changed++;
}

static void count_commit(void *data)
{
    Commits *commits = data;

    *commits = (Commits){0, MAX(commits->most, commits->changed)};
}

START_TEST(a_hold_passes_down_a_long_chain_and_a_rerun_lifts_it)
{
    static const SchedObserver observer = {.job_changed = count_change, .committed = count_commit};
    Commits commits = {0};
    g_autoptr(Simulation) sim = sim_new(TWO_CPUS);
    Job *first = sim_submit(sim, ANN, "+Seconds=100");
    Job *last = first;
    int result = sched_begin(sim->sched, NULL);

    for (guint i = 1; result == 0 && i < CHAIN; i++) {
        g_autofree char *words = g_strdup_printf("After=%u", i);
        result = sim_add(sim, ANN, words, &last);
    }
    ck_assert_int_eq(sched_finish(sim->sched, result, NULL), 0);
    sched_observe(sim->sched, &observer, &commits);
    ck_assert_int_eq(sim_order(sim, first, "remove"), 0);
    ck_assert_uint_eq(queue_count(sim->sched, JOB_HELD), CHAIN - 1);
    ck_assert_ptr_eq(after_root(last), first);
    ck_assert_int_eq(sim_order(sim, last, "release"), -EBUSY);
    ck_assert_int_eq(sim_order(sim, first, "rerun"), 0);
    ck_assert_uint_eq(queue_count(sim->sched, JOB_HELD), 0);
    ck_assert_uint_lt(commits.most, CHAIN / 4);
}
END_TEST

START_TEST(the_root_that_is_named_is_one_that_still_stands)
{
    g_autoptr(Simulation) sim = sim_new_stored(TWO_CPUS);

    sim_submit(sim, ANN, "Name=a RequestCpus=9");
    sim_submit(sim, ANN, "Name=b RequestCpus=9");
    sim_submit(sim, ANN, "Name=c After=a,b");
    sim_submit(sim, ANN, "Name=d After=c");
    sim_order(sim, find(sim, "a"), "remove");
    sim_order(sim, find(sim, "b"), "remove");
    assert_held(sim, "d", "it comes After job c, and so after job a, which was removed");
    sim_order(sim, find(sim, "a"), "rerun");
    assert_held(sim, "d", "it comes After job c, and so after job b, which was removed");
    drop(sim, "b", -EIO);
    assert_held(sim, "c", "it comes After job b, which was removed");
    drop(sim, "b", 0);
    sim_restart(sim);
    assert_held(sim, "c", "it comes After job 2.0, which left the queue without completing");
    sim_write(sim, find(sim, "c"), "After", "a");
    ck_assert_uint_eq(queue_count(sim->sched, JOB_IDLE), 3);
}
END_TEST

START_TEST(a_long_list_is_kept_once_and_each_job_waits_from_its_own_start)
{
    g_autoptr(Simulation) sim = sim_new_stored(TWO_CPUS);
    g_autoptr(GString) list = g_string_new("1");

    sim_submit(sim, ANN, "Name=quick +Seconds=1");
    for (guint i = 2; i < 30; i++) {
        sim_submit(sim, ANN, "+Seconds=5");
        g_string_append_printf(list, ",%u", i);
    }
    sim_submit(sim, ANN, "Name=early +Seconds=1 After=%s", list->str);
    sim_pass(sim, 2);
    sim_order(sim, find(sim, "quick"), "rerun");
    sim_order(sim, find(sim, "quick"), "hold");
    sim_submit(sim, ANN, "Name=late +Seconds=1 After=%s", list->str);
    sim_restart(sim);
    ck_assert_ptr_eq(job_expr(find(sim, "early"), "After"), job_expr(find(sim, "late"), "After"));
    ck_assert_int_eq(sim_write(sim, find(sim, "quick"), "After", "late"), -EINVAL);
    sim_pass(sim, 200);
    ck_assert_int_eq(job_state(find(sim, "early")), JOB_COMPLETED);
    ck_assert_int_eq(job_state(find(sim, "late")), JOB_IDLE);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, a_hold_passes_down_a_long_chain_and_a_rerun_lifts_it);
    tcase_add_test(tests, the_root_that_is_named_is_one_that_still_stands);
    tcase_add_test(tests, a_long_list_is_kept_once_and_each_job_waits_from_its_own_start);
}
