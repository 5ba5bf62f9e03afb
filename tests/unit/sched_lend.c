/* Lending what is requested and not used. */
#include "sched/slot.h"
#include "tests/support/simulation.h"
#include "tests/support/unit.h"

#define CONFIG(memory) "machine = { cpus = 8; memory = 2048; }; memory = { " memory " };"
#define ALL CONFIG("lend = \"all\";")
#define MODEST "RequestMemory=1024 +FirstMiB=104 +Seconds=100"
/* It passes 104 MiB after 25 s, and has all that it requested after 75. */
#define RISING MODEST " +PeakMiB=1024"

static Simulation *with_parking(const char *config)
{
    Simulation *sim = sim_new_stored(config);

    sim_set_parking(sim, 100000);
    return sim;
}

static Job *submit_many(Simulation *sim, guint count, const char *words)
{
    Job *last = NULL;

    while (count--)
        last = sim_submit(sim, SIM_FIRST_USER, "%s", words);
    return last;
}

static void assert_why(Simulation *sim, const Job *job, const char *words)
{
    g_autofree char *why = sim_why(sim, job);

    ck_assert_msg(strstr(why, words), "no \"%s\" in: %s", words, why);
}

static const struct {
    const char *config;
    gint64 parking_mib;
    guint running;
    const char *advice;
} settings[] = {
    {ALL, 100000, 8, NULL},
    {CONFIG("on_exceeded = \"grow\";"), 100000, 8, NULL},
    {CONFIG("lend = \"all\"; lend_limit = \"8G\";"), 0, 8, NULL},
    {CONFIG(""), 100000, 2, "To lend them, set memory.lend = \"all\"."},
    {CONFIG("on_exceeded = \"grow\"; lend = \"none\";"), 100000, 2, "lend = \"growing\"."},
    {ALL, 0, 2, "To lend them, turn on parking"},
    {ALL, 1024, 3, "make room for parked jobs"},
    {CONFIG("lend = \"all\"; lend_limit = \"2G\";"), 100000, 4, "raise memory.lend_limit"},
};

START_TEST(the_settings_decide_how_many_run_and_why_tells_how_to_get_more)
{
    g_autoptr(Simulation) sim = sim_new(settings[_i].config);

    sim_set_parking(sim, settings[_i].parking_mib);

    const Job *last = submit_many(sim, 8, MODEST);
    sim_pass(sim, 20);

    g_autofree char *advice = queue_lending_advice(sim->sched);
    ck_assert_uint_eq(queue_count(sim->sched, JOB_RUNNING), settings[_i].running);
    ck_assert(!advice == !settings[_i].advice);
    if (advice)
        assert_why(sim, last, settings[_i].advice);
}

START_TEST(nothing_is_lent_unless_a_job_needs_it)
{
    g_autoptr(Simulation) sim = with_parking(ALL);

    submit_many(sim, 2, MODEST);
    sim_pass(sim, 10);

    const SimRun *run = sim->runs->pdata[0];
    ck_assert_int_eq(run->limits.pause_mib, 0);
    sim_submit(sim, SIM_FIRST_USER, "RequestMemory=1500 +Seconds=1");
    ck_assert_int_gt(run->limits.pause_mib, 104);
    sim_pass(sim, 2);
    ck_assert_int_eq(run->limits.pause_mib, 0);
}

START_TEST(a_lender_gets_its_request_by_parking_a_borrower)
{
    g_autoptr(Simulation) sim = with_parking(ALL);
    const Job *lender = submit_many(sim, 1, RISING);
    const Job *borrower = submit_many(sim, 1, "RequestMemory=1500 +FirstMiB=1500 +Seconds=200");

    sim_pass(sim, 10);
    ck_assert_int_eq(job_state(borrower), JOB_RUNNING);
    assert_why(sim, lender, "It lends");

    JobId ids[] = {job_id(lender), job_id(borrower)};
    sim_restart(sim);
    lender = queue_find(sim->sched, ids[0]);
    borrower = queue_find(sim->sched, ids[1]);
    sim_pass(sim, 41);
    assert_why(sim, lender, "the rest of its request is lent");
    sim_pass(sim, 53);
    ck_assert_int_eq(job_state(lender), JOB_COMPLETED);
    sim_pass(sim, 200);
    ck_assert_int_eq(job_state(borrower), JOB_COMPLETED);
    ck_assert_uint_eq(sim->totals.parkings, 1);
    ck_assert_int_eq(sim->totals.lost_us, 0);
}

START_TEST(a_lender_is_still_held_past_its_request)
{
    g_autoptr(Simulation) sim = with_parking(ALL);
    const Job *lender = submit_many(sim, 1, MODEST " +PeakMiB=1100");

    submit_many(sim, 6, MODEST);
    sim_pass(sim, 100);
    ck_assert_int_eq(job_state(lender), JOB_HELD);
}

START_TEST(like_jobs_lend_from_their_start_also_after_a_restart)
{
    g_autoptr(Simulation) sim = with_parking(ALL);

    submit_many(sim, 1, MODEST);
    sim_pass(sim, 101);
    sim_restart(sim);
    submit_many(sim, 8, MODEST);
    ck_assert_uint_eq(queue_count(sim->sched, JOB_RUNNING), 8);
}

START_TEST(a_large_job_is_not_starved_by_borrowers)
{
    g_autoptr(Simulation) sim = with_parking(ALL);

    submit_many(sim, 4, MODEST);
    sim_pass(sim, 10);

    const Job *large = submit_many(sim, 1, "Kind=large RequestMemory=2048 +FirstMiB=2048");
    for (guint i = 0; i < 12; i++) {
        submit_many(sim, 1, MODEST);
        sim_pass(sim, 10);
    }
    ck_assert_int_eq(job_state(large), JOB_COMPLETED);
}

static void submit_at_random(Simulation *sim, GRand *random)
{
    g_autoptr(GArray) curve = g_array_new(FALSE, FALSE, sizeof(SimStep));
    gint32 request = g_rand_int_range(random, 40, 1500);
    bool grows = g_rand_boolean(random);
    SimStep step = {0};
    Job *job;

    for (gint32 steps = g_rand_int_range(random, 1, 7); steps > 0; steps--) {
        step.until_us += g_rand_int_range(random, 1, 30 * G_USEC_PER_SEC);
        step.mib = g_rand_int_range(random, 1, request + 1 + grows * request / 3);
        step.mib = g_rand_boolean(random) ? step.mib : step.mib / 8 + 1;
        g_array_append_val(curve, step);
    }

    g_autofree char *words = g_strdup_printf("Kind=k%d RequestMemory=%d OnMemoryExceeded=%s",
                                             request % 3, request, grows ? "grow" : "hold");
    ck_assert_int_eq(sched_begin(sim->sched, NULL), 0);
    ck_assert_int_eq(sim_add(sim, SIM_FIRST_USER + (uid_t)request % 2, words, &job), 0);
    sim_set_curve(sim, job, curve);
    ck_assert_int_eq(sched_finish(sim->sched, 0, NULL), 0);
}

static void disturb(Simulation *sim, GRand *random)
{
    gint32 dice = g_rand_int_range(random, 0, 400);
    Job *job = queue_next(sim->sched, JOB_ID_NONE, JOB_RUNNING, ANY_OWNER);

    if (dice == 0)
        sim_restart(sim);
    else if (dice == 1)
        sim_reload(sim, g_rand_boolean(random) ? ALL : CONFIG("lend = \"none\";"));
    else if (dice < 6 && job)
        sim_write(sim, job, "RequestMemory", "2000");
}

/* What the keepers would let their jobs take if no daemon ever answered. */
static gint64 unattended_mib(const Simulation *sim)
{
    gint64 mib = 0;

    for (guint i = 0; i < sim->runs->len; i++) {
        const SimRun *run = sim->runs->pdata[i];
        if (!run->has_ended && !(run->is_parked && run->wants_parking))
            mib += run->limits.pause_mib ?: run->limits.memory_mib;
    }
    return mib;
}

START_TEST(every_job_ends_in_one_run_and_the_machine_never_overflows)
{
    g_autoptr(Simulation) sim = with_parking(ALL);
    g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);

    sim->parks_in_turn = _i % 2;
    for (guint i = 0; i < 20; i++)
        submit_at_random(sim, random);
    for (guint i = 0; i < 100000 && sim->totals.exits < 20 && sim_advance(sim, SCHED_NEVER); i++) {
        disturb(sim, random);
        ck_assert_int_le(unattended_mib(sim), 2048);
        ck_assert_int_le(sim_resident_mib(sim), 2048);
    }
    ck_assert_uint_eq(sim->totals.exits, 20);
    ck_assert_uint_eq(g_hash_table_size(sim->started), 20);
}

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_settings_decide_how_many_run_and_why_tells_how_to_get_more, 0,
                        G_N_ELEMENTS(settings));
    tcase_add_test(tests, nothing_is_lent_unless_a_job_needs_it);
    tcase_add_test(tests, a_lender_gets_its_request_by_parking_a_borrower);
    tcase_add_test(tests, a_lender_is_still_held_past_its_request);
    tcase_add_test(tests, like_jobs_lend_from_their_start_also_after_a_restart);
    tcase_add_test(tests, a_large_job_is_not_starved_by_borrowers);
    tcase_add_loop_test(tests, every_job_ends_in_one_run_and_the_machine_never_overflows, 0,
                        getenv("SEEDS") ? (int)strtol(getenv("SEEDS"), NULL, 10) : 8);
}
