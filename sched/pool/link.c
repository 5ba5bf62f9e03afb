/* The scheduler's link to a pool, and the orders that follow a commit. */
#include "sched/match/claim.h"
#include "sched/pool/model.h"
#include "sched/run.h"

static void give_orders(const Job *job, const Ad *before)
{
    Pool *pool = job_sched(job)->pool->pool;

    if (!run_is_current(job))
        return;
    if (job_flag(job, NOTE_POOL_WITHDRAW))
        pool_withdraw(pool, job->run->id);
    if (job_flag(job, NOTE_POOL_RELEASE) && !(before && ad_bool(before, NOTE_POOL_RELEASE, false)))
        pool_release(pool, job->run->id);
}

static gint64 attempt_with_engine(const Ad *ad)
{
    return ad && ad_string(ad, NOTE_POOL_CUSTOM) ? ad_int(ad, "NumJobMatches", 0) : 0;
}

static void on_job_changed(void *data, const JobChange *change)
{
    Sched *sched = data;

    sched->pool->must_sync |= attempt_with_engine(change->old_ad) !=
                              attempt_with_engine(change->job ? change->job->ad : NULL);
    if (change->job)
        give_orders(change->job, change->old_ad);
}

/* The engine outlasts a power cut here. So a hand-over must be on disk before the engine hears of
 * it, and an end before its traces are cleared away. Both happen at a later turn of the loop. */
static void on_committed(void *data)
{
    Sched *sched = data;

    if (sched->pool->must_sync)
        sched_sync(sched);
    sched->pool->must_sync = false;
}

void pool_open(Sched *sched)
{
    static const SchedObserver observer = {.job_changed = on_job_changed,
                                           .committed = on_committed};
    Pool *pool = pool_of(sched->executor);

    if (!pool)
        return;
    sched->pool = g_new0(PoolLink, 1);
    sched->pool->pool = pool;
    sched->pool->machines =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)ad_unref);
    pool_line_init(sched->pool);
    pool_take_machines(sched);
    pool_hear_reports(sched);
    sched_observe(sched, &observer, sched);

    g_autoptr(GPtrArray) jobs = claim_holders(sched);
    for (guint i = 0; i < jobs->len; i++)
        give_orders(jobs->pdata[i], NULL);
}

void pool_close(Sched *sched)
{
    PoolLink *link = g_steal_pointer(&sched->pool);

    if (!link)
        return;
    g_hash_table_unref(link->places);
    g_hash_table_unref(link->lines);
    g_hash_table_unref(link->hopeless);
    g_hash_table_unref(link->machines);
    g_free(link);
}
