#include "sched/match/claim.h"

#include "conf/backport.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/index.h"
#include "sched/core/placement.h"
#include "sched/core/runtime.h"
#include "sched/core/user_config.h"
#include "sched/match/host.h"
#include "sched/match/match.h"
#include "sched/match/nested.h"
#include "sched/match/share.h"
#include "sched/match/user_limits.h"
#include "sched/slot.h"

/* As many as there can be processes, so only a damaged store has a higher number. */
#define DYNAMIC_SLOTS_MAX (1 << 22)

static int compare_jobs(gconstpointer a, gconstpointer b)
{
    return job_id_compare(&(*(Job *const *)a)->id, &(*(Job *const *)b)->id);
}

static void add_to_array(gpointer name G_GNUC_UNUSED, gpointer job, gpointer jobs)
{
    g_ptr_array_add(jobs, job);
}

GPtrArray *claim_holders(const Sched *sched)
{
    GPtrArray *jobs = g_ptr_array_new();

    g_hash_table_foreach(sched->machine->claims, add_to_array, jobs);
    g_ptr_array_sort(jobs, compare_jobs);
    return jobs;
}

GPtrArray *slot_holders(Sched *sched)
{
    GPtrArray *jobs = claim_holders(sched);

    /* One that is parked, or waits in a pool, has a claim and no slot. */
    for (guint i = jobs->len; i-- > 0;)
        if (!job_slot(jobs->pdata[i]))
            g_ptr_array_remove_index_fast(jobs, i);
    return jobs;
}

GPtrArray *claim_neighbours(const Job *job)
{
    GPtrArray *jobs =
        job->claim->slot ? g_ptr_array_copy(job->claim->slot->jobs, NULL, NULL) : g_ptr_array_new();

    g_ptr_array_remove_fast(jobs, (gpointer)job);
    return jobs;
}

gint64 claim_capacity_mib(const Job *job)
{
    const Claim *claim = job->claim;
    gint64 most = MAX(job_limit_mib(job), owner_config(job->owner)->memory_mib);

    if (claim->is_parked)
        return CLAMP(placement_of(job)->largest_slot_mib(job), job_limit_mib(job), most);
    if (placement_of(job)->is_remote)
        return CLAMP(placement_of(job)->room_mib(job), job_limit_mib(job), most);
    if (!claim->slot || claim->is_whole)
        return job_limit_mib(job);
    return MIN(claim->slot->total.of[RESOURCE_MEMORY], most);
}

gint64 claim_slot_spare_mib(const Job *job)
{
    const Machine *machine = job_sched(job)->machine;
    const Slot *slot = job->claim->slot;

    if (!slot || job->claim->is_whole)
        return 0;
    return MIN(slot->total.of[RESOURCE_MEMORY] - slot->used.of[RESOURCE_MEMORY],
               machine->total.of[RESOURCE_MEMORY] - machine->used.of[RESOURCE_MEMORY]);
}

gint64 claim_spare_mib(const Job *job)
{
    return MAX(0, MIN(claim_slot_spare_mib(job),
                      host_spare_mib(job_sched(job), job->claim->held.of[RESOURCE_MEMORY])));
}

static gint64 room_on_machine_mib(const Job *job)
{
    if (job->claim->is_parked || placement_of(job)->is_remote)
        return claim_capacity_mib(job);
    return MAX(job_limit_mib(job), job->claim->held.of[RESOURCE_MEMORY] + claim_spare_mib(job));
}

gint64 claim_room_mib(const Job *job)
{
    return MIN(room_on_machine_mib(job), user_limits_room_mib(job));
}

static char *free_dynamic_name(const Slot *slot)
{
    const GByteArray *numbers = slot->numbers;
    const guint8 *gap = numbers->len ? memchr(numbers->data, false, numbers->len) : NULL;

    return g_strdup_printf("%s_%u", slot->name,
                           (gap ? (guint)(gap - numbers->data) : numbers->len) + 1);
}

static void mark_number(const Claim *claim, guint8 is_taken)
{
    const char *suffix = strchr(claim->name, '_');
    guint64 number;

    if (!claim->slot || !suffix ||
        !g_ascii_string_to_unsigned(suffix + 1, 10, 1, DYNAMIC_SLOTS_MAX, &number, NULL))
        return;
    while (claim->slot->numbers->len < number)
        g_byte_array_append(claim->slot->numbers, &(guint8){false}, 1);
    claim->slot->numbers->data[number - 1] = is_taken;
}

static GHashTable *ids_in_use(const Sched *sched, const ResourceKind *kind)
{
    GHashTable *taken = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) jobs = claim_holders(sched);

    for (guint i = 0; i < jobs->len; i++) {
        const char *assigned = ad_string(((Job *)jobs->pdata[i])->ad, kind->assigned);
        g_autofree char **ids = g_strsplit(assigned ? assigned : "", ",", -1);
        for (char **id = ids; *id; id++)
            g_hash_table_add(taken, *id);
    }
    return taken;
}

static void assign_ids(Job *job, guint kind_index, gint64 first, gint64 count)
{
    const Machine *machine = job_sched(job)->machine;
    const ResourceKind *kind = &machine->kinds[kind_index];
    g_autoptr(GHashTable) taken = ids_in_use(job_sched(job), kind);
    g_autoptr(GString) assigned = g_string_new(NULL);
    gint64 total = machine->total.of[kind_index];

    /* Past the slot's own ids only when a reload has moved them under a running job. */
    for (gint64 i = 0; i < total && count > 0; i++) {
        const char *id = kind->ids[(first + i) % total];
        if (!g_hash_table_contains(taken, id)) {
            g_string_append_printf(assigned, assigned->len ? ",%s" : "%s", id);
            count--;
        }
    }
    job_set_string(job, kind->assigned, assigned->str);
}

void claim_enter(Job *job, const Slot *slot)
{
    g_autofree char *name =
        slot->partitionable || slot->jobs->len > 0 ? free_dynamic_name(slot) : g_strdup(slot->name);
    g_autofree char *host = g_strconcat(name, "@", ad_string(slot->facts, ATTR_Machine), NULL);

    job_set_string(job, NOTE_SLOT, name);
    job_set_string(job, NOTE_PARENT_SLOT, slot->name);
    job_set_string(job, ATTR_RemoteHost, host);
}

void claim_take(Job *job, Slot *slot, const Resources *need, bool whole)
{
    const Machine *machine = job_sched(job)->machine;

    for (guint kind = 0; kind < machine->kind_count; kind++) {
        /* Disk is a limit on a scratch directory, which only a job that asks for it gets. */
        gint64 amount = whole && kind != RESOURCE_DISK ? machine->total.of[kind] : need->of[kind];
        if (amount > 0)
            job_set_int(job, machine->kinds[kind].provisioned, amount);
        else
            job_unset(job, machine->kinds[kind].provisioned);
        if (kind >= RESOURCE_GPUS && amount > 0)
            assign_ids(job, kind, whole ? 0 : slot->first_id.of[kind], amount);
        else if (kind >= RESOURCE_GPUS)
            job_unset(job, machine->kinds[kind].assigned);
    }
    claim_enter(job, slot);
    if (whole)
        job_set_bool(job, NOTE_WHOLE, true);
}

void claim_resize(Job *job, gint64 memory_mib, const char *event)
{
    g_autofree char *detail = g_strdup_printf(
        "from %" G_GINT64_FORMAT " to %" G_GINT64_FORMAT " MiB", job_limit_mib(job), memory_mib);

    job_set_int(job, ATTR_MemoryProvisioned, memory_mib);
    job_reindex(job);
    events_add(job, event, detail);
}

void claim_give_up(Job *job)
{
    static const char *const notes[] = {NOTE_SLOT,
                                        NOTE_PARENT_SLOT,
                                        NOTE_WHOLE,
                                        NOTE_STOPPING,
                                        NOTE_PAUSED_AT,
                                        NOTE_STARTED_US,
                                        ATTR_CurrentMemoryUsage,
                                        NOTE_PARKING,
                                        NOTE_UNPARKABLE,
                                        NOTE_YIELDING,
                                        NOTE_NESTED,
                                        NOTE_WAITING_US,
                                        NOTE_WAITED_US,
                                        NOTE_CHARGE,
                                        NOTE_UNPARKABLE_US};

    if (job_flag(job, ATTR_Parked)) {
        job_unset(job, ATTR_Parked);
        runtime_note_parked(job, false);
    }
    for (guint i = 0; i < G_N_ELEMENTS(notes); i++)
        job_unset(job, notes[i]);
    job_rename_attribute(job, ATTR_RemoteHost, ATTR_LastRemoteHost);
    job_reindex(job);
}

void claim_free(Claim *claim)
{
    if (claim)
        g_free(claim->name);
    g_free(claim);
}

static void note_slots(Sched *sched, const Claim *claim)
{
    const Machine *machine = sched->machine;

    slot_touch(sched, claim->name);
    if (claim->slot)
        slot_touch(sched, claim->slot->name);
    for (guint i = 0; claim->is_whole && i < machine->slots->len; i++)
        slot_touch(sched, ((Slot *)machine->slots->pdata[i])->name);
}

static void account_in_slot(Slot *slot, const Resources *held, gint64 sign)
{
    GArray *holdings = slot->holdings;
    guint index = 0;

    resources_add(&slot->used, held, sign);
    while (index < holdings->len &&
           memcmp(&g_array_index(holdings, Holding, index).each, held, sizeof *held) != 0)
        index++;
    if (index == holdings->len)
        g_array_append_vals(holdings, &(Holding){.each = *held}, 1);
    if ((g_array_index(holdings, Holding, index).jobs += (guint)sign) == 0)
        g_array_remove_index_fast(holdings, index);
}

static void account(Job *job, gint64 sign)
{
    Sched *sched = job_sched(job);
    const Claim *claim = job->claim;

    note_slots(sched, claim);
    resources_add(&sched->machine->used, &claim->held, sign);
    if (claim->slot)
        account_in_slot(claim->slot, &claim->held, sign);
    sched->machine->outer_count += claim->is_outer ? (guint)sign : 0;
    sched->machine->paused_count += claim->is_paused ? (guint)sign : 0;
    sched->machine->parked_count += claim->is_parked ? (guint)sign : 0;
    sched->matcher->lent_mib += sign * claim->lent_mib;
    share_change(job->owner, (double)sign * claim->share);
    sched->matcher->is_due = true;
}

void claim_detach(Job *job)
{
    Machine *machine = job_sched(job)->machine;
    Claim *claim = job->claim;

    account(job, -1);
    if (claim->slot)
        g_ptr_array_remove_fast(claim->slot->jobs, job);
    if (g_hash_table_lookup(machine->claims, claim->name) == job) {
        g_hash_table_remove(machine->claims, claim->name);
        mark_number(claim, false);
    }
    if (machine->whole == job)
        machine->whole = NULL;
    g_clear_pointer(&job->claim, claim_free);
}

static void attach(Job *job, const Claim *wanted)
{
    Machine *machine = job_sched(job)->machine;

    job->claim = memory_dup(wanted, sizeof *wanted);
    job->claim->name = g_strdup(wanted->name);
    job->claim->share = share_of(machine, &wanted->held);
    account(job, 1);
    if (wanted->slot)
        g_ptr_array_add(wanted->slot->jobs, job);
    g_hash_table_insert(machine->claims, g_strdup(wanted->name), job);
    mark_number(wanted, true);
    if (wanted->is_whole)
        machine->whole = job;
}

static bool claims_equal(const Claim *a, const Claim *b)
{
    return strcmp(a->name, b->name) == 0 && a->is_paused == b->is_paused &&
           a->lent_mib == b->lent_mib && a->is_outer == b->is_outer &&
           a->is_active == b->is_active && a->is_suspended == b->is_suspended &&
           memcmp(&a->held, &b->held, sizeof a->held) == 0;
}

void claim_reindex(Job *job)
{
    const Machine *machine = job_sched(job)->machine;
    Claim wanted = {.name = job->dropped ? NULL : (char *)ad_string(job->ad, NOTE_SLOT)};

    if (wanted.name) {
        wanted.is_parked = job_flag(job, ATTR_Parked);
        if (!wanted.is_parked) {
            wanted.slot = machine_slot(machine, ad_string(job->ad, NOTE_PARENT_SLOT));
            wanted.is_whole = job_flag(job, NOTE_WHOLE);
        }
        wanted.is_paused = job_int(job, NOTE_PAUSED_AT) > 0;
        wanted.lent_mib = job_limit_mib(job) - job_charge_mib(job);
        wanted.is_suspended = job->state == JOB_SUSPENDED;
        wanted.is_active = job->state == JOB_RUNNING || wanted.is_suspended;
        bool is_here = wanted.slot || !ad_string(job->ad, NOTE_POOL_CUSTOM);
        for (guint kind = wanted.is_parked ? RESOURCE_DISK : 0;
             is_here && kind < machine->kind_count; kind++)
            wanted.held.of[kind] = kind == RESOURCE_MEMORY
                                       ? job_charge_mib(job)
                                       : job_int(job, machine->kinds[kind].provisioned);
        wanted.is_outer = wanted.is_active && !wanted.is_paused && job_expr(job, NOTE_NESTED);
        if (wanted.is_outer)
            nested_lend(job, &wanted.held);
    }
    if (job->claim && wanted.name && claims_equal(job->claim, &wanted))
        return;
    if (job->claim)
        claim_detach(job);
    if (wanted.name)
        attach(job, &wanted);
}

void claim_describe_job(const Job *job, Ad *slot_ad)
{
    static const char *const copied[][2] = {
        {ATTR_MemoryUsage, ATTR_MemoryUsage},
        {ATTR_ImageSize, ATTR_ImageSize},
        {ATTR_ResidentSetSize, ATTR_ResidentSetSize},
        {ATTR_DiskUsage, ATTR_DiskUsage},
        {ATTR_JobStart, ATTR_JobCurrentStartDate},
        {ATTR_EnteredCurrentState, ATTR_JobCurrentStartDate},
        {ATTR_RemoteOwner, ATTR_Owner},
        {ATTR_EnteredCurrentActivity, ATTR_EnteredCurrentStatus},
    };

    for (guint i = 0; i < G_N_ELEMENTS(copied); i++)
        if (job_expr(job, copied[i][1]))
            ad_set(slot_ad, copied[i][0], expr_ref(job_expr(job, copied[i][1])));
    ad_set_int(slot_ad, ATTR_RequestMemory, request_memory_mib(job, NULL));
    ad_set_string(slot_ad, ATTR_JobId, job_id_text(job->id).text);
    ad_set_string(slot_ad, ATTR_State, job_is_active(job) ? "Claimed" : "Preempting");
    ad_set_string(slot_ad, ATTR_Activity,
                  !job_is_active(job)           ? "Vacating"
                  : job->state == JOB_SUSPENDED ? "Suspended"
                                                : "Busy");
}

Ad *claim_slot_ad(const Job *job)
{
    const Machine *machine = job_sched(job)->machine;
    const Claim *claim = job->claim;
    const Slot *slot = claim->slot ? claim->slot : machine->slots->pdata[0];
    bool is_dynamic = strcmp(claim->name, slot->name) != 0;
    Ad *ad = ad_new(slot->edits);

    for (guint kind = 0; kind < machine->kind_count; kind++) {
        const ResourceKind *names = &machine->kinds[kind];
        bool as_given = is_dynamic || claim->is_whole;
        ad_set_int(ad, names->name,
                   as_given ? job_int(job, names->provisioned) : slot->total.of[kind]);
        if (ad_string(job->ad, names->assigned))
            ad_set_string(ad, names->assigned, ad_string(job->ad, names->assigned));
    }
    if (is_dynamic) {
        ad_set(ad, ATTR_Name, expr_ref(ad_get(job->ad, ATTR_RemoteHost)));
        ad_set_string(ad, ATTR_SlotType, "Dynamic");
        ad_set_bool(ad, ATTR_PartitionableSlot, false);
        ad_set_bool(ad, ATTR_DynamicSlot, true);
    }
    claim_describe_job(job, ad);
    return ad;
}
