/* What the slots make of a group, as its first job shows. */
#include "sched/core/edit.h"
#include "sched/match/fit.h"
#include "sched/match/group.h"
#include "sched/match/share.h"

static double best_rank(const Job *job)
{
    const Sched *sched = job_sched(job);
    const Machine *machine = sched->machine;
    double best = 0;

    for (guint i = 0; machine->is_ranked && i < machine->slots->len; i++) {
        double rank =
            fit_rank(sched, slot_view(machine, machine->slots->pdata[i], VIEW_EMPTY), job->ad);
        best = i == 0 ? rank : MAX(best, rank);
    }
    return best;
}

/* Without a slot's ad, only requests that are plain numbers count. */
static void allow_for(GroupNeeds *needs, const Job *job, const Ad *slot_ad)
{
    const Machine *machine = job_sched(job)->machine;

    for (guint kind = 0; kind < RESOURCE_MAX; kind++) {
        const char *request = machine->kinds[kind].request;
        bool counts = request && (slot_ad || expr_is_literal(ad_get(job->ad, request)));
        guint32 amount = counts ? needs_amount(job_number(job, request, slot_ad, 0)) : 0;
        needs->least[kind] = MIN(needs->least[kind], amount);
    }
}

static bool fits_as_things_are(const Job *job)
{
    const GPtrArray *slots = job_sched(job)->machine->slots;

    for (guint i = 0; i < slots->len; i++)
        if (!((Slot *)slots->pdata[i])->is_draining &&
            fit_judge(job, slots->pdata[i], VIEW_FREE, NULL) == FIT_YES)
            return true;
    return false;
}

bool group_find_needs(Group *group)
{
    const Job *job = group_head(group);
    const Machine *machine = job_sched(job)->machine;
    bool may_change = group->is_volatile || group->depends_on_load;
    GroupNeeds *needs = &group->needs;

    group->rank = best_rank(job);
    group->share = 0;
    needs->slots = may_change ? G_MAXUINT64 : 0;
    /* More than any opening has, which stays so for a job that takes the whole machine. */
    memset(needs->least, 0xff, sizeof needs->least);
    if (job_flag(job, ATTR_RequiresWholeMachine)) {
        if (machine_is_draining(machine) || !fit_whole_machine(job, NULL))
            return false;
        group->share = share_of(machine, &machine->total);
        needs->slots = G_MAXUINT64;
        return true;
    }

    if (may_change)
        allow_for(needs, job, NULL);
    for (guint i = 0; i < machine->slots->len; i++) {
        Slot *slot = machine->slots->pdata[i];
        Resources need;
        if (slot->is_draining || fit_judge(job, slot, VIEW_EMPTY, &need) != FIT_YES)
            continue;
        if (group->share == 0)
            group->share = share_of(machine, &need);
        needs->slots |= (guint64)1 << (i % SLOT_BITS);
        allow_for(needs, job, slot_view(machine, slot, VIEW_EMPTY));
    }
    return group->share > 0 || (group->depends_on_load && fits_as_things_are(job));
}
