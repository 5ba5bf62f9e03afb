#include "sched/match/fit.h"

#include <math.h>

#include "sched/core/edit.h"
#include "sched/core/placement.h"
#include "sched/core/user_config.h"
#include "sched/match/lend.h"

Resources slot_room(const Machine *machine, const Slot *slot, View view)
{
    Resources room = {0};

    if (view != VIEW_FREE)
        return view == VIEW_WHOLE ? machine->total : slot->total;
    if (machine->whole || (!slot->partitionable && slot->jobs->len > 0))
        return room;
    for (guint kind = 0; kind < machine->kind_count; kind++)
        room.of[kind] = MAX(0, MIN(slot->total.of[kind] - slot->used.of[kind],
                                   machine->total.of[kind] - machine->used.of[kind]));
    return room;
}

const Ad *slot_view(const Machine *machine, Slot *slot, View view)
{
    Ad *ad = slot->views[view];

    if (ad && view != VIEW_FREE)
        return ad;

    Resources room = slot_room(machine, slot, view);
    if (ad && memcmp(&room, &slot->free_in_view, sizeof room) == 0)
        return ad;
    if (!ad) {
        ad = slot->views[view] = ad_new(slot->edits);
        ad_set_string(ad, ATTR_State, slot->is_draining ? "Drained" : "Unclaimed");
        ad_set_string(ad, ATTR_Activity, "Idle");
    }
    for (guint kind = 0; kind < machine->kind_count; kind++)
        ad_set_int(ad, machine->kinds[kind].name, room.of[kind]);
    if (view == VIEW_FREE)
        slot->free_in_view = room;
    return ad;
}

void slot_forget_views(Slot *slot)
{
    for (guint view = 0; view < G_N_ELEMENTS(slot->views); view++)
        g_clear_pointer(&slot->views[view], ad_unref);
}

static Resources fit_need(const Job *job, const Ad *slot_ad)
{
    const Machine *machine = job_sched(job)->machine;
    Resources need = {0};

    for (guint kind = 0; kind < machine->kind_count; kind++) {
        gint64 amount = kind == RESOURCE_MEMORY
                            ? request_memory_mib(job, slot_ad)
                            : job_number(job, machine->kinds[kind].request, slot_ad, 0);
        need.of[kind] = MAX(amount, kind == RESOURCE_CPUS);
    }
    return need;
}

const Ad *fit_asking(const Job *job, View view)
{
    static Ad *asking;
    const Machine *machine = job_sched(job)->machine;

    if (view != VIEW_WHOLE)
        return job->ad;
    ad_unref(asking);
    asking = ad_new(job->ad);
    for (guint kind = 0; kind < machine->kind_count; kind++)
        if (kind != RESOURCE_DISK)
            ad_set_int(asking, machine->kinds[kind].request, machine->total.of[kind]);
    return asking;
}

static bool accepts(const Sched *sched, const Ad *my, const char *policy, const Ad *target)
{
    g_auto(Value) value = ad_eval(my, policy, target, sched_date_s(sched));

    return value_is_true(&value);
}

Fit fit_judge(const Job *job, Slot *slot, View view, Resources *need)
{
    const Sched *sched = job_sched(job);
    const Ad *offer = slot_view(sched->machine, slot, view);
    Resources room = slot_room(sched->machine, slot, view);
    Resources wanted = fit_need(job, offer);

    sched->machine->judgements++;
    if (view == VIEW_FREE && slot->partitionable && room.of[RESOURCE_CPUS] > 0 &&
        wanted.of[RESOURCE_MEMORY] <= slot->total.of[RESOURCE_MEMORY])
        wanted.of[RESOURCE_MEMORY] =
            lend_start_mib(job, wanted.of[RESOURCE_MEMORY], room.of[RESOURCE_MEMORY]);
    if (need)
        *need = wanted;
    if (!resources_fit(&wanted, &room))
        return FIT_TOO_SMALL;
    if (!accepts(sched, offer, ATTR_Start, fit_asking(job, view)))
        return FIT_START;
    return accepts(sched, job->ad, ATTR_Requirements, offer) ? FIT_YES : FIT_REQUIREMENTS;
}

Slot *fit_whole_machine(const Job *job, Resources *need)
{
    const GPtrArray *slots = job_sched(job)->machine->slots;
    Slot *chosen = NULL;

    for (guint i = 0; i < slots->len; i++) {
        Fit fit = fit_judge(job, slots->pdata[i], VIEW_WHOLE, chosen ? NULL : need);
        if (fit == FIT_TOO_SMALL || fit == FIT_START)
            return NULL;
        if (fit == FIT_YES && !chosen)
            chosen = slots->pdata[i];
    }
    return chosen;
}

double fit_rank(const Sched *sched, const Ad *my, const Ad *target)
{
    g_auto(Value) value = ad_eval(my, ATTR_Rank, target, sched_date_s(sched));
    double rank;

    return value_as_real(&value, &rank) && !isnan(rank) ? rank : 0;
}

gint64 fit_largest_slot_mib(const Job *job)
{
    const Sched *sched = job_sched(job);
    const Machine *machine = sched->machine;
    gint64 largest = 0;
    gint64 largest_willing = 0;

    if (job_flag(job, ATTR_RequiresWholeMachine))
        return machine->total.of[RESOURCE_MEMORY];
    for (guint i = 0; i < machine->slots->len; i++) {
        Slot *slot = machine->slots->pdata[i];
        gint64 mib = slot->total.of[RESOURCE_MEMORY];
        const Ad *offer = slot_view(machine, slot, VIEW_EMPTY);
        largest = MAX(largest, mib);
        if (mib > largest_willing && accepts(sched, job->ad, ATTR_Requirements, offer) &&
            job_number(job, ATTR_RequestCpus, offer, 1) <= slot->total.of[RESOURCE_CPUS])
            largest_willing = mib;
    }
    return largest_willing > 0 ? largest_willing : largest;
}

gint64 fit_memory_ceiling(const Job *job)
{
    gint64 most = job_int(job, ATTR_MaxMemory);
    gint64 largest =
        MIN(placement_of(job)->largest_slot_mib(job), owner_config(job->owner)->memory_mib);

    return most > 0 ? MIN(most, largest) : largest;
}
