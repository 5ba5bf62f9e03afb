/* Seeded properties of the scheduler under random orders, edits, reloads and restarts.
 * A failure names its seed as the test's iteration. SEEDS=N tries more of them. */
#include <errno.h>

#include "sched/core/edit.h"
#include "sched/match/match.h"
#include "sched/slot.h"
#include "tests/support/unit.h"
#include "tests/support/world.h"

#define ACTIONS 150
#define SOME(world, choices) (choices)[world_between(world, 0, G_N_ELEMENTS(choices) - 1)]

/* Mostly one that has yet to finish. */
static Job *some_job(World *world)
{
    Sched *sched = world->sim->sched;
    JobId after = job_id_make(world_between(world, 0, (int)queue_last_cluster(sched) - 1), 0);
    Job *job = queue_next(sched, after, world_between(world, JOB_IDLE, JOB_HELD), ANY_OWNER);

    return job ? job : queue_next(sched, after, ANY_STATE, ANY_OWNER);
}

static const char *some_slot(World *world)
{
    static const char *const names[WORLD_SLOTS_MAX] = {"slot1", "slot2", "slot3", "slot4"};

    return names[world_between(world, 0, (int)world->slot_count - 1)];
}

static GString *some_words(World *world)
{
    static const char *const actions[] = {"grow", "grow", "grow", "hold", "suspend", "remove"};
    GString *words = world_some_needs(world);

    g_string_append_printf(words, " JobPrio=%d", world_between(world, 0, 2));
    g_string_append_printf(words, " +Class=%d", world_between(world, 0, 2));
    g_string_append_printf(words, " +StopSeconds=%d", world_between(world, 0, 15));
    if (world_one_in(world, 3)) {
        g_string_append_printf(words, " +PeakMiB=%d", world_between(world, 100, 2000));
        g_string_append_printf(words, " OnMemoryExceeded=%s", SOME(world, actions));
    }
    if (world_one_in(world, 8))
        g_string_append_printf(words, " +Status=1 JobMaxRetries=%d", world_between(world, 0, 2));
    if (world_one_in(world, 15))
        g_string_append(words, " AllowedExecuteDuration=20");
    if (queue_last_cluster(world->sim->sched) > 0 && world_one_in(world, 8))
        g_string_append_printf(words, " After=%s", job_id_text(job_id(some_job(world))).text);
    return words;
}

static int add_job(World *world)
{
    g_autoptr(GString) words = some_words(world);
    Job *job;

    ck_assert_int_eq(sim_add(world->sim, world_some_owner(world), words->str, &job), 0);
    return 0;
}

static int order_job(World *world)
{
    static const char *const verbs[] = {"hold",  "release", "release",  "remove",
                                        "evict", "suspend", "continue", "rerun"};
    Job *job = some_job(world);
    const char *verb = SOME(world, verbs);

    return job_order(world->sim->sched, job_owner(job), job, verb, NULL);
}

static int edit_job(World *world)
{
    static const char *const edits[][2] = {
        {"RequestMemory", "100"},
        {"RequestMemory", "700"},
        {"RequestMemory", "2G"},
        {"RequestMemory", "0"},
        {"RequestMemory", "Max(200, MemoryUsage)"},
        {"RequestCpus", "2"},
        {"RequestGPUs", "0"},
        {"RequiresWholeMachine", "true"},
        {"RequiresWholeMachine", "false"},
        {"JobPrio", "5"},
        {"+Class", "3"},
        {"+Banned", "true"},
        {"OnMemoryExceeded", "grow"},
        {"OnMemoryExceeded", "hold"},
        {"MaxMemory", "900"},
        {"After", "undefined"},
    };
    const char *const *edit = SOME(world, edits);
    Job *job = some_job(world);

    return job_attribute_write(world->sim->sched, job_owner(job), job, edit[0], edit[1], NULL);
}

static int order_slot(World *world)
{
    static const char *const verbs[] = {"drain", "resume", "resume", "evict"};
    const char *slot = some_slot(world);

    return slot_order(world->sim->sched, SIM_ADMINISTRATOR, slot, SOME(world, verbs), NULL);
}

static int edit_slot(World *world)
{
    static const char *const edits[][2] = {
        {"Start", WORLD_PICKY_START}, {"Start", "true"}, {"Rank", "TARGET.Class"},
        {"Rank", "-TARGET.Class"},    {"Rank", "0"},     {"Preempt", "TARGET.MemoryUsage > 500"},
        {"Preempt", "false"},
    };
    const char *const *edit = SOME(world, edits);

    return slot_attribute_write(world->sim->sched, SIM_ADMINISTRATOR, some_slot(world), edit[0],
                                edit[1], NULL);
}

static int change_something(World *world)
{
    static int (*const changes[])(World *) = {add_job,   add_job,  add_job,    add_job,  order_job,
                                              order_job, edit_job, order_slot, edit_slot};

    return queue_last_cluster(world->sim->sched) > 0 ? SOME(world, changes)(world) : add_job(world);
}

static void transact(World *world, bool is_refused)
{
    int result = 0;

    ck_assert_int_eq(sched_begin(world->sim->sched, NULL), 0);
    for (int lines = world_between(world, 1, is_refused ? 6 : 2); lines > 0 && result == 0; lines--)
        result = change_something(world);
    sched_finish(world->sim->sched, is_refused ? -EINVAL : result, NULL);
    sim_settle(world->sim);
}

static void refuse_transaction(World *world)
{
    transact(world, true);
}

static void restart(World *world)
{
    sim_restart(world->sim);
}

static void assert_same_picture(const char *before, const char *after, const char *what)
{
    gsize same = 0;

    while (before[same] && before[same] == after[same])
        same++;
    if (before[same] == after[same])
        return;
    while (same > 0 && before[same - 1] != '\n')
        same--;
    ck_abort_msg("%s changed %.12s from\n%.150s\nto\n%.150s", what,
                 g_strrstr_len(before, (gssize)same + 3, "## "), before + same, after + same);
}

/* Advice on lending rests on the latest samples, which are not stored. */
static char *lasting_picture(Simulation *sim)
{
    g_autoptr(GRegex) advice = g_regex_new("^Lending would .*\\n", G_REGEX_MULTILINE, 0, NULL);
    g_autofree char *picture = sim_picture(sim);

    return g_regex_replace_literal(advice, picture, -1, 0, "", 0, NULL);
}

static void assert_changes_nothing(World *world, void (*action)(World *), const char *what)
{
    Simulation *sim = world->sim;
    guint64 events;

    /* Owners' shares drift between passes, so any pass at all may choose differently. */
    do {
        events = queue_last_event(sim->sched);
        sim->sched->matcher->is_due = true;
        sched_tick(sim->sched);
        sim_settle(sim);
    } while (events != queue_last_event(sim->sched));

    g_autofree char *before = lasting_picture(sim);
    action(world);
    g_autofree char *after = lasting_picture(sim);
    assert_same_picture(before, after, what);
}

static void run_until(World *world, gint64 until_us)
{
    while (sim_advance(world->sim, until_us))
        world_check(world);
}

static void act(World *world)
{
    int choice = world_between(world, 1, 100);

    if (choice <= 60)
        transact(world, false);
    else if (choice <= 89)
        run_until(world, world->sim->now_us + world_between(world, 1, 20) * G_USEC_PER_SEC);
    else if (choice <= 94)
        assert_changes_nothing(world, refuse_transaction, "a refused transaction");
    else if (choice <= 98)
        assert_changes_nothing(world, restart, "a restart");
    else
        world_rebuild(world);
    world_check(world);
}

static void lift_obstacles(World *world)
{
    for (guint i = 1; i <= world->slot_count; i++) {
        g_autofree char *slot = g_strdup_printf("slot%u", i);
        ck_assert_int_eq(sim_slot_order(world->sim, slot, "resume"), 0);
    }
    SIM_EACH_JOB(world->sim, job, JOB_SUSPENDED)
    {
        sim_order(world->sim, job, "continue");
    }
}

START_TEST(properties_hold_whatever_users_do)
{
    g_autoptr(World) world = world_new(_i, true);
    Simulation *sim = world->sim;

    for (int i = 0; i < ACTIONS; i++)
        act(world);
    lift_obstacles(world);
    run_until(world, SCHED_NEVER);

    /* Nothing more will happen, so a run that is left would be paused for ever. */
    ck_assert_uint_eq(sim->runs->len, 0);
    SIM_EACH_JOB(sim, job, JOB_IDLE)
    {
        g_autofree char *why = sim_why(sim, job);
        ck_assert_msg(strstr(why, "will never start") || strstr(why, "it comes After"),
                      "job %s never started, and was told: %s", job_id_text(job_id(job)).text, why);
    }
}
END_TEST

void unit_tests(TCase *tests)
{
    const char *seeds = g_getenv("SEEDS");

    tcase_add_loop_test(tests, properties_hold_whatever_users_do, 0,
                        seeds ? (int)g_ascii_strtoll(seeds, NULL, 10) : 25);
}
