#include "sched/match/reserve.h"

#include "sched/match/claim.h"
#include "sched/match/fit.h"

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
        for (guint j = 0; j < slot->jobs->len; j++) {
            const Job *job = slot->jobs->pdata[j];
            if (job->claim->is_paused && job->state == JOB_RUNNING)
                reserve_all_of(slot, job);
        }
    }
}

/* The least that will be free when the job first fits, in whatever order the running jobs end:
 * what is free now, plus what each job that it cannot do without holds, plus, if that is not yet
 * enough, the least that one more job could free. */
static Resources least_free_at_start(const Machine *machine, const Slot *slot,
                                     const Resources *need, bool *needs_saving_up)
{
    Resources room = slot_room(machine, slot, VIEW_FREE);
    Resources smallest = slot->total;
    guint essential = 0;

    for (guint i = 0; i < slot->jobs->len; i++) {
        const Resources *held = &((Job *)slot->jobs->pdata[i])->claim->held;
        Resources without = slot->total;
        resources_add(&without, held, -1);
        if (!resources_fit(need, &without)) {
            resources_add(&room, held, 1);
            essential++;
            continue;
        }
        for (guint kind = 0; kind < machine->kind_count; kind++)
            smallest.of[kind] = MIN(smallest.of[kind], held->of[kind]);
    }

    if (essential < slot->jobs->len && !resources_fit(need, &room)) {
        resources_add(&room, &smallest, 1);
        *needs_saving_up = essential > 0 || !resources_fit(need, &room);
    } else {
        *needs_saving_up = slot->jobs->len > 1;
    }
    return room;
}

static bool has_fewer_jobs(const Slot *slot, const Slot *than)
{
    return !than || slot->jobs->len < than->jobs->len;
}

Reservation reserve_slot(const Job *job)
{
    const Machine *machine = job_sched(job)->machine;
    Reservation fallback = RESERVE_HOPELESS;
    Slot *chosen = NULL;
    Resources need = {0};

    for (guint i = 0; i < machine->slots->len; i++) {
        Slot *slot = machine->slots->pdata[i];
        Resources wanted;
        if (slot_is_draining(slot) || fit_judge(job, slot, VIEW_EMPTY, &wanted) != FIT_YES)
            continue;
        fallback = RESERVE_NONE;
        if (!slot->reserved_for && has_fewer_jobs(slot, chosen)) {
            chosen = slot;
            need = wanted;
        }
    }
    if (!chosen)
        return fallback;

    reserve_all_of(chosen, job);
    if (!chosen->partitionable || machine->whole)
        return RESERVE_LOOSE;

    /* If there is room already, an expression is what waits for the slot to empty. */
    Resources room = slot_room(machine, chosen, VIEW_FREE);
    bool needs_saving_up = true;
    if (!resources_fit(&need, &room)) {
        chosen->slack = least_free_at_start(machine, chosen, &need, &needs_saving_up);
        resources_add(&chosen->slack, &need, -1);
    }
    return needs_saving_up ? RESERVE_FIRM : RESERVE_LOOSE;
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
    return machine->whole ? RESERVE_LOOSE : RESERVE_FIRM;
}

bool reserve_admits(const Slot *slot, const Resources *need)
{
    return !slot->reserved_for || resources_fit(need, &slot->slack);
}

bool reserve_is_open(const Machine *machine, const Slot *slot)
{
    static const Resources least = {.of = {[RESOURCE_CPUS] = 1, [RESOURCE_MEMORY] = 1}};
    Resources room = slot_room(machine, slot, VIEW_FREE);

    if (slot_is_draining(slot))
        return false;
    if (slot->partitionable && !slot->reserved_for)
        return true;
    return resources_fit(&least, &room) && reserve_admits(slot, &least);
}
