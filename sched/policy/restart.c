#include "sched/policy/restart.h"

#include "sched/core/edit.h"
#include "sched/core/job_kind.h"
#include "sched/match/claim.h"
#include "sched/match/fit.h"
#include "sched/policy/memory.h"
#include "sched/policy/request.h"

bool restart_is_allowed(const Job *job)
{
    return ad_bool(job->ad, ATTR_Restartable, true);
}

static bool are_alike(const Job *a, const Job *b)
{
    if (a->owner != b->owner)
        return false;

    g_autofree char *first = job_kind_name(a->ad);
    g_autofree char *second = job_kind_name(b->ad);
    return strcmp(first, second) == 0;
}

gint64 restart_like_peak_mib(const Job *job)
{
    GHashTableIter each;
    gpointer data;
    gint64 most = 0;

    g_hash_table_iter_init(&each, job_sched(job)->machine->claims);
    while (g_hash_table_iter_next(&each, NULL, &data)) {
        const Job *other = data;
        gint64 peak = job_int(other, ATTR_MemoryUsage);
        if (other != job && peak > most && peak > request_memory_mib(other, NULL) &&
            are_alike(job, other))
            most = peak;
    }
    return most;
}

static void raise_to_cover(Job *job, gint64 peak_mib)
{
    gint64 mib = MIN(peak_mib + peak_mib / 16, fit_memory_ceiling(job));

    if (job->state == JOB_IDLE && mib > request_memory_mib(job, NULL))
        request_raise(job, mib);
}

void restart_for(Job *loser, Job *winner)
{
    bool size_is_unknown = request_predict(loser) < job_int(loser, ATTR_MemoryUsage);

    memory_give_up_run(loser);
    if (loser->state != JOB_IDLE)
        return;
    raise_to_cover(loser, restart_like_peak_mib(loser));
    if (job_flag(loser, NOTE_GAVE_WAY))
        raise_to_cover(loser, job_int(loser, ATTR_MemoryUsage) * 3);
    /* Beside a like job that is still growing, it would only collide again. */
    if (loser != winner &&
        (job_flag(loser, NOTE_GAVE_WAY) || (size_is_unknown && are_alike(loser, winner)))) {
        g_autofree char *ids = g_strdup_printf(
            "%s%" G_GUINT64_FORMAT " ", ad_string_or_empty(winner->ad, NOTE_AWAITED_BY), loser->id);
        job_set_string(winner, NOTE_AWAITED_BY, ids);
        job_set_int(loser, NOTE_RESTART_AFTER, (gint64)winner->id);
    }
    job_set_bool(loser, NOTE_GAVE_WAY, true);
}

void restart_settle(Job *job)
{
    if (job->state != JOB_IDLE)
        job_unset(job, NOTE_RESTART_AFTER);
    if (job->state == JOB_RUNNING || !job_expr(job, NOTE_AWAITED_BY))
        return;

    g_auto(GStrv) ids = g_strsplit(ad_string_or_empty(job->ad, NOTE_AWAITED_BY), " ", -1);
    for (char **id = ids; *id; id++) {
        Job *other = queue_find(job_sched(job), g_ascii_strtoull(*id, NULL, 10));
        if (!other || (JobId)job_int(other, NOTE_RESTART_AFTER) != job->id)
            continue;
        job_unset(other, NOTE_RESTART_AFTER);
        if (are_alike(other, job))
            raise_to_cover(other, job_int(job, ATTR_MemoryUsage));
    }
    job_unset(job, NOTE_AWAITED_BY);
}
