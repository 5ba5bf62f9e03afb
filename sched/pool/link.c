/* The scheduler's link to a pool, and the orders that follow a commit. */
#include "sched/core/transaction.h"
#include "sched/pool/hooks.h"
#include "sched/pool/model.h"

Executor *pool_executor_of(const Sched *sched)
{
    return pool_executor(sched->pool->pool);
}

void pool_steer(Job *job)
{
    Pool *pool = job_sched(job)->pool->pool;
    bool is_releasing = job_flag(job, NOTE_POOL_RELEASE);

    if (job_is_foreign(job))
        foreign_steer(job);
    if (job_flag(job, NOTE_POOL_WITHDRAW))
        pool_withdraw(pool, job->run->id);
    if (is_releasing && !job->run->is_releasing)
        pool_release(pool, job->run->id);
    job->run->is_releasing = is_releasing;
}

static gint64 attempt_with_engine(const Ad *ad)
{
    return ad && ad_string(ad, NOTE_POOL_CUSTOM) ? ad_int(ad, ATTR_NumJobMatches, 0) : 0;
}

bool pool_needs_sync(const Sched *sched)
{
    for (guint i = 0; i < sched->transaction->jobs->len; i++) {
        const Job *job = sched->transaction->jobs->pdata[i];
        if (attempt_with_engine(job->before->ad) !=
            attempt_with_engine(job->dropped ? NULL : job->ad))
            return true;
    }
    return false;
}

void pool_open(Sched *sched, Pool *pool, const ExecListener *started)
{
    sched->pool = g_new0(PoolLink, 1);
    sched->pool->pool = pool;
    sched->pool->started = started;
    sched->pool->machines =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)ad_unref);
    sched->pool->foreign = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    pending_init(sched->pool);
    pool_take_machines(sched);
    pool_listen(pool, &pool_listener, sched);
}

void pool_close(Sched *sched)
{
    PoolLink *link = g_steal_pointer(&sched->pool);

    if (!link)
        return;
    g_hash_table_unref(link->places);
    g_hash_table_unref(link->pending);
    g_hash_table_unref(link->hopeless);
    g_hash_table_unref(link->machines);
    g_hash_table_unref(link->foreign);
    g_clear_pointer(&link->run_times, g_hash_table_unref);
    g_free(link);
}
