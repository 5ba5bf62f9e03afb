/* Preemption by a slot's Rank. */

#include "sched/core/edit.h"
#include "sched/core/state.h"
#include "sched/match/claim.h"
#include "sched/match/fit.h"
#include "sched/match/parked.h"
#include "sched/match/reserve.h"

typedef struct {
    Job *job;
    double rank;
} Victim;

/* The least wanted first, and of those the one with the least work to lose. */
static int compare_victims(gconstpointer a, gconstpointer b)
{
    const Victim *left = a;
    const Victim *right = b;
    gint64 later = job_int(left->job, NOTE_STARTED_US) - job_int(right->job, NOTE_STARTED_US);

    if (left->rank != right->rank)
        return left->rank < right->rank ? -1 : 1;
    return (later < 0) - (later > 0);
}

static const Resources *freed_by(const Slot *slot, const Job *job)
{
    return slot->partitionable && !job->claim->is_whole ? &job->claim->held : &slot->total;
}

/* A parked job keeps its disk, its GPUs and the like. */
static bool parking_frees_enough(const Job *victim, const Job *job)
{
    const Machine *machine = job_sched(job)->machine;

    for (guint kind = RESOURCE_DISK; kind < machine->kind_count; kind++)
        if (victim->claim->held.of[kind] > 0 &&
            job_number(job, machine->kinds[kind].request, NULL, 1) > 0)
            return false;
    return true;
}

static bool is_to_be_parked(const Job *victim, const Job *job)
{
    return job_sched(job)->config->park_preempted && park_is_possible(victim) &&
           parking_frees_enough(victim, job);
}

/* Adds to `room` what is being freed already. */
static GArray *list_outranked(const Job *job, const Slot *slot, Resources *room)
{
    const Sched *sched = job_sched(job);
    GArray *victims = g_array_new(FALSE, FALSE, sizeof(Victim));
    Job *const *jobs = sched->machine->whole ? &sched->machine->whole : (Job **)slot->jobs->pdata;
    guint count = sched->machine->whole ? 1 : slot->jobs->len;
    const Ad *offer = slot_view(sched->machine, (Slot *)slot, VIEW_EMPTY);
    double rank = fit_rank(sched, offer, job->ad);

    for (guint i = 0; i < count; i++) {
        /* Both are ranked by the same ad, or they could take turns to preempt each other. */
        Victim victim = {jobs[i], fit_rank(sched, offer, jobs[i]->ad)};
        if (!job_is_active(victim.job) ||
            (park_cause(victim.job) && parking_frees_enough(victim.job, job)))
            resources_add(room, freed_by(slot, victim.job), 1);
        else if (victim.rank < rank &&
                 (job_flag(victim.job, ATTR_Restartable) || is_to_be_parked(victim.job, job)) &&
                 job_int(victim.job, NOTE_PREEMPTIONS) < sched->config->max_evictions)
            g_array_append_val(victims, victim);
    }
    g_array_sort(victims, compare_victims);
    return victims;
}

/* The fewest that make room, or NULL if all of them would not. */
static GArray *choose_victims(const Job *job, Slot *slot)
{
    Resources room = slot_room(job_sched(job)->machine, slot, VIEW_FREE);
    Resources need;
    guint taken = 0;

    if (slot->is_draining || slot->reserved_for ||
        fit_judge(job, slot, VIEW_EMPTY, &need) != FIT_YES || resources_fit(&need, &room))
        return NULL;

    g_autoptr(GArray) victims = list_outranked(job, slot, &room);
    while (!resources_fit(&need, &room)) {
        if (taken == victims->len)
            return NULL;
        resources_add(&room, freed_by(slot, g_array_index(victims, Victim, taken++).job), 1);
    }
    g_array_set_size(victims, taken);
    while (taken-- > 0) {
        Resources without = room;
        resources_add(&without, freed_by(slot, g_array_index(victims, Victim, taken).job), -1);
        if (resources_fit(&need, &without)) {
            room = without;
            g_array_remove_index(victims, taken);
        }
    }
    return g_steal_pointer(&victims);
}

static bool is_gentler(const GArray *victims, const GArray *than)
{
    if (!than || victims->len != than->len)
        return !than || victims->len < than->len;
    return victims->len > 0 && compare_victims(victims->data, than->data) < 0;
}

bool preempt_for(const Job *job)
{
    const GPtrArray *slots = job_sched(job)->machine->slots;
    g_autoptr(GArray) chosen = NULL;
    Slot *chosen_slot = NULL;

    for (guint i = 0; i < slots->len; i++) {
        g_autoptr(GArray) victims = choose_victims(job, slots->pdata[i]);
        if (victims && is_gentler(victims, chosen)) {
            g_clear_pointer(&chosen, g_array_unref);
            chosen = g_steal_pointer(&victims);
            chosen_slot = slots->pdata[i];
        }
    }
    if (!chosen)
        return false;

    g_autofree char *label = job_label(job);
    g_autofree char *reason =
        g_strdup_printf("the Rank of %s prefers job %s", chosen_slot->name, label);
    for (guint i = 0; i < chosen->len; i++) {
        Job *victim = g_array_index(chosen, Victim, i).job;
        job_count(victim, NOTE_PREEMPTIONS);
        if (is_to_be_parked(victim, job))
            park_begin(victim, PARK_FOR_RANK, reason);
        else
            job_apply(victim, EVENT_EVICT, (Cause){.reason = reason, .hold_code = VACATE_PRIORITY});
    }
    reserve_all_of(chosen_slot, job);
    return true;
}
