/* The real scheduler and pool executor on a simulated engine. tests/pool/ has the real engines. */
#include <signal.h>
#include <unistd.h>

#include "exec/pool/core.h"
#include "sched/core/index.h"
#include "sched/job.h"
#include "sched/slot.h"
#include "tests/support/simulated_engine.h"
#include "tests/support/simulation.h"
#include "tests/support/unit.h"

#define PATIENCE_US (30 * G_USEC_PER_SEC)
#define POLL_INTERVAL_US 4000
#define STEPS_MAX 400

#define UNTIL(condition)                                                                           \
    for (gint64 end_us = g_get_monotonic_time() + PATIENCE_US; !(condition); turn())               \
        if (g_get_monotonic_time() > end_us)                                                       \
    ck_abort_msg("never came true: %s", #condition)
#define AWAIT(id, state) UNTIL(job_state(job(id)) == (state))
#define ASSERT_WHY(id, text)                                                                       \
    do {                                                                                           \
        g_autofree char *why = sim_why(sim, job(id));                                              \
        ck_assert_msg(strstr(why, text), "no '%s' in: %s", text, why);                             \
    } while (0)

static Simulation *sim;

static void hear(void)
{
    g_mutex_unlock(&engine_state.lock);
    g_main_context_iteration(NULL, TRUE);
    g_mutex_lock(&engine_state.lock);
}

static void turn(void)
{
    hear();
    sim_settle(sim);
}

static void open_pool(const char *settings)
{
    g_autofree char *config = g_strdup_printf("pool = { engine = \"slurm\"; %s };", settings);

    simulated_engine_reset();
    sim = sim_new_pooled(config, &simulated_engine);
    sim->pool->interval_us = POLL_INTERVAL_US;
    g_mutex_lock(&engine_state.lock);
}

static void restart(void)
{
    g_mutex_unlock(&engine_state.lock);
    sim_restart(sim);
    sim->pool->interval_us = POLL_INTERVAL_US;
    g_mutex_lock(&engine_state.lock);
}

static void close_pool(void)
{
    g_mutex_unlock(&engine_state.lock);
    g_clear_pointer(&sim, sim_free);
}

static Job *job(JobId id)
{
    return queue_find(sim->sched, id);
}

static JobId submit(const char *words)
{
    return job_id(sim_submit(sim, geteuid(), "%s", words));
}

static gint64 number(JobId id, const char *name)
{
    return sim_number(sim, job(id), name);
}

static bool says(JobId id, const char *text)
{
    g_autofree char *why = sim_why(sim, job(id));

    return strstr(why, text);
}

static void assert_brief(JobId id, const char *text)
{
    g_autoptr(GString) brief = g_string_new(NULL);

    job_why_short(job(id), brief);
    ck_assert_str_eq(brief->str, text);
}

/* The job that the engine got as its `nth`, from 0, once the scheduler knows of it. */
static SimulatedJob *given(guint nth)
{
    UNTIL(engine_state.jobs->len > nth);

    SimulatedJob *theirs = engine_state.jobs->pdata[nth];
    UNTIL(number(theirs->job, "EngineJobId") == 100 + nth);
    return theirs;
}

static SimulatedJob *running(guint nth)
{
    SimulatedJob *theirs = given(nth);

    simulated_job_start(theirs);
    AWAIT(theirs->job, JOB_RUNNING);
    return theirs;
}

/* Long enough for whatever was due to have been done. The engine must have a live job. */
static void rest(void)
{
    guint queries = engine_state.queries;

    UNTIL(engine_state.queries > queries + 3);
}

static void assert_cleared_away(void)
{
    UNTIL(sim->pool->batches->len == 0);

    g_autoptr(GDir) files = g_dir_open(sim->pool->directory, 0, NULL);
    ck_assert_pstr_eq(g_dir_read_name(files), NULL);
}

START_TEST(a_job_waits_runs_and_ends)
{
    open_pool("");
    JobId id = submit("RequestMemory=6000 RequestCpus=8");
    assert_brief(id, "not yet: submitting");
    SimulatedJob *theirs = given(0);
    ck_assert_int_eq(theirs->memory_mib, 6000);
    ck_assert_int_eq(number(id, "NumJobStarts"), 0);
    ck_assert_ptr_null(job_slot(job(id)));

    theirs->status.reason = "others go first (Priority)";
    UNTIL(says(id, "it waits in the queue of Sim: others go first"));
    assert_brief(id, "not yet: in Sim (Priority)");
    ASSERT_WHY(id, "In Sim it is job 100");

    running(0);
    ASSERT_WHY(id, "running on node, with 6000 MiB");
    g_autoptr(GPtrArray) slots = slot_names(sim->sched);
    g_autoptr(Ad) slot = slot_public_ad(sim->sched, "node_1");
    ck_assert_int_eq(slots->len, 2);
    ck_assert_str_eq(slot_state(sim->sched, slots->pdata[0]), "unclaimed");
    ck_assert_str_eq(slot_state(sim->sched, slots->pdata[1]), "claimed");
    ck_assert_int_eq(ad_int(slot, "Memory", 0), 6000);
    ck_assert_int_eq(sim_slot_write(sim, "node", "Start", "false"), -EACCES);
    theirs->status.outcome.usage.peak_memory_kib = 70 * 1024;
    UNTIL(number(id, "MemoryUsage") == 70);

    simulated_job_end(theirs, END_EXITED, 3, 80);
    AWAIT(id, JOB_FAILED);
    ck_assert_int_eq(number(id, "ExitCode"), 3);
    ck_assert_int_eq(number(id, "NumJobStarts"), 1);
    ck_assert_int_eq(number(id, "SuggestedMemory"), 6000);
    ck_assert(!slot_exists(sim->sched, "node_1"));
    ck_assert_int_eq(g_hash_table_size(sim->started), 0);
    assert_cleared_away();
}

START_TEST(the_local_universe_runs_here_beside_the_pool)
{
    open_pool("");
    submit("RequestMemory=8000");
    running(0);
    JobId id = submit("JobUniverse=12 RequestMemory=4000");
    ASSERT_WHY(id, "running on slot1");
    ck_assert_int_eq(sim_write(sim, job(id), "RequestMemory", "4090"), 0);
    ck_assert_int_eq(((SimRun *)sim->runs->pdata[0])->limits.memory_mib, 4090);
    restart();
    sim_pass(sim, 10);
    ck_assert_int_eq(job_state(job(id)), JOB_COMPLETED);
    rest();
    ck_assert_int_eq(engine_state.jobs->len, 1);
}

START_TEST(like_jobs_go_together_up_to_the_cap)
{
    open_pool("max_jobs = 3;");
    for (guint i = 0; i < 3; i++)
        submit("RequestMemory=10");
    JobId low = submit("RequestMemory=10");
    JobId high = submit("RequestMemory=10 JobPrio=5");
    given(2);
    ck_assert_int_eq(engine_state.submissions, 1);
    ASSERT_WHY(low, "already has 3 jobs");
    ASSERT_WHY(low, "1 more go first");
    simulated_job_end(given(0), END_EXITED, 0, 1);
    ck_assert_int_eq(given(3)->job, high);
    rest();
    ck_assert_int_eq(engine_state.jobs->len, 4);
}

START_TEST(a_batchs_limit_holds_in_the_pool)
{
    open_pool("");
    for (guint i = 0; i < 2; i++)
        submit("RequestMemory=10 JobBatchName=b MaxRunning=2");
    JobId kept = submit("RequestMemory=10 JobBatchName=b");
    JobId other = submit("RequestMemory=10");
    ck_assert_int_eq(given(2)->job, other);
    assert_brief(kept, "not yet: MaxRunning");
    simulated_job_end(given(0), END_EXITED, 0, 1);
    ck_assert_int_eq(given(3)->job, kept);
}
END_TEST

START_TEST(a_memory_kill_holds_until_one_write)
{
    open_pool("");
    JobId id = submit("RequestMemory=50");
    SimulatedJob *theirs = running(0);
    simulated_job_end(theirs, END_MEMORY, -1, 20);
    theirs->status.lingers = true;
    AWAIT(id, JOB_HELD);
    ck_assert_int_eq(number(id, "HoldReasonCode"), 34);
    ASSERT_WHY(id, "it used 51 MiB of memory, more than the 50 MiB it requested");
    ck_assert_int_eq(sim_order(sim, job(id), "release"), -EBUSY);
    UNTIL(!theirs->status.lingers);
    ck_assert_int_eq(sim_write(sim, job(id), "RequestMemory", "400"), 0);
    ck_assert_int_eq(given(1)->memory_mib, 400);
}

START_TEST(a_guess_grows_up_to_the_largest_machine)
{
    open_pool("");
    JobId id = submit("");
    gint64 last_mib = 0;
    for (guint run = 0; last_mib < 8000; run++) {
        SimulatedJob *theirs = given(run);
        ck_assert_int_gt(theirs->memory_mib, last_mib);
        last_mib = theirs->memory_mib;
        simulated_job_end(theirs, END_MEMORY, -1, last_mib);
    }
    ck_assert_int_eq(last_mib, 8000);
    AWAIT(id, JOB_HELD);
    ASSERT_WHY(id, "The pool's largest machine has 8000 MiB");
}

START_TEST(what_is_learned_has_headroom)
{
    open_pool("");
    JobId id = submit("");
    simulated_job_end(given(0), END_EXITED, 0, 100);
    AWAIT(id, JOB_COMPLETED);
    submit("");
    ck_assert_int_ge(given(1)->memory_mib, 157);
    ck_assert_int_lt(given(1)->memory_mib, 250);
}

START_TEST(the_engines_holds_are_lifted_from_either_side)
{
    open_pool("");
    JobId id = submit("");
    SimulatedJob *theirs = running(0);
    theirs->status.state = ENGINE_HELD;
    theirs->status.reason = "by an operator";
    AWAIT(id, JOB_HELD);
    ASSERT_WHY(id, "Sim holds it: by an operator");
    theirs->status.state = ENGINE_WAITING;
    AWAIT(id, JOB_IDLE);

    for (guint restarts = 0; restarts < 2; restarts++) {
        theirs->status.state = ENGINE_HELD;
        AWAIT(id, JOB_HELD);
        ck_assert_int_eq(sim_order(sim, job(id), "release"), 0);
        if (restarts)
            restart();
        UNTIL(theirs->status.state == ENGINE_WAITING);
        rest();
        AWAIT(id, JOB_IDLE);
    }
    ck_assert_int_eq(engine_state.jobs->len, 1);
}

START_TEST(the_engine_evicts_forgets_and_removes)
{
    open_pool("");
    JobId id = submit("");
    running(0)->status.state = ENGINE_WAITING;
    AWAIT(id, JOB_IDLE);
    ASSERT_WHY(id, "Sim took it off its machine");
    running(0)->status.state = ENGINE_UNKNOWN;
    SimulatedJob *again = given(1);
    ASSERT_WHY(id, "Sim has forgotten it");
    again->status.state = ENGINE_REMOVED;
    again->status.reason = "an operator cancelled it";
    AWAIT(id, JOB_REMOVED);
    ASSERT_WHY(id, "an operator cancelled it");
    assert_cleared_away();
}

START_TEST(an_edit_submits_a_waiting_job_afresh)
{
    open_pool("");
    JobId id = submit("RequestMemory=100");
    SimulatedJob *first = given(0);
    ck_assert_int_eq(sim_write(sim, job(id), "+Note", "1"), 0);
    rest();
    ck_assert_int_eq(first->status.state, ENGINE_WAITING);

    ck_assert_int_eq(sim_write(sim, job(id), "RequestMemory", "120"), 0);
    assert_brief(id, "not yet: stopping");
    SimulatedJob *second = given(1);
    ck_assert_int_eq(first->status.state, ENGINE_REMOVED);
    ck_assert_int_eq(second->memory_mib, 120);

    ck_assert_int_eq(sim_write(sim, job(id), "Arguments", "other"), 0);
    ck_assert(g_str_has_suffix(given(2)->command, "other"));
    ck_assert_int_eq(second->status.state, ENGINE_REMOVED);
    ck_assert_int_eq(number(id, "NumJobStarts"), 0);
}

START_TEST(an_edit_that_crosses_with_the_start_counts_next_time)
{
    open_pool("");
    JobId id = submit("RequestMemory=100");
    SimulatedJob *theirs = given(0);
    theirs->starts_when_withdrawn = true;
    ck_assert_int_eq(sim_write(sim, job(id), "RequestMemory", "500"), 0);
    AWAIT(id, JOB_RUNNING);
    ASSERT_WHY(id, "It started before an edit reached Sim");
    simulated_job_end(theirs, END_MEMORY, -1, 150);
    ck_assert_int_eq(given(1)->memory_mib, 500);
    ck_assert_int_eq(number(id, "NumHolds"), 0);
}

START_TEST(a_stop_that_comes_too_late_runs_nothing_again)
{
    open_pool("");
    JobId id = submit("");
    SimulatedJob *theirs = _i % 2 ? running(0) : given(0);
    simulated_job_start(theirs);
    simulated_job_end(theirs, END_EXITED, 3, 1);
    ck_assert_int_eq(sim_order(sim, job(id), _i == 3 ? "evict" : "hold"), 0);
    if (_i == 2)
        ck_assert_int_eq(sim_order(sim, job(id), "release"), 0);
    AWAIT(id, JOB_FAILED);
    ck_assert_int_eq(number(id, "ExitCode"), 3);
    ck_assert_int_eq(number(id, "NumJobStarts"), 1);
    assert_cleared_away();
    ck_assert_uint_eq(engine_state.jobs->len, 1);
}

START_TEST(the_result_of_an_outdated_run_does_not_count)
{
    open_pool("");
    JobId id = submit("");
    SimulatedJob *theirs = running(0);
    simulated_job_end(theirs, END_EXITED, 3, 1);
    ck_assert_int_eq(sim_order(sim, job(id), "hold"), 0);
    ck_assert_int_eq(sim_order(sim, job(id), "rerun"), 0);
    given(1);
    ck_assert_int_eq(job_state(job(id)), JOB_IDLE);
}

START_TEST(stopping_verbs_cancel)
{
    static const struct {
        const char *verb;
        JobState state;
    } verbs[] = {{"hold", JOB_HELD}, {"remove", JOB_REMOVED}, {"evict", JOB_IDLE}};

    open_pool("");
    JobId id = submit("");
    SimulatedJob *theirs = _i % 2 ? given(0) : running(0);
    ck_assert_int_eq(sim_order(sim, job(id), verbs[_i / 2].verb), 0);
    UNTIL(theirs->status.state == ENGINE_REMOVED && !job_has_processes(job(id)));
    ck_assert_int_eq(job_state(job(id)), verbs[_i / 2].state);
    if (verbs[_i / 2].state == JOB_IDLE)
        given(1);
    else
        assert_cleared_away();
}

START_TEST(what_the_engine_cannot_do_is_refused)
{
    simulated_engine.can_signal = simulated_engine.can_suspend = _i;
    open_pool("");
    JobId id = submit("RequestMemory=100");
    SimulatedJob *theirs = running(0);
    ck_assert_int_eq(sim_write(sim, job(id), "RequestMemory", "200"), -EBUSY);
    ck_assert_int_eq(sim_write(sim, job(id), "RequestMemory", "100"), 0);
    ck_assert_int_eq(sim_order(sim, job(id), "signal USR1"), _i ? 0 : -EBUSY);
    ck_assert_int_eq(sim_order(sim, job(id), "suspend"), _i ? 0 : -EBUSY);
    if (!_i)
        return;
    UNTIL(theirs->signal == SIGUSR1 && theirs->is_suspended);
    ck_assert_int_eq(sim_order(sim, job(id), "continue"), 0);
    UNTIL(!theirs->is_suspended);
}

START_TEST(a_refusal_holds_only_its_job_until_it_is_edited)
{
    simulated_engine.mixes_batches = _i;
    open_pool("");
    JobId unknown = submit("+Unknown=true"), refused = submit("+Refused=true"), fine = submit("");
    ck_assert_int_eq(given(0)->job, fine);
    AWAIT(refused, JOB_HELD);
    ASSERT_WHY(unknown, "+Unknown means nothing to it");
    ASSERT_WHY(refused, "Sim refused it: no such account");
    ASSERT_WHY(refused, "A change to what it asks of Sim releases it");
    ck_assert_int_eq(sim_write(sim, job(refused), "+Refused", "undefined"), 0);
    ck_assert_int_eq(given(1)->job, refused);
    ck_assert_int_eq(job_state(job(unknown)), JOB_HELD);
}

START_TEST(nothing_is_lost_while_the_engine_is_down)
{
    open_pool("");
    JobId runs = submit("RequestMemory=1"), held = submit("RequestMemory=1");
    SimulatedJob *first = running(0), *second = running(1);
    engine_state.is_down = true;
    JobId late = submit("");
    ck_assert_int_eq(sim_order(sim, job(held), "hold"), 0);
    UNTIL(says(runs, "jobfs keeps trying: the controller is down"));
    rest();
    assert_brief(late, "not yet: engine unavailable");
    ck_assert_int_eq(job_state(job(runs)), JOB_RUNNING);

    simulated_job_end(first, END_EXITED, 0, 1);
    engine_state.is_down = false;
    AWAIT(runs, JOB_COMPLETED);
    UNTIL(second->status.state == ENGINE_REMOVED);
    ck_assert_int_eq(given(2)->job, late);
    UNTIL(!says(late, "trouble"));
}

static gboolean ring(gpointer has_rung)
{
    *(bool *)has_rung = true;
    return G_SOURCE_REMOVE;
}

START_TEST(the_engine_is_left_alone_when_there_is_nothing_to_follow)
{
    open_pool("");
    JobId id = submit("");
    simulated_job_end(given(0), END_EXITED, 0, 1);
    AWAIT(id, JOB_COMPLETED);
    assert_cleared_away();
    sim->pool->polled_us = 0;
    pool_refresh_machines(sim->pool);
    UNTIL(!sim->pool->poll);

    guint queries = engine_state.queries;
    gint64 polled_us = sim->pool->polled_us;
    bool has_rung = false;
    g_timeout_add(40 * POLL_INTERVAL_US / 1000, ring, &has_rung);
    UNTIL(has_rung);
    ck_assert_uint_eq(engine_state.queries, queries);
    ck_assert_int_eq(sim->pool->polled_us, polled_us);
}
END_TEST

START_TEST(why_advises_a_job_that_fits_no_machine)
{
    open_pool("");
    JobId id = submit("RequestMemory=9000 RequestCpus=32 Requirements=false");
    ck_assert(job_never_starts(job(id)));
    assert_brief(id, "never: RequestCpus");
    ASSERT_WHY(id, "RequestCpus is 32, and the pool's largest machine has 16");
    ASSERT_WHY(id, "echo 16 > /q/jobs/1.0/RequestCpus");
    ASSERT_WHY(id, "echo 8000 > /q/jobs/1.0/RequestMemory");
    ASSERT_WHY(id, "echo true > /q/jobs/1.0/Requirements");
    ck_assert_int_eq(sim_order(sim, job(id), "hold"), 0);
    ASSERT_WHY(id, "Even then it could not start as things stand: RequestCpus is 32");
    ck_assert_int_eq(sim_write(sim, job(id), "RequestCpus", "16"), 0);
    ck_assert_int_eq(sim_write(sim, job(id), "Requirements", "true"), 0);
    ck_assert_int_eq(sim_order(sim, job(id), "release"), 0);
    assert_brief(id, "never: RequestMemory");
    assert_brief(submit("+Partition=long"), "never: no such machine");

    engine_state.memory_mib = 9000;
    sim->pool->polled_us = 0;
    pool_refresh_machines(sim->pool);
    SimulatedJob *theirs = given(0);
    ck_assert(!job_never_starts(job(id)));
    theirs->status.is_hopeless = true;
    theirs->status.reason = "it is too long (PartitionTimeLimit)";
    UNTIL(job_never_starts(job(id)));
    assert_brief(id, "never: in Sim (PartitionTimeLimit)");
}

START_TEST(a_time_limit_is_judged_by_what_happened_while_unmounted)
{
    static const gint64 ran_s[] = {50, 150, 0};

    open_pool("");
    JobId id = submit("AllowedExecuteDuration=100");
    SimulatedJob *theirs = running(0);
    if (ran_s[_i])
        simulated_job_end(theirs, END_EXITED, 0, 1);
    theirs->status.outcome.ended_us = sim->now_us + ran_s[_i] * G_USEC_PER_SEC;
    sim->now_us += 200 * G_USEC_PER_SEC;
    restart();
    UNTIL(!job_has_processes(job(id)));
    ck_assert_int_eq(job_state(job(id)), _i == 0 ? JOB_COMPLETED : JOB_HELD);
    ck_assert_int_eq(number(id, "HoldReasonCode"), _i == 0 ? 0 : 47);
}

START_TEST(what_is_put_off_holds_up_no_other_job)
{
    open_pool("");
    engine_state.closed_error = EDQUOT;
    JobId closed = submit("+Closed=true"), other = submit("");
    ck_assert_int_eq(given(0)->job, other);
    UNTIL(engine_state.submissions > 8);
    assert_brief(closed, "not yet: not taken by Sim");
    ASSERT_WHY(closed, "jobfs keeps trying: it is closed");
    engine_state.closed_error = 0;
    ck_assert_int_eq(given(1)->job, closed);
    ck_assert_int_eq(number(closed, "NumHolds"), 0);
}

START_TEST(a_refusal_that_may_pass_holds_after_five_tries)
{
    open_pool("");
    engine_state.closed_error = EBUSY;
    JobId id = submit("+Closed=true");
    AWAIT(id, JOB_HELD);
    ck_assert_uint_eq(engine_state.submissions, 5);
    ASSERT_WHY(id, "Sim refused it: it is closed");
}

START_TEST(a_job_that_is_put_off_can_be_removed)
{
    open_pool("");
    engine_state.closed_error = EDQUOT;
    JobId id = submit("+Closed=true");
    UNTIL(says(id, "it is closed"));
    ck_assert_int_eq(sim_order(sim, job(id), "remove"), 0);
    UNTIL(!job_has_processes(job(id)));
    engine_state.closed_error = 0;
    JobId next = submit("+Closed=true");
    ck_assert_int_eq(given(0)->job, next);
}

START_TEST(the_largest_batch_is_remembered)
{
    open_pool("");
    engine_state.largest_batch = 3;
    for (guint i = 0; i < 12; i++)
        submit("RequestMemory=10");
    given(11);
    ck_assert_uint_eq(engine_state.submissions, 1 + 12 / 3);
}

START_TEST(the_spool_tells_only_of_starts_and_plain_ends)
{
    open_pool("");
    JobId plain = submit("RequestMemory=10"), killed = submit("RequestMemory=10");
    SimulatedJob *first = given(0), *second = given(1);
    engine_state.is_down = engine_state.has_spool = true;
    running(0);
    running(1);
    simulated_job_end(first, END_EXITED, 0, 1);
    simulated_job_end(second, END_MEMORY, -1, 20);
    AWAIT(plain, JOB_COMPLETED);
    guint readings = engine_state.spool_readings;
    UNTIL(engine_state.spool_readings > readings + 2);
    ck_assert_int_eq(job_state(job(killed)), JOB_RUNNING);
    engine_state.is_down = false;
    AWAIT(killed, JOB_HELD);
    ck_assert_uint_eq(engine_state.jobs->len, 2);
}

START_TEST(this_machines_shortage_is_not_the_pools)
{
    open_pool("");
    sim->facts.enforcement = ENFORCE_NONE;
    JobId id = submit("RequestMemory=100");
    Usage *usage = &running(0)->status.outcome.usage;
    usage->memory_kib = usage->peak_memory_kib = 7000 * 1024;
    UNTIL(number(id, "MemoryUsage") == 7000);
    ck_assert_int_eq(job_state(job(id)), JOB_RUNNING);
}

START_TEST(a_run_that_the_engine_cuts_short_is_counted)
{
    open_pool("");
    JobId id = submit("");
    SimulatedJob *theirs = running(0);
    sim_pass(sim, 100);
    theirs->status.state = ENGINE_WAITING;
    AWAIT(id, JOB_IDLE);
    sim_pass(sim, 1000);
    running(0);
    sim_pass(sim, 10);
    simulated_job_end(theirs, END_EXITED, 0, 1);
    AWAIT(id, JOB_COMPLETED);
    ck_assert_int_eq(number(id, "RemoteWallClockTime"), 110);
}

static void rest_listing(void)
{
    guint listings = engine_state.listings;

    UNTIL(engine_state.listings > listings + 4);
}

static Job *namesake(const SimulatedJob *theirs)
{
    g_autofree char *name = g_strconcat("sim-", theirs->id, NULL);

    return queue_find_named(sim->sched, geteuid(), name);
}

static JobId adopted(const SimulatedJob *theirs, JobState state)
{
    UNTIL(namesake(theirs) && job_state(namesake(theirs)) == state);
    return job_id(namesake(theirs));
}

static SimulatedJob *foreign_running(void)
{
    SimulatedJob *theirs = simulated_foreign_job(100);

    simulated_job_start(theirs);
    adopted(theirs, JOB_RUNNING);
    return theirs;
}

static void reload(const char *config)
{
    ck_assert_int_eq(sim_reload(sim, config), 0);
    sim->pool->interval_us = POLL_INTERVAL_US;
}

#define POOL_WITH(settings) "pool = { engine = \"slurm\"; " settings " };"

START_TEST(an_adopted_job_is_under_no_limit_and_uses_none_up)
{
    open_pool("");
    reload(POOL_WITH("adopt = true; max_jobs = 1;") "per_user = { running_jobs = 1; memory = 50;"
                                                    " default_run_time = 5; max_run_time = 5; };");
    SimulatedJob *theirs = foreign_running();
    adopted(simulated_foreign_job(100), JOB_IDLE);
    submit("RequestMemory=10");
    given(0);
    ck_assert_int_eq(sim_queue_order(sim, "drain"), 0);
    sim_pass(sim, 100);
    restart();
    rest_listing();
    JobId id = adopted(theirs, JOB_RUNNING);
    simulated_job_end(theirs, END_EXITED, 0, 1);
    AWAIT(id, JOB_COMPLETED);
    ck_assert_str_eq(engine_state.orders->str, "");
}

START_TEST(an_adopted_job_is_never_started_again)
{
    open_pool("adopt = true;");
    SimulatedJob *theirs = foreign_running();
    JobId id = adopted(theirs, JOB_RUNNING);
    simulated_job_end(theirs, _i == 0 ? END_LOST : END_EXITED, 3, 1);
    theirs->has_left = _i > 0;
    engine_state.most_recalled = _i == 1;
    restart();
    UNTIL(!job_has_processes(job(id)));
    ck_assert_int_eq(job_state(job(id)), _i == 2 ? JOB_REMOVED : JOB_FAILED);
    ck_assert_int_eq(sim_order(sim, job(id), "rerun"), -EBUSY);
    restart();
    rest_listing();
    ck_assert_uint_eq(queue_last_cluster(sim->sched), 1);
    ck_assert_uint_eq(engine_state.submissions + g_hash_table_size(sim->started), 0);
}

START_TEST(an_adopted_job_is_not_at_rest_before_the_engine_has_the_order)
{
    bool removes = _i % 2;

    open_pool("adopt = true;");
    SimulatedJob *theirs = _i / 2 ? foreign_running() : simulated_foreign_job(100);
    JobId id = adopted(theirs, _i / 2 ? JOB_RUNNING : JOB_IDLE);
    ck_assert_int_eq(queue_drop(sim->sched, geteuid(), job(id), NULL), -EBUSY);
    engine_state.is_down = true;
    ck_assert_int_eq(sim_order(sim, job(id), removes ? "remove" : "hold"), 0);
    restart();
    ck_assert(!job_is_at_rest(job(id)));
    engine_state.is_down = false;
    UNTIL(job_is_at_rest(job(id)));
    ck_assert_int_eq(theirs->status.state, removes ? ENGINE_REMOVED : ENGINE_HELD);
    ck_assert_int_eq(sched_begin(sim->sched, NULL), 0);
    ck_assert_int_eq(
        sched_finish(sim->sched, queue_drop(sim->sched, geteuid(), job(id), NULL), NULL),
        removes ? 0 : -EBUSY);
}

START_TEST(a_job_may_come_and_go_between_two_listings)
{
    static const JobState ends[] = {JOB_COMPLETED, JOB_FAILED, JOB_FAILED, JOB_REMOVED};

    open_pool("adopt = true;");
    rest_listing();
    SimulatedJob *theirs = simulated_foreign_job(100);
    simulated_job_end(theirs, _i == 2 ? END_LOST : END_EXITED, _i, 30);
    theirs->status.started_us = G_USEC_PER_SEC;
    theirs->status.outcome.ended_us = 4 * G_USEC_PER_SEC;
    if (_i == 3)
        theirs->status.state = ENGINE_REMOVED;
    JobId id = adopted(theirs, ends[_i]);
    restart();
    rest_listing();
    ASSERT_WHY(id, "In Sim it was job");
    ck_assert_uint_eq(queue_last_cluster(sim->sched), 1);
    if (_i < 2)
        ck_assert_int_eq(number(id, "RemoteWallClockTime"), 3);
}

START_TEST(one_write_revives_an_adopted_job_that_was_never_seen_running)
{
    open_pool("adopt = true;");
    rest_listing();
    SimulatedJob *theirs = simulated_foreign_job(100);
    theirs->status.state = ENGINE_HELD;
    theirs->status.lingers = true;
    theirs->status.outcome.hold_code = HOLD_MEMORY;
    JobId id = adopted(theirs, JOB_HELD);
    ck_assert_int_eq(sim_write(sim, job(id), "RequestMemory", "400"), 0);
    rest_listing();
    ck_assert_str_eq(engine_state.orders->str, "memory release ");
    ck_assert_int_eq(theirs->memory_mib, 400);
    ck_assert_int_eq(job_state(job(id)), JOB_IDLE);
}

START_TEST(a_denied_order_leaves_an_adopted_job_as_it_was)
{
    static const char *const verbs[] = {"hold", "evict", "suspend", "remove"};

    simulated_engine.can_suspend = true;
    open_pool("adopt = true;");
    SimulatedJob *theirs = foreign_running();
    engine_state.denied = verbs[_i];
    ck_assert_int_eq(sim_order(sim, namesake(theirs), verbs[_i]), 0);
    JobId id = adopted(theirs, JOB_RUNNING);
    ASSERT_WHY(id, "not you");
    rest_listing();
    ck_assert_uint_eq(engine_state.orders->len, strlen(verbs[_i]) + 1);
}

START_TEST(a_restart_repeats_no_order_that_would_stop_a_later_run)
{
    open_pool("adopt = true;");
    SimulatedJob *spared = foreign_running(), *removed = foreign_running();
    ck_assert_int_eq(sim_order(sim, namesake(spared), _i ? "hold" : "evict"), 0);
    if (_i)
        ck_assert_int_eq(sim_order(sim, namesake(spared), "release"), 0);
    ck_assert_int_eq(sim_order(sim, namesake(removed), "remove"), 0);
    restart();
    UNTIL(removed->status.state == ENGINE_REMOVED);
    ck_assert_str_eq(engine_state.orders->str, _i ? "release remove " : "remove ");
}

START_TEST(adopting_is_switched_by_a_reload)
{
    open_pool("adopt = true;");
    SimulatedJob *done = foreign_running(), *followed = foreign_running();
    simulated_job_end(done, END_EXITED, 0, 1);
    adopted(done, JOB_COMPLETED);
    reload(POOL_WITH(""));
    restart();
    SimulatedJob *late = simulated_foreign_job(100);
    rest_listing();
    simulated_job_end(followed, END_EXITED, 0, 1);
    adopted(followed, JOB_COMPLETED);
    ck_assert_ptr_null(namesake(late));

    guint listings = engine_state.listings;
    submit("");
    given(0);
    rest();
    ck_assert_uint_eq(engine_state.listings, listings);
    reload(POOL_WITH("adopt = true;"));
    adopted(late, JOB_IDLE);
    ck_assert_uint_eq(queue_last_cluster(sim->sched), 4);
}

START_TEST(more_ends_than_the_history_tells_at_once_are_all_learned)
{
    enum {
        RECALLED = 500,
        MANY = 3 * RECALLED + 10
    };

    open_pool("adopt = true;");
    engine_state.most_recalled = RECALLED;
    for (guint i = 0; i < MANY; i++)
        simulated_foreign_job(100);
    UNTIL(queue_count(sim->sched, JOB_IDLE) == MANY);
    for (guint i = 0; i < MANY; i++) {
        SimulatedJob *theirs = engine_state.foreign->pdata[i];
        simulated_job_end(theirs, END_EXITED, 0, 1);
        theirs->has_left = true;
    }
    UNTIL(queue_count(sim->sched, JOB_IDLE) == 0);
    ck_assert_uint_eq(queue_count(sim->sched, JOB_COMPLETED), MANY);
}

/* A restart comes after `step` half turns, so also between a report and its commit. False if the
 * job's story was over by then. */
static bool restart_at(guint step, int submit_error, bool arrives)
{
    open_pool("");
    engine_state.runs_by_itself = true;
    engine_state.submit_error = submit_error;
    engine_state.fails_after_taking = arrives;
    JobId id = submit("");
    guint taken = 0;
    for (; taken < step && (job_state(job(id)) != JOB_COMPLETED || sim->pool->batches->len);
         taken++)
        taken % 2 ? sim_settle(sim) : hear();
    restart();
    AWAIT(id, JOB_COMPLETED);
    assert_cleared_away();
    ck_assert_msg(engine_state.jobs->len == 1, "a restart at step %u ran it twice", step);
    ck_assert_int_eq(number(id, "NumJobStarts"), 1);
    ck_assert_int_eq(number(id, "NumJobCompletions"), 1);
    return taken == step;
}

START_TEST(a_restart_at_any_step_runs_a_job_once)
{
    guint step = 0;

    for (; restart_at(step, _i ? ETIMEDOUT : 0, _i == 1); step++) {
        ck_assert_uint_lt(step, STEPS_MAX);
        close_pool();
    }
    ck_assert_uint_ge(step, 10);
}

void unit_tests(TCase *tests)
{
    /* No power is cut here, and the syncs would take most of the time. */
    if (access("/dev/shm", W_OK) == 0)
        g_setenv("TMPDIR", "/dev/shm", TRUE);
    tcase_add_checked_fixture(tests, NULL, close_pool);
    tcase_add_test(tests, a_job_waits_runs_and_ends);
    tcase_add_test(tests, the_local_universe_runs_here_beside_the_pool);
    tcase_add_test(tests, like_jobs_go_together_up_to_the_cap);
    tcase_add_test(tests, a_batchs_limit_holds_in_the_pool);
    tcase_add_test(tests, a_memory_kill_holds_until_one_write);
    tcase_add_test(tests, a_guess_grows_up_to_the_largest_machine);
    tcase_add_test(tests, what_is_learned_has_headroom);
    tcase_add_test(tests, the_engines_holds_are_lifted_from_either_side);
    tcase_add_test(tests, the_engine_evicts_forgets_and_removes);
    tcase_add_test(tests, an_edit_submits_a_waiting_job_afresh);
    tcase_add_test(tests, an_edit_that_crosses_with_the_start_counts_next_time);
    tcase_add_loop_test(tests, a_stop_that_comes_too_late_runs_nothing_again, 0, 4);
    tcase_add_test(tests, the_result_of_an_outdated_run_does_not_count);
    tcase_add_loop_test(tests, stopping_verbs_cancel, 0, 5);
    tcase_add_loop_test(tests, what_the_engine_cannot_do_is_refused, 0, 2);
    tcase_add_loop_test(tests, a_refusal_holds_only_its_job_until_it_is_edited, 0, 2);
    tcase_add_test(tests, nothing_is_lost_while_the_engine_is_down);
    tcase_add_test(tests, the_engine_is_left_alone_when_there_is_nothing_to_follow);
    tcase_add_test(tests, why_advises_a_job_that_fits_no_machine);
    tcase_add_loop_test(tests, a_time_limit_is_judged_by_what_happened_while_unmounted, 0, 3);
    tcase_add_test(tests, what_is_put_off_holds_up_no_other_job);
    tcase_add_test(tests, a_refusal_that_may_pass_holds_after_five_tries);
    tcase_add_test(tests, a_job_that_is_put_off_can_be_removed);
    tcase_add_test(tests, the_largest_batch_is_remembered);
    tcase_add_test(tests, the_spool_tells_only_of_starts_and_plain_ends);
    tcase_add_test(tests, this_machines_shortage_is_not_the_pools);
    tcase_add_test(tests, a_run_that_the_engine_cuts_short_is_counted);
    tcase_add_test(tests, an_adopted_job_is_under_no_limit_and_uses_none_up);
    tcase_add_test(tests, one_write_revives_an_adopted_job_that_was_never_seen_running);
    tcase_add_test(tests, adopting_is_switched_by_a_reload);
    tcase_add_test(tests, more_ends_than_the_history_tells_at_once_are_all_learned);
    tcase_add_loop_test(tests, a_job_may_come_and_go_between_two_listings, 0, 4);
    tcase_add_loop_test(tests, an_adopted_job_is_never_started_again, 0, 3);
    tcase_add_loop_test(tests, an_adopted_job_is_not_at_rest_before_the_engine_has_the_order, 0, 4);
    tcase_add_loop_test(tests, a_denied_order_leaves_an_adopted_job_as_it_was, 0, 4);
    tcase_add_loop_test(tests, a_restart_repeats_no_order_that_would_stop_a_later_run, 0, 2);
    tcase_add_loop_test(tests, a_restart_at_any_step_runs_a_job_once, 0, 3);
}
