/* Long queues: the work that the matchmaker does is counted, and must not grow with them. */
#include "conf/backport.h"
#include "sched/core/edit.h"
#include "sched/match/group_queue.h"
#include "sched/match/match.h"
#include "tests/support/simulation.h"
#include "tests/support/unit.h"

#define ANN SIM_FIRST_USER
#define MANY 3000
#define TWO_CPUS "machine = { cpus = 2; memory = 4096; };"
#define TWO_COLOURS                                                                                \
    TWO_CPUS "slots = ({ attributes = { Colour = 1; }; }, { attributes = { Colour = 2; }; });"

/* In one transaction. Each # in `words` stands for a number that rises from job to job. */
static GPtrArray *submit_many(Simulation *sim, guint count, const char *words)
{
    GPtrArray *jobs = g_ptr_array_new();
    int result = sched_begin(sim->sched, NULL);

    for (guint i = 0; result == 0 && i < count; i++) {
        g_autoptr(GString) line = g_string_new(words);
        g_autofree char *number = g_strdup_printf("%u", i + 1);
        Job *job;
        string_replace(line, "#", number);
        result = sim_add(sim, ANN, line->str, &job);
        g_ptr_array_add(jobs, job);
    }
    ck_assert_int_eq(sched_finish(sim->sched, result, NULL), 0);
    sim_settle(sim);
    return jobs;
}

static guint64 judgements(const Simulation *sim)
{
    return sim->sched->machine->judgements;
}

static const struct {
    const char *config;
    const char *blocker;
    const char *idle;
    guint per_second; /* judgements that the passing of time may cost */
} bystanders[] = {
    {TWO_CPUS, "RequestMemory=3000", "RequestMemory=2000", 0},
    {TWO_CPUS, "RequestMemory=3000", "RequestMemory=2000 RequestDisk=#", 0},
    {TWO_CPUS, "RequestMemory=3000", "RequestMemory=9000 RequestDisk=#", 0},
    {TWO_COLOURS, "Requirements=Colour==1", "Requirements=Colour==1 RequestDisk=#", 0},
    {TWO_CPUS, "RequestMemory=3000", "Requirements=Memory<-#", 2100},
    {TWO_CPUS, "RequestMemory=3000", "Requirements=time()<#", 1100},
};

START_TEST(jobs_that_cannot_start_cost_the_others_nothing)
{
    g_autoptr(Simulation) sim = sim_new(bystanders[_i].config);

    sim_submit(sim, ANN, "+Seconds=1000 %s", bystanders[_i].blocker);

    g_autoptr(GPtrArray) idle = submit_many(sim, MANY, bystanders[_i].idle);
    sim_pass(sim, 1);

    guint64 before = judgements(sim);
    sim_pass(sim, 2);
    ck_assert_uint_le(judgements(sim) - before, 2 * bystanders[_i].per_second);

    before = judgements(sim);
    Job *small = sim_submit(sim, ANN, "RequestMemory=10");
    ck_assert_int_eq(job_state(small), JOB_RUNNING);
    ck_assert_uint_lt(judgements(sim) - before, 150);
    ck_assert_uint_eq(queue_count(sim->sched, JOB_IDLE), MANY);
}
END_TEST

START_TEST(one_among_many_that_wait_for_a_time_gets_its_turn)
{
    g_autoptr(Simulation) sim = sim_new(TWO_CPUS);
    g_autoptr(GPtrArray) before = submit_many(sim, MANY / 2, "Requirements=time()<#");
    Job *job = sim_submit(sim, ANN, "Requirements=time()>%" G_GINT64_FORMAT,
                          sim->now_us / G_USEC_PER_SEC + 5);
    g_autoptr(GPtrArray) after = submit_many(sim, MANY / 2, "Requirements=time()<-#");

    sim_pass(sim, 5);
    ck_assert_int_eq(job_state(job), JOB_IDLE);
    sim_pass(sim, 5);
    ck_assert_int_eq(job_state(job), JOB_RUNNING);
}
END_TEST

START_TEST(a_slot_edit_judges_groups_and_not_jobs)
{
    g_autoptr(Simulation) sim = sim_new(TWO_CPUS);

    sim_slot_order(sim, "slot1", "drain");

    g_autoptr(GPtrArray) jobs = submit_many(sim, MANY, "RequestMemory=10 +Number=#");
    guint64 before = judgements(sim);
    sim_slot_write(sim, "slot1", "Start", "TARGET.Banned =!= true");
    sim_slot_order(sim, "slot1", "resume");
    ck_assert_int_eq(job_state(jobs->pdata[0]), JOB_RUNNING);
    ck_assert_uint_lt(judgements(sim) - before, 20);
}
END_TEST

START_TEST(a_slot_edit_that_tells_all_jobs_apart_goes_in_steps_and_keeps_their_order)
{
    g_autoptr(Simulation) sim = sim_new(TWO_CPUS);

    sim_slot_write(sim, "slot1", "Start", "false");

    g_autoptr(GPtrArray) jobs = submit_many(sim, 2 * MANY, "RequestMemory=10 +Number=#");
    guint64 before = judgements(sim);
    guint64 passes = sim->sched->matcher->passes;
    sim_slot_write(sim, "slot1", "Start", "TARGET.Number > 4000");
    ck_assert_uint_lt((judgements(sim) - before) / (sim->sched->matcher->passes - passes), MANY);
    ck_assert_int_eq(job_state(jobs->pdata[4000]), JOB_RUNNING);
    ck_assert_int_eq(job_state(jobs->pdata[4001]), JOB_RUNNING);
}
END_TEST

START_TEST(the_short_reason_tries_every_slot_once_for_a_group)
{
    g_autoptr(Simulation) sim =
        sim_new("machine = { cpus = 32; memory = 4096; }; slots = ({ count = 32; });");
    g_autoptr(GPtrArray) jobs = submit_many(sim, 300, "RequestMemory=10");
    g_autoptr(GString) reason = g_string_new(NULL);
    guint64 before = judgements(sim);

    SIM_EACH_JOB(sim, job, JOB_IDLE)
    {
        job_why_short(job, g_string_truncate(reason, 0));
        ck_assert_str_eq(reason->str, "not yet: busy");
    }
    ck_assert_uint_lt(judgements(sim) - before, 100);
    ck_assert_int_eq(sim_reload(sim, "machine = { cpus = 1; memory = 5; };"), 0);
    job_why_short(jobs->pdata[200], g_string_truncate(reason, 0));
    ck_assert_str_eq(reason->str, "never: RequestMemory");
}
END_TEST

static int compare_turns(gconstpointer a, gconstpointer b)
{
    return job_list_compare(*(Job *const *)a, *(Job *const *)b);
}

START_TEST(places_in_line_stay_true_through_any_changes)
{
    static const char *const words[] = {"RequestMemory=10", "RequestMemory=10 RequestDisk=#%3",
                                        "RequestMemory=10 RequestDisk=#"};
    g_autoptr(Simulation) sim = sim_new(TWO_CPUS);
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);

    sim_submit(sim, ANN, "RequestCpus=2");

    g_autoptr(GPtrArray) jobs = submit_many(sim, 600, words[_i]);
    for (int i = 0; i < 600; i++) {
        Job *job = jobs->pdata[g_rand_int_range(random, 0, (int)jobs->len)];
        char number[] = {(char)g_rand_int_range(random, '1', '4'), '\0'};
        if (i % 4 == 0) {
            ck_assert_int_eq(sim_order(sim, job, "hold"), 0);
            g_ptr_array_remove(jobs, job);
        } else {
            ck_assert_int_eq(sim_write(sim, job, i % 4 == 1 ? "RequestDisk" : "JobPrio", number),
                             0);
        }
    }
    g_ptr_array_sort(jobs, compare_turns);
    ck_assert_uint_eq(group_queue_count_jobs(((Job *)jobs->pdata[0])->owner), jobs->len);
    for (guint i = 0; i < jobs->len; i++)
        ck_assert_uint_eq(group_queue_count_ahead(jobs->pdata[i]), i);
}
END_TEST

START_TEST(after_is_not_rewritten_for_each_job_that_completes)
{
    g_autoptr(Simulation) sim = sim_new(TWO_CPUS);
    g_autoptr(GPtrArray) parents = submit_many(sim, 100, "+Seconds=1");
    Job *child = sim_submit(sim, ANN, "After=all");
    g_autoptr(Expr) note = expr_ref(job_expr(child, NOTE_WAITING));

    sim_pass(sim, 49);
    ck_assert_ptr_eq(job_expr(child, NOTE_WAITING), note);

    g_autofree char *why = sim_why(sim, child);
    ck_assert_ptr_nonnull(strstr(why, "it comes After 99.0 (running), 100.0 (running)."));
    sim_pass(sim, 1);
    ck_assert_int_eq(job_state(child), JOB_RUNNING);
}
END_TEST

START_TEST(a_completion_counts_after_a_rerun_a_drop_and_a_restart)
{
    g_autoptr(Simulation) sim = sim_new_stored(TWO_CPUS);
    Job *rerun = sim_submit(sim, ANN, "+Seconds=1");
    Job *dropped = sim_submit(sim, ANN, "+Seconds=2");

    sim_submit(sim, ANN, "+Seconds=3");
    sim_submit(sim, ANN, "+Seconds=20");

    JobId child = job_id(sim_submit(sim, ANN, "After=all"));
    sim_pass(sim, 1);
    ck_assert_int_eq(sim_order(sim, rerun, "rerun"), 0);
    ck_assert_int_eq(sim_order(sim, rerun, "hold"), 0);
    sim_pass(sim, 2);
    ck_assert_int_eq(sched_begin(sim->sched, NULL), 0);
    ck_assert_int_eq(sched_finish(sim->sched, queue_drop(sim->sched, ANN, dropped, NULL), NULL), 0);
    sim_pass(sim, 5);
    sim_restart(sim);
    ck_assert_int_eq(job_state(queue_find(sim->sched, child)), JOB_IDLE);
    sim_pass(sim, 15);
    ck_assert_int_eq(job_state(queue_find(sim->sched, child)), JOB_RUNNING);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, jobs_that_cannot_start_cost_the_others_nothing, 0,
                        G_N_ELEMENTS(bystanders));
    tcase_add_test(tests, one_among_many_that_wait_for_a_time_gets_its_turn);
    tcase_add_test(tests, a_slot_edit_judges_groups_and_not_jobs);
    tcase_add_test(tests,
                   a_slot_edit_that_tells_all_jobs_apart_goes_in_steps_and_keeps_their_order);
    tcase_add_test(tests, the_short_reason_tries_every_slot_once_for_a_group);
    tcase_add_loop_test(tests, places_in_line_stay_true_through_any_changes, 0, 3);
    tcase_add_test(tests, after_is_not_rewritten_for_each_job_that_completes);
    tcase_add_test(tests, a_completion_counts_after_a_rerun_a_drop_and_a_restart);
}
