/* Whose turn it is: reservations, starvation, fair share and preemption. */
#include "sched/core/edit.h"
#include "sched/match/reserve.h"
#include "tests/support/unit.h"
#include "tests/support/world.h"

#define ANN SIM_FIRST_USER
#define BOB (SIM_FIRST_USER + 1)
#define HOUR_S 3600
#define FOUR_CPUS "machine = { cpus = 4; memory = 4096; };"

static gint64 end_of_running_jobs_us(const Simulation *sim)
{
    gint64 left_us = 0;

    for (guint i = 0; i < sim->runs->len; i++) {
        const SimRun *run = sim->runs->pdata[i];
        left_us = MAX(left_us, run->work_us - run->done_us);
    }
    return sim->now_us + left_us;
}

static guint count_jobs(Simulation *sim, uid_t owner, JobState state)
{
    guint count = 0;

    SIM_EACH_JOB(sim, job, state)
    {
        count += job_owner(job) == owner;
    }
    return count;
}

typedef struct {
    JobId job;
    gint64 deadline_us;
} Promise;

static void check_promise(Simulation *sim, Promise *promise)
{
    if (promise->job && job_state(queue_find(sim->sched, promise->job)) == JOB_IDLE) {
        if (sim->now_us >= promise->deadline_us)
            ck_abort_msg("job %s outwaited the jobs that ran when it got its reservation\n%s",
                         job_id_text(promise->job).text, sim->config);
        return;
    }
    promise->job = JOB_ID_NONE;
    SIM_EACH_JOB(sim, job, JOB_IDLE)
    {
        if (job_int(job, NOTE_RESERVED) == 1)
            *promise = (Promise){job_id(job), end_of_running_jobs_us(sim)};
    }
}

static guint count_waiting(World *world, uid_t owner, JobId last)
{
    guint count = 0;

    SIM_EACH_JOB(world->sim, job, JOB_IDLE)
    {
        count += (owner == ANY_OWNER || job_owner(job) == owner) && job_id(job) <= last &&
                 world_could_run(world, job);
    }
    return count;
}

START_TEST(no_job_starves_among_endless_small_ones)
{
    g_autoptr(World) world = world_new(_i, false);
    Simulation *sim = world->sim;
    Promise promise = {0};
    JobId last = JOB_ID_NONE;
    const int jobs = 30;
    /* The longest job's time for each of them, as if one ran at a time, and for each owner. */
    gint64 deadline_us = sim->now_us + (gint64)jobs * 60 * (WORLD_OWNERS + 1) * G_USEC_PER_SEC;

    for (int i = 0; i < jobs; i++) {
        g_autoptr(GString) words = world_some_needs(world);
        last = job_id(sim_submit(sim, world_some_owner(world), "%s", words->str));
        check_promise(sim, &promise);
    }
    while (count_waiting(world, ANY_OWNER, last) > 0) {
        for (uid_t owner = ANN; owner <= ANN + WORLD_OWNERS; owner++) {
            while (count_waiting(world, owner, G_MAXUINT64) < 2) {
                sim_submit(sim, owner, "RequestMemory=64 +Seconds=%d",
                           world_between(world, 20, 60));
                check_promise(sim, &promise);
            }
        }
        world_check(world);
        ck_assert_msg(sim_advance(sim, deadline_us), "a job starved\n%s", sim->config);
        check_promise(sim, &promise);
    }
}
END_TEST

START_TEST(a_reservation_holds_against_a_lighter_owner_and_a_restart)
{
    g_autoptr(Simulation) sim = sim_new_stored(FOUR_CPUS);

    sim_submit(sim, ANN, "+Seconds=100");
    JobId large = job_id(sim_submit(sim, ANN, "RequestCpus=4"));
    JobId small = job_id(sim_submit(sim, BOB, "+Seconds=1000"));
    sim_restart(sim);
    sim_pass(sim, 100);
    ck_assert_int_eq(job_state(queue_find(sim->sched, large)), JOB_RUNNING);
    ck_assert_int_eq(job_state(queue_find(sim->sched, small)), JOB_IDLE);
}
END_TEST

START_TEST(a_job_that_fits_one_slot_keeps_it_while_its_owner_uses_another)
{
    g_autoptr(Simulation) sim =
        sim_new(FOUR_CPUS "slots = ( { memory = 3000; }, { memory = 1000; } );");

    sim_submit(sim, BOB, "RequestMemory=2000 +Seconds=100");
    Job *large = sim_submit(sim, ANN, "RequestMemory=2000");
    sim_submit(sim, ANN, "+Seconds=1000");
    sim_submit(sim, BOB, "+Seconds=1000");
    sim_pass(sim, 100);
    ck_assert_int_eq(job_state(large), JOB_RUNNING);
}
END_TEST

START_TEST(jobs_backfill_only_what_the_reserved_job_leaves)
{
    g_autoptr(Simulation) sim = sim_new(FOUR_CPUS);

    sim_submit(sim, ANN, "RequestMemory=2000 +Seconds=100");
    Job *large = sim_submit(sim, ANN, "RequestMemory=3000");
    Job *too_much = sim_submit(sim, ANN, "RequestMemory=1500 +Seconds=1000");
    Job *harmless = sim_submit(sim, ANN, "RequestMemory=1000 +Seconds=1000");
    Job *one_more = sim_submit(sim, ANN, "RequestMemory=1000 +Seconds=1000");
    ck_assert_int_eq(job_state(too_much), JOB_IDLE);
    ck_assert_int_eq(job_state(harmless), JOB_RUNNING);
    ck_assert_int_eq(job_state(one_more), JOB_IDLE);
    sim_pass(sim, 100);
    ck_assert_int_eq(job_state(large), JOB_RUNNING);
}
END_TEST

/* Keeps both owners' lines full, and returns Bob's part of the CPU time. */
static double contend(Simulation *sim, const char *anns, const char *bobs, int hours)
{
    gint64 until_us = sim->now_us + (gint64)hours * HOUR_S * G_USEC_PER_SEC;
    double used[2] = {0};

    while (sim->now_us < until_us) {
        gint64 from_us = sim->now_us;
        gint64 cpus[2] = {0};
        while (count_jobs(sim, ANN, JOB_IDLE) < 8)
            sim_submit(sim, ANN, "%s", anns);
        while (count_jobs(sim, BOB, JOB_IDLE) < 8)
            sim_submit(sim, BOB, "%s", bobs);
        SIM_EACH_JOB(sim, job, JOB_RUNNING)
        {
            cpus[job_owner(job) == BOB] += job_int(job, "CpusProvisioned");
        }
        sim_advance(sim, until_us);
        for (int i = 0; i < 2; i++)
            used[i] += (double)(cpus[i] * (sim->now_us - from_us));
    }
    return used[1] / (used[0] + used[1]);
}

START_TEST(owners_share_a_day_evenly_whatever_their_jobs)
{
    static const char *const rivals[][2] = {
        {"+Seconds=600", "+Seconds=600 JobPrio=100"},
        {"+Seconds=3500", "+Seconds=200"},
        {"+Seconds=700 RequestCpus=2", "+Seconds=500"},
        {"+Seconds=700 RequiresWholeMachine=true", "+Seconds=500"},
    };
    g_autoptr(Simulation) sim = sim_new(FOUR_CPUS);

    ck_assert_double_eq_tol(contend(sim, rivals[_i][0], rivals[_i][1], 24), 0.5, 0.15);
}
END_TEST

START_TEST(past_use_counts_over_a_restart_and_fades)
{
    g_autoptr(Simulation) sim =
        sim_new_stored(FOUR_CPUS "policy = { fair_share_half_life = \"2h\"; };");

    sim_submit(sim, ANN, "RequestCpus=4 +Seconds=%d", 8 * HOUR_S + 1);
    sim_pass(sim, 8 * HOUR_S);
    sim_restart(sim);
    ck_assert_double_gt(contend(sim, "+Seconds=700", "+Seconds=500", 1), 0.7);
    contend(sim, "+Seconds=700", "+Seconds=500", 10);
    ck_assert_double_eq_tol(contend(sim, "+Seconds=700", "+Seconds=500", 4), 0.5, 0.1);
}
END_TEST

START_TEST(rank_preempts_as_few_as_it_must_and_the_youngest)
{
    g_autoptr(Simulation) sim = sim_new(FOUR_CPUS "policy = { rank = \"TARGET.Urgent\"; };");
    Job *jobs[4];

    for (int i = 0; i < 4; i++) {
        jobs[i] = sim_submit(sim, ANN, "+Seconds=1000 +StopSeconds=3");
        sim_pass(sim, 1);
    }
    Job *urgent = sim_submit(sim, BOB, "+Urgent=1 RequestCpus=2");
    sim_pass(sim, 3);
    ck_assert_int_eq(job_state(urgent), JOB_RUNNING);
    for (int i = 0; i < 4; i++)
        ck_assert_int_eq(job_state(jobs[i]), i < 2 ? JOB_RUNNING : JOB_IDLE);
}
END_TEST

START_TEST(a_job_that_rank_keeps_preempting_is_at_last_left_alone)
{
    g_autoptr(Simulation) sim =
        sim_new("machine = { cpus = 1; }; policy = { rank = \"TARGET.Urgent\"; };");
    Job *humble = sim_submit(sim, ANN, "+Seconds=100");

    for (int i = 0; i < 10; i++) {
        sim_submit(sim, BOB, "+Urgent=1 +Seconds=1");
        sim_pass(sim, 50);
    }
    ck_assert_int_eq(job_state(humble), JOB_COMPLETED);
    ck_assert_int_eq(job_int(humble, "NumVacates"), 5);
}
END_TEST

void unit_tests(TCase *tests)
{
    const char *seeds = g_getenv("SEEDS");

    tcase_add_loop_test(tests, no_job_starves_among_endless_small_ones, 0,
                        seeds ? (int)g_ascii_strtoll(seeds, NULL, 10) : 25);
    tcase_add_test(tests, a_reservation_holds_against_a_lighter_owner_and_a_restart);
    tcase_add_test(tests, a_job_that_fits_one_slot_keeps_it_while_its_owner_uses_another);
    tcase_add_test(tests, jobs_backfill_only_what_the_reserved_job_leaves);
    tcase_add_loop_test(tests, owners_share_a_day_evenly_whatever_their_jobs, 0, 4);
    tcase_add_test(tests, past_use_counts_over_a_restart_and_fades);
    tcase_add_test(tests, rank_preempts_as_few_as_it_must_and_the_youngest);
    tcase_add_test(tests, a_job_that_rank_keeps_preempting_is_at_last_left_alone);
}
