#include "sched/why/analysis.h"

#include "sched/edit.h"
#include "sched/match/fit.h"
#include "sched/match/group.h"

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

/* Higher is closer to running. */
static gint64 closeness(const Machine *machine, const Slot *slot, Fit fit, const Resources *need)
{
    static const gint64 by_fit[] = {
        [FIT_TOO_SMALL] = 0, [FIT_START] = 1, [FIT_REQUIREMENTS] = 2, [FIT_YES] = 3};
    Resources room = slot_room(machine, slot, fit == FIT_YES ? VIEW_FREE : VIEW_EMPTY);
    gint64 level = by_fit[fit];

    if (fit == FIT_YES && !slot_is_draining(slot))
        level += resources_fit(need, &room) ? 2 : 1;
    return (level << 48) + room.of[RESOURCE_MEMORY];
}

static Fit find_closest(const Job *job, Analysis *analysis)
{
    const Machine *machine = job_sched(job)->machine;
    View view = analysis->whole ? VIEW_WHOLE : VIEW_EMPTY;
    gint64 best = -1;
    Fit best_fit = FIT_TOO_SMALL;
    bool refused = false;

    for (guint i = 0; i < machine->slots->len; i++) {
        Slot *slot = machine->slots->pdata[i];
        Resources need;
        Fit fit = fit_judge(job, slot, view, &need);
        refused |= fit == FIT_START;
        if (closeness(machine, slot, fit, &need) > best) {
            best = closeness(machine, slot, fit, &need);
            best_fit = fit;
            analysis->slot = slot;
            analysis->need = need;
        }
    }
    return analysis->whole && refused ? FIT_START : best_fit;
}

static Verdict what_it_waits_for(const Job *job, const Analysis *analysis)
{
    const Machine *machine = job_sched(job)->machine;
    const Slot *slot = analysis->slot;

    if (job->claim)
        return WAITS_FOR_OLD_RUN;
    if (job_expr(job, NOTE_WAITING))
        return WAITS_FOR_JOBS;
    if (job_int(job, NOTE_NOT_BEFORE_US) > sched_now_us(job_sched(job)))
        return WAITS_BETWEEN_STARTS;
    if (analysis->whole ? machine_is_draining(machine) : slot_is_draining(slot))
        return WAITS_FOR_RESUME;
    if (analysis->whole)
        return WAITS_FOR_MACHINE;
    if (analysis->short_kind == RESOURCE_MAX && slot->reserved_for && slot->reserved_for != job->id)
        return WAITS_FOR_RESERVATION;
    return WAITS_FOR_ROOM;
}

Analysis analysis_of(const Job *job)
{
    const Machine *machine = job_sched(job)->machine;
    Analysis analysis = {.whole = job_flag(job, "RequiresWholeMachine"),
                         .slot = machine->slots->pdata[0]};
    Fit fit = find_closest(job, &analysis);
    View view = fit == FIT_YES ? VIEW_FREE : analysis.whole ? VIEW_WHOLE : VIEW_EMPTY;
    Resources room = slot_room(machine, analysis.slot, view);

    analysis.short_kind = first_shortage(&analysis.need, &room);
    if (fit == FIT_YES)
        analysis.verdict = what_it_waits_for(job, &analysis);
    else if (fit == FIT_TOO_SMALL)
        analysis.verdict = NEVER_TOO_LARGE;
    else if (job->group && job->group->is_volatile)
        analysis.verdict = WAITS_FOR_TIME;
    else
        analysis.verdict = fit == FIT_START ? NEVER_START : NEVER_REQUIREMENTS;
    return analysis;
}
