#include "sched/match/reserve.h"

#include "sched/core/edit.h"
#include "sched/match/claim.h"
#include "sched/match/fit.h"
#include "sched/match/group.h"
#include "sched/match/match.h"
#include "sched/match/user_limits.h"

void reserve_all_of(Slot *slot, const Job *job)
{
    slot->reserved_for = job->id;
    slot->slack = (Resources){0};
}

void reserve_reset(Machine *machine)
{
    for (guint i = 0; i < machine->slots->len; i++) {
        Slot *slot = machine->slots->pdata[i];
        slot->reserved_for = JOB_ID_NONE;
        for (guint j = 0; machine->paused_count > 0 && j < slot->jobs->len; j++) {
            const Job *job = slot->jobs->pdata[j];
            if (job->claim->is_paused && job->state == JOB_RUNNING &&
                !user_limits_stop_growth(job) &&
                !host_lacks_room(job, job_int(job, NOTE_PAUSED_AT)))
                reserve_all_of(slot, job);
        }
    }
}

/* The least that will be free when the job first fits, in whatever order the running jobs end:
 * what is free now, plus what each job that it cannot do without holds, plus, if that is not yet
 * enough, the least that one more job could free. */
static Resources least_free_at_start(const Machine *machine, const Slot *slot,
                                     const Resources *need)
{
    Resources room = slot_room(machine, slot, VIEW_FREE);
    Resources smallest = slot->total;
    guint essential = 0;

    for (guint i = 0; i < slot->holdings->len; i++) {
        const Holding *holding = &g_array_index(slot->holdings, Holding, i);
        const Resources *held = &holding->each;
        Resources without = slot->total;
        resources_add(&without, held, -1);
        if (!resources_fit(need, &without)) {
            resources_add(&room, held, holding->jobs);
            essential += holding->jobs;
            continue;
        }
        for (guint kind = 0; kind < machine->kind_count; kind++)
            smallest.of[kind] = MIN(smallest.of[kind], held->of[kind]);
    }
    if (essential < slot->jobs->len && !resources_fit(need, &room))
        resources_add(&room, &smallest, 1);
    return room;
}

static bool fits_in_place_of_any(const Slot *slot, const Resources *need)
{
    for (guint i = 0; i < slot->holdings->len; i++)
        if (!resources_fit(need, &g_array_index(slot->holdings, Holding, i).each))
            return false;
    return slot->jobs->len > 0;
}

/* After a reload, jobs may hold more than their slots have. Their end then frees less than they
 * hold, so nothing is known to be spare. */
static bool is_overcommitted(const Machine *machine)
{
    Resources in_slots = {0};

    for (guint i = 0; i < machine->slots->len; i++) {
        const Slot *slot = machine->slots->pdata[i];
        if (!resources_fit(&slot->used, &slot->total))
            return true;
        resources_add(&in_slots, &slot->used, 1);
    }
    return !resources_fit(&machine->used, &in_slots);
}

/* A job that moved from slot to slot would have to outwait new jobs on each. */
static bool is_sooner_free(const Job *job, const Slot *slot, const Slot *than)
{
    const Slot *kept =
        machine_slot(job_sched(job)->machine, ad_string(job->ad, NOTE_RESERVED_SLOT));

    if (!than || slot == kept)
        return true;
    return than != kept && slot->jobs->len < than->jobs->len;
}

static Reservation loose_unless_firm_already(const Job *job)
{
    return job_int(job, NOTE_RESERVED) > 0 ? RESERVE_FIRM : RESERVE_LOOSE;
}

Reservation reserve_slot(const Job *job)
{
    const Machine *machine = job_sched(job)->machine;
    Reservation fallback = RESERVE_HOPELESS;
    Slot *chosen = NULL;
    Resources need = {0};
    bool fits_everywhere = true;

    for (guint i = 0; i < machine->slots->len; i++) {
        Slot *slot = machine->slots->pdata[i];
        Resources wanted;
        if (slot->is_draining)
            continue;
        if (fit_judge(job, slot, VIEW_EMPTY, &wanted) != FIT_YES) {
            fits_everywhere = false;
            continue;
        }
        fallback = RESERVE_NONE;
        if (!slot->reserved_for && is_sooner_free(job, slot, chosen)) {
            chosen = slot;
            need = wanted;
        }
    }
    if (!chosen)
        return fallback;

    /* Its owner's later jobs may take the other slots, and so use up the owner's turns for ever. */
    Reservation at_least = fits_everywhere ? loose_unless_firm_already(job) : RESERVE_FIRM;
    reserve_all_of(chosen, job);
    if (!chosen->partitionable || machine->whole)
        return at_least;

    /* An expression that reads what is free may need more of the slot than the request says. */
    Resources room = slot_room(machine, chosen, VIEW_FREE);
    if (resources_fit(&need, &room))
        return RESERVE_FIRM;
    if (!job->group->depends_on_load && !is_overcommitted(machine)) {
        chosen->slack = least_free_at_start(machine, chosen, &need);
        resources_add(&chosen->slack, &need, -1);
    }
    return fits_in_place_of_any(chosen, &need) ? at_least : RESERVE_FIRM;
}

Reservation reserve_machine(const Job *job, bool is_first)
{
    const Machine *machine = job_sched(job)->machine;

    if (machine_is_draining(machine) || !fit_whole_machine(job, NULL))
        return RESERVE_HOPELESS;
    /* It could not start before those ahead of it, so emptying slots now would only waste them. */
    if (!is_first)
        return RESERVE_NONE;
    for (guint i = 0; i < machine->slots->len; i++)
        reserve_all_of(machine->slots->pdata[i], job);
    return machine->whole ? loose_unless_firm_already(job) : RESERVE_FIRM;
}

const Slot *reserve_slot_of(const Job *job)
{
    const GPtrArray *slots = job_sched(job)->machine->slots;

    for (guint i = 0; i < slots->len; i++)
        if (((Slot *)slots->pdata[i])->reserved_for == job->id)
            return slots->pdata[i];
    return NULL;
}

static bool is_among(const GArray *ids, JobId id)
{
    for (guint i = 0; i < ids->len; i++)
        if (g_array_index(ids, JobId, i) == id)
            return true;
    return false;
}

static gint64 firm_place(Sched *sched, const JobId *id)
{
    const Job *job = queue_find(sched, *id);

    return job ? job_int(job, NOTE_RESERVED) : 0;
}

static int compare_places(gconstpointer a, gconstpointer b, gpointer sched)
{
    return (int)(firm_place(sched, a) - firm_place(sched, b));
}

GArray *reserve_firm_ids(Sched *sched)
{
    g_array_sort_with_data(sched->matcher->firm, compare_places, sched);
    return g_array_copy(sched->matcher->firm);
}

void reserve_set_firm(Sched *sched, const GArray *ids)
{
    GArray *firm = sched->matcher->firm;

    for (guint i = 0; i < firm->len; i++) {
        Job *job = queue_find(sched, g_array_index(firm, JobId, i));
        if (job && !is_among(ids, job->id)) {
            job_unset(job, NOTE_RESERVED);
            job_unset(job, NOTE_RESERVED_SLOT);
        }
    }
    g_array_append_vals(g_array_set_size(firm, 0), ids->data, ids->len);
    for (guint i = 0; i < firm->len; i++) {
        Job *job = queue_find(sched, g_array_index(firm, JobId, i));
        const Slot *slot = reserve_slot_of(job);
        job_set_int(job, NOTE_RESERVED, i + 1);
        if (slot)
            job_set_string(job, NOTE_RESERVED_SLOT, slot->name);
    }
}

void reserve_recall(const Job *job)
{
    GArray *firm = job_sched(job)->matcher->firm;

    if (job_int(job, NOTE_RESERVED) > 0 && !is_among(firm, job->id))
        g_array_append_val(firm, job->id);
}

bool reserve_admits(const Slot *slot, const Resources *need)
{
    return !slot->reserved_for || resources_fit(need, &slot->slack);
}

bool reserve_is_open(const Machine *machine, const Slot *slot)
{
    static const Resources least = {.of = {[RESOURCE_CPUS] = 1, [RESOURCE_MEMORY] = 1}};

    if (slot->is_draining || (!slot->partitionable && slot->jobs->len > 0))
        return false;
    if (slot->partitionable && !slot->reserved_for)
        return true;

    Resources room = slot_room(machine, slot, VIEW_FREE);
    return resources_fit(&least, &room) && reserve_admits(slot, &least);
}

void reserve_find_openings(const Machine *machine, Openings *openings)
{
    openings->slots = 0;
    for (guint i = 0; i < machine->slots->len; i++) {
        const Slot *slot = machine->slots->pdata[i];
        if (slot->is_draining || (slot->reserved_for && !reserve_is_open(machine, slot)))
            continue;

        Resources room = slot_room(machine, slot, slot->reserved_for ? VIEW_FREE : VIEW_EMPTY);
        guint64 bit = (guint64)1 << (i % SLOT_BITS);
        guint32 *most = openings->most[i % SLOT_BITS];
        for (guint kind = 0; kind < RESOURCE_MAX; kind++) {
            guint32 amount = needs_amount(
                slot->reserved_for ? MIN(room.of[kind], slot->slack.of[kind]) : room.of[kind]);
            most[kind] = openings->slots & bit ? MAX(most[kind], amount) : amount;
        }
        openings->slots |= bit;
    }
}
