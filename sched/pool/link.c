/* The scheduler's link to a pool, and the orders that follow a commit. */
#include "conf/attributes.h"
#include "sched/match/claim.h"
#include "sched/pool/hooks.h"
#include "sched/pool/model.h"
#include "sched/run/run.h"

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
    return ad && ad_string(ad, NOTE_POOL_CUSTOM) ? ad_int(ad, ATTR_NumJobMatches, 0) : 0;
}

static void on_job_changed(void *data G_GNUC_UNUSED, const JobChange *change)
{
    if (change->job)
        give_orders(change->job, change->old_ad);
}

bool pool_needs_sync(const Sched *sched)
{
    for (guint i = 0; sched->pool && i < sched->changed->len; i++) {
        const Job *job = sched->changed->pdata[i];
        if (attempt_with_engine(job->before->ad) !=
            attempt_with_engine(job->dropped ? NULL : job->ad))
            return true;
    }
    return false;
}

void pool_open(Sched *sched)
{
    static const SchedObserver observer = {.job_changed = on_job_changed};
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
