#include "sched/why/analysis.h"

#include "sched/core/edit.h"
#include "sched/match/host.h"
#include "sched/policy/after.h"
#include "sched/policy/shortage.h"
#include "sched/why/clauses.h"

/* `queue` asks about every job, so a job that comes After thousands has only these looked at. */
#define PARENTS_JUDGED_MAX 16

static guint first_shortage(const Resources *need, const Resources *room)
{
    static const guint order[] = {RESOURCE_MEMORY, RESOURCE_CPUS};

    for (guint i = 0; i < RESOURCE_MAX; i++) {
        guint kind = i < G_N_ELEMENTS(order) ? order[i] : i;
        if (need->of[kind] > room->of[kind])
            return kind;
    }
    return RESOURCE_MAX;
}

/* How near a slot comes to running the job. Each level is nearer than the one before. */
typedef enum {
    TOO_SMALL,
    REFUSING,
    UNWANTED,
    RIGHT_IN_TIME,
    DRAINING,
    BUSY,
    ROOMY,
} Level;

/* Below 1, and the higher the more of the request the room covers. */
static double coverage(const Resources *need, const Resources *room)
{
    double covered = 0;

    for (guint kind = 0; kind < RESOURCE_MAX; kind++)
        if (need->of[kind] > 0)
            covered += MIN((double)room->of[kind] / (double)need->of[kind], 1);
    return covered / (RESOURCE_MAX + 1);
}

static Level level_of(const Job *job, const Analysis *on, const Resources *room)
{
    if (on->fit == FIT_TOO_SMALL)
        return TOO_SMALL;
    if (on->fit == FIT_YES)
        return on->slot->is_draining ? DRAINING : resources_fit(&on->need, room) ? ROOMY : BUSY;
    if (!condition_may_come_true(condition_start(job, on->slot, on->view)))
        return REFUSING;
    return condition_may_come_true(condition_requirements(job, on->slot, on->view)) ? RIGHT_IN_TIME
                                                                                    : UNWANTED;
}

static Level find_closest(const Job *job, Analysis *closest)
{
    const Machine *machine = job_sched(job)->machine;
    Analysis on = *closest;
    Level best_level = TOO_SMALL;
    double best = -1;

    for (guint i = 0; i < machine->slots->len; i++) {
        on.slot = machine->slots->pdata[i];
        on.fit = fit_judge(job, on.slot, on.view, &on.need);

        Resources room = slot_room(machine, on.slot, on.fit == FIT_YES ? VIEW_FREE : on.view);
        Level level = level_of(job, &on, &room);
        if ((double)level + coverage(&on.need, &room) > best) {
            best = (double)level + coverage(&on.need, &room);
            best_level = level;
            *closest = on;
        }
    }
    return best_level;
}

/* Any one slot can keep a job from taking them all. */
static Level find_objector(const Job *job, Analysis *analysis, Level level)
{
    const GPtrArray *slots = job_sched(job)->machine->slots;

    for (guint i = 0; i < slots->len; i++) {
        if (fit_judge(job, slots->pdata[i], VIEW_WHOLE, NULL) != FIT_START)
            continue;
        bool in_time = condition_may_come_true(condition_start(job, slots->pdata[i], VIEW_WHOLE));
        if (level > (in_time ? RIGHT_IN_TIME : REFUSING)) {
            level = in_time ? RIGHT_IN_TIME : REFUSING;
            analysis->slot = slots->pdata[i];
            analysis->fit = FIT_START;
        }
    }
    return level;
}

static Level match_against_slots(const Job *job, Analysis *analysis)
{
    bool whole = job_flag(job, ATTR_RequiresWholeMachine);

    *analysis = (Analysis){.whole = whole,
                           .view = whole ? VIEW_WHOLE : VIEW_EMPTY,
                           .slot = job_sched(job)->machine->slots->pdata[0]};
    Level level = find_closest(job, analysis);
    return whole ? find_objector(job, analysis, level) : level;
}

static const Job *find_hopeless_parent(const Job *job)
{
    g_autoptr(GPtrArray) parents = after_waiting(job, PARENTS_JUDGED_MAX, NULL);

    for (guint i = 0; i < parents->len; i++) {
        const Job *parent = parents->pdata[i];
        Analysis unused;
        if (parent->state == JOB_IDLE && match_against_slots(parent, &unused) < RIGHT_IN_TIME)
            return parent;
    }
    return NULL;
}

static Verdict what_it_waits_for(const Job *job, const Analysis *analysis)
{
    const Machine *machine = job_sched(job)->machine;
    const Slot *slot = analysis->slot;

    if (job->claim)
        return WAITS_FOR_OLD_RUN;
    if (job_expr(job, NOTE_WAITING))
        return WAITS_FOR_JOBS;
    if (shortage_is_recent(job->owner))
        return WAITS_OUT_SHORTAGE;
    if (job_int(job, NOTE_NOT_BEFORE_US) > sched_now_us(job_sched(job)))
        return WAITS_BETWEEN_STARTS;
    if (analysis->whole ? machine_is_draining(machine) : slot->is_draining)
        return WAITS_FOR_RESUME;
    if (host_lacks_room(job, analysis->need.of[RESOURCE_MEMORY]) ||
        (analysis->short_kind == RESOURCE_MAX &&
         analysis->need.of[RESOURCE_MEMORY] > host_spare_mib(job_sched(job), 0)))
        return WAITS_FOR_HOST;
    if (analysis->whole)
        return WAITS_FOR_MACHINE;
    if (analysis->short_kind == RESOURCE_MAX && slot->reserved_for != job->id &&
        queue_find(job_sched(job), slot->reserved_for))
        return WAITS_FOR_RESERVATION;
    return WAITS_FOR_ROOM;
}

Analysis analysis_of(const Job *job)
{
    static const Verdict by_level[] = {[TOO_SMALL] = NEVER_TOO_LARGE,
                                       [REFUSING] = NEVER_START,
                                       [UNWANTED] = NEVER_REQUIREMENTS,
                                       [RIGHT_IN_TIME] = WAITS_FOR_TIME};
    Analysis analysis;
    Level level = match_against_slots(job, &analysis);
    Resources room = slot_room(job_sched(job)->machine, analysis.slot,
                               analysis.fit == FIT_YES ? VIEW_FREE : analysis.view);

    analysis.short_kind = first_shortage(&analysis.need, &room);
    if (level >= RIGHT_IN_TIME && job_expr(job, NOTE_WAITING))
        analysis.hopeless_parent = find_hopeless_parent(job);
    if (analysis.hopeless_parent)
        analysis.verdict = NEVER_AFTER;
    else if (level <= RIGHT_IN_TIME)
        analysis.verdict = by_level[level];
    else
        analysis.verdict = what_it_waits_for(job, &analysis);
    return analysis;
}
