/* Which jobs are short enough to share a job of the engine, and what they may do there. */
#include "conf/backport.h"
#include "sched/core/job_kind.h"
#include "sched/pool/model.h"
#include "sched/report.h"
#include "sched/run/run.h"

#define KINDS_MAX 10000
#define LATEST_WEIGHT 0.25
#define RECALLED_S (7 * 86400)

static char *key_of(const char *user, const char *kind)
{
    return g_strconcat(user, "/", kind, NULL);
}

/* At first it has the past week's averages, so that a restart forgets little. */
static GHashTable *run_times(Sched *sched)
{
    if (sched->pool->run_times)
        return sched->pool->run_times;

    gint64 now_s = sched_date_s(sched);
    g_autoptr(GArray) rows =
        report_rows(sched, report_period(sched, (Period){now_s - RECALLED_S, now_s + 1}));
    GHashTable *times = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (guint i = 0; i < rows->len; i++) {
        const ReportRow *row = &g_array_index(rows, ReportRow, i);
        double runs = row->figures.of[FIGURE_RUNS];
        double seconds = row->figures.of[FIGURE_SECONDS] / MAX(runs, 1);
        if (row->kind && runs > 0)
            g_hash_table_insert(times, key_of(row->user, row->kind),
                                memory_dup(&seconds, sizeof seconds));
    }
    return sched->pool->run_times = times;
}

void bundling_learn(const Job *job)
{
    if (!job_sched(job)->config->pool.bundle)
        return;

    GHashTable *times = run_times(job_sched(job));
    g_autofree char *kind = job_kind_name(job->ad);
    g_autofree char *key = key_of(job->owner->name, kind);
    double seconds = ad_real(job->ad, ATTR_LastRemoteWallClockTime, 0);
    double *average = g_hash_table_lookup(times, key);

    if (g_hash_table_size(times) > KINDS_MAX && !average)
        g_hash_table_remove_all(times);
    if (average)
        *average += (seconds - *average) * LATEST_WEIGHT;
    else
        g_hash_table_insert(times, g_steal_pointer(&key), memory_dup(&seconds, sizeof seconds));
}

void bundling_offer(Job *job, const char *kind)
{
    job_unset(job, NOTE_POOL_SECONDS);
    if (!job_sched(job)->config->pool.bundle ||
        ad_real(job->ad, ATTR_LastRemoteWallClockTime, 0) >= BUNDLE_CUT_SHORT_S)
        return;

    g_autofree char *key = key_of(job->owner->name, kind);
    const double *average = g_hash_table_lookup(run_times(job_sched(job)), key);
    if (!average || *average < BUNDLE_LONG_S)
        job_set_real(job, NOTE_POOL_SECONDS, average ? *average : -1);
}

BundleFacts bundling_facts(const Job *job)
{
    return run_is_current(job) ? bundle_facts(job_sched(job)->pool->pool, job->run->id)
                               : (BundleFacts){0};
}

gint64 pool_room_mib(const Job *job)
{
    return bundling_facts(job).room_mib;
}
