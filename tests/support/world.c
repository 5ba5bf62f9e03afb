#include "tests/support/world.h"

#include <check.h>

#include "sched/core/edit.h"
#include "sched/match/machine.h"
#include "sched/slot.h"

int world_between(World *world, int low, int high)
{
    return g_rand_int_range(world->random, low, high + 1);
}

bool world_one_in(World *world, int times)
{
    return world_between(world, 1, times) == 1;
}

uid_t world_some_owner(World *world)
{
    return SIM_FIRST_USER + world_between(world, 0, WORLD_OWNERS - 1);
}

static void add(Amounts *sum, Amounts part)
{
    for (int kind = 0; kind < AMOUNTS; kind++)
        sum->of[kind] += part.of[kind];
}

static Amounts machine_size(const World *world)
{
    Amounts total = {0};

    for (guint i = 0; i < world->slot_count; i++)
        add(&total, world->slots[i].size);
    return total;
}

static char *invent_machine(World *world)
{
    int static_in_two = world_between(world, 0, 2);
    GString *text = g_string_new("memory = { learn = false; }; slots = (");

    world->slot_count = world_between(world, 1, WORLD_SLOTS_MAX);
    for (guint i = 0; i < world->slot_count; i++) {
        bool partitionable = world_between(world, 1, 2) > static_in_two;
        int cpus = world_between(world, 1, partitionable ? 8 : 2);
        int mib = 256 * world_between(world, 1, partitionable ? 16 : 6);
        int gpus = world_one_in(world, 2) ? world_between(world, 1, 3) : 0;
        world->slots[i] =
            (WorldSlot){{{cpus, mib, gpus}}, partitionable, world_between(world, 0, 1)};
        g_string_append_printf(text,
                               "%s{ partitionable = %s; cpus = %d; memory = %d; gpus = %d;"
                               " attributes = { Colour = %d; }; }",
                               i ? ", " : "", partitionable ? "true" : "false", cpus, mib, gpus,
                               world->slots[i].colour);
    }

    Amounts total = machine_size(world);
    g_string_append_printf(text, "); machine = { cpus = %d; memory = %d; gpus = %d; };",
                           (int)total.of[CPUS], (int)total.of[MIB_OF_MEMORY], (int)total.of[GPUS]);
    return g_string_free(text, FALSE);
}

World *world_new(guint32 seed, bool is_stored)
{
    World *world = g_new0(World, 1);

    world->random = g_rand_new_with_seed(seed);
    g_autofree char *config = invent_machine(world);
    world->sim = is_stored ? sim_new_stored(config) : sim_new(config);
    return world;
}

void world_free(World *world)
{
    sim_free(world->sim);
    g_rand_free(world->random);
    g_free(world);
}

void world_rebuild(World *world)
{
    g_autofree char *config = invent_machine(world);

    ck_assert_int_eq(sim_reload(world->sim, config), 0);
}

GString *world_some_needs(World *world)
{
    bool is_large = world_one_in(world, 4);
    GString *words = g_string_new(NULL);

    g_string_printf(words, "+Seconds=%d", world_between(world, 1, 60));
    g_string_append_printf(words, " RequestCpus=%d", is_large ? world_between(world, 1, 6) : 1);
    g_string_append_printf(words, " RequestMemory=%d",
                           64 * world_between(world, 1, is_large ? 50 : 6));
    if (world_one_in(world, 6))
        g_string_append_printf(words, " RequestGPUs=%d", world_between(world, 1, 2));
    if (world_one_in(world, 12))
        g_string_append(words, " RequiresWholeMachine=true");
    if (world_one_in(world, 6))
        g_string_append(words, " +Banned=true");
    if (world_one_in(world, 5))
        g_string_append_printf(words, " +Wants=%d Requirements='TARGET.Colour == Wants'",
                               world_between(world, 0, 2));
    return words;
}

static bool fits(Amounts need, Amounts used, Amounts size)
{
    for (int kind = 0; kind < AMOUNTS; kind++)
        if (need.of[kind] > 0 && need.of[kind] + used.of[kind] > size.of[kind])
            return false;
    return true;
}

static Amounts need_of(World *world, const Job *job)
{
    return (Amounts){{sim_number(world->sim, job, "RequestCpus"),
                      sim_number(world->sim, job, "RequestMemory"),
                      sim_number(world->sim, job, "RequestGPUs")}};
}

static const Slot *real_slot(const World *world, guint index)
{
    return world->sim->sched->machine->slots->pdata[index];
}

static bool is_welcome(World *world, const Job *job, guint slot)
{
    return !job_flag(job, "Banned") ||
           expr_is_literal(ad_get(real_slot(world, slot)->edits, "Start"));
}

static bool is_content(const World *world, const Job *job, guint slot)
{
    return !job_expr(job, "Wants") || job_int(job, "Wants") == world->slots[slot].colour;
}

static bool could_run_on(World *world, const Job *job, guint slot)
{
    return is_welcome(world, job, slot) && is_content(world, job, slot) &&
           fits(need_of(world, job), (Amounts){0}, world->slots[slot].size);
}

bool world_could_run(World *world, const Job *job)
{
    bool on_one = false;
    bool is_content_with_one = false;
    bool is_welcome_to_all = true;

    for (guint i = 0; i < world->slot_count; i++) {
        on_one |= could_run_on(world, job, i);
        is_content_with_one |= is_content(world, job, i);
        is_welcome_to_all &= is_welcome(world, job, i);
    }
    if (!job_flag(job, "RequiresWholeMachine"))
        return on_one;
    return is_content_with_one && is_welcome_to_all &&
           fits(need_of(world, job), (Amounts){0}, machine_size(world));
}

static void give_up(World *world, const Job *job, const char *what)
{
    g_autofree char *why = job ? sim_why(world->sim, job) : g_strdup("");

    ck_abort_msg("%s %s\n%s\n%s", job ? job_id_text(job_id(job)).text : "", what,
                 world->sim->config, why);
}

/* A reload may leave more in use than there is, but then nothing more may be handed out. */
static void check_within(World *world, Amounts used, Amounts *before, Amounts size)
{
    for (int kind = 0; kind < AMOUNTS; kind++)
        if (used.of[kind] > MAX(size.of[kind], before->of[kind]))
            give_up(world, NULL, "more is handed out than there is");
    *before = used;
}

static void check_gpus(World *world, const SimRun *run, GHashTable *taken)
{
    g_autofree char **ids = g_strsplit(run->gpus ? run->gpus : "", ",", -1);

    if (g_strv_length(ids) < ad_int(run->ad, "RequestGPUs", 0))
        give_up(world, NULL, "a job has fewer GPUs than it requested");
    for (char **id = ids; *id; id++)
        if (!g_hash_table_add(taken, *id))
            give_up(world, NULL, "two jobs have the same GPU");
}

static bool has_whole_machine(const SimRun *run)
{
    return ad_bool(run->ad, "RequiresWholeMachine", false);
}

static void check_what_is_handed_out(World *world)
{
    g_autoptr(GHashTable) gpus = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    const GPtrArray *runs = world->sim->runs;
    Amounts in_slots[WORLD_SLOTS_MAX] = {0};
    Amounts in_use = {0};

    for (guint i = 0; i < runs->len; i++) {
        const SimRun *run = runs->pdata[i];
        Amounts held = {{ad_int(run->ad, "CpusProvisioned", 0), run->limits.memory_mib,
                         ad_int(run->ad, "GPUsProvisioned", 0)}};
        check_gpus(world, run, gpus);
        add(&in_use, held);
        if (!has_whole_machine(run))
            add(&in_slots[ad_string(run->ad, "RemoteHost")[strlen("slot")] - '1'], held);
        else if (runs->len > 1)
            give_up(world, NULL, "a job shares the machine that it was to have whole");
    }
    check_within(world, in_use, &world->in_use, machine_size(world));
    for (guint i = 0; i < WORLD_SLOTS_MAX; i++)
        check_within(world, in_slots[i], &world->in_slots[i],
                     i < world->slot_count ? world->slots[i].size : (Amounts){0});
}

static bool is_offered(const World *world, guint slot)
{
    return !real_slot(world, slot)->reserved_for && !real_slot(world, slot)->is_draining;
}

static bool could_start_now(World *world, const Job *job)
{
    const GPtrArray *runs = world->sim->runs;
    Amounts need = need_of(world, job);
    bool all_are_offered = true;
    bool one_has_room = false;

    for (guint i = 0; i < world->slot_count; i++) {
        all_are_offered &= is_offered(world, i);
        one_has_room |= is_offered(world, i) && could_run_on(world, job, i) &&
                        (world->slots[i].partitionable || world->in_slots[i].of[CPUS] == 0) &&
                        fits(need, world->in_slots[i], world->slots[i].size);
    }
    if (job_flag(job, "RequiresWholeMachine"))
        return all_are_offered && runs->len == 0 && world_could_run(world, job);
    return one_has_room && fits(need, world->in_use, machine_size(world)) &&
           !(runs->len > 0 && has_whole_machine(runs->pdata[0]));
}

static void check_idle(World *world, const Job *job)
{
    g_autoptr(GString) brief = g_string_new(NULL);
    bool is_in_line = !job_has_processes(job) && !job_expr(job, NOTE_WAITING) &&
                      !job_expr(job, NOTE_RESTART_AFTER) &&
                      job_int(job, NOTE_NOT_BEFORE_US) <= world->sim->now_us;

    if (is_in_line && could_start_now(world, job))
        give_up(world, job, "is idle, though a slot that is not reserved fits it");
    if (!job_flag(job, "RequiresWholeMachine") &&
        job_int(job, "MemoryUsage") > sim_number(world->sim, job, "RequestMemory"))
        give_up(world, job, "is idle with MemoryUsage above its request");

    job_why_short(job, brief);
    if (strcmp(brief->str, "never: After") != 0 &&
        g_str_has_prefix(brief->str, "never") == world_could_run(world, job))
        give_up(world, job, "is told the wrong one of never and not yet");
}

static void check_reservation(World *world, JobId id)
{
    const Job *job = queue_find(world->sim->sched, id);

    if (!job || (job_state(job) == JOB_IDLE ? !world_could_run(world, job)
                                            : !job_expr(job, NOTE_PAUSED_AT)))
        give_up(world, job, "has a reservation that it cannot use");
}

void world_check(World *world)
{
    check_what_is_handed_out(world);
    SIM_EACH_JOB(world->sim, job, JOB_IDLE)
    {
        check_idle(world, job);
    }
    for (guint i = 0; i < world->slot_count; i++)
        if (real_slot(world, i)->reserved_for)
            check_reservation(world, real_slot(world, i)->reserved_for);
}
