/* Who may spend the store's reserve when its disk is full. */
#include "sched/commit/commit.h"
#include "sched/core/transaction.h"
#include "sched/match/machine.h"

/* Enough for the longest reason, escaped. */
#define GROWTH_MAX 8192

static gsize printed_size(const Ad *ad)
{
    g_autoptr(GString) text = g_string_new(NULL);

    ad_print(ad, text);
    return text->len;
}

static bool is_stopped(const Job *job)
{
    const Snapshot *before = job->before;

    if (job->dropped || ad_int(job->ad, NOTE_STOPPING, 0) != ad_int(before->ad, NOTE_STOPPING, 0))
        return true;
    return job->state != before->state &&
           (job->state == JOB_HELD || job->state == JOB_REMOVED || job->state == JOB_SUSPENDED);
}

bool room_is_deserved(const Sched *sched)
{
    /* A large order begins with its record alone. */
    bool stops = sched->transaction->signals->len > 0 ||
                 (sched->transaction->jobs->len == 0 && !machine_has_edits(sched->machine));

    if (!sched->transaction->is_open)
        return true;
    for (guint i = 0; i < sched->transaction->jobs->len; i++) {
        const Job *job = sched->transaction->jobs->pdata[i];
        const Snapshot *before = job->before;
        if (!before->ad || before->context != job->context ||
            printed_size(job->ad) > printed_size(before->ad) + GROWTH_MAX)
            return false;
        stops = stops || is_stopped(job);
    }
    return stops;
}
