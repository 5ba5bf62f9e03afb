#include "sched/core/transaction.h"

#include "sched/core/edit.h"
#include "sched/core/hooks.h"

#define STORE_RETRY_US (G_USEC_PER_SEC / 4)
#define STATISTICS_DELAY_US (G_USEC_PER_SEC / 5)

void transaction_init(Sched *sched)
{
    sched->transaction = g_new(Transaction, 1);
    *sched->transaction = (Transaction){
        .jobs = g_ptr_array_new(),
        .unsettled = g_array_new(FALSE, FALSE, sizeof(JobId)),
        .signals = g_array_new(FALSE, FALSE, sizeof(PendingSignal)),
        .records = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .slots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .statistics = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .statistics_due_us = SCHED_NEVER,
        .observers = g_array_new(FALSE, FALSE, sizeof(Observer)),
    };
}

void transaction_clear(Sched *sched)
{
    Transaction *transaction = sched->transaction;

    for (guint i = 0; i < transaction->jobs->len; i++) {
        Job *job = transaction->jobs->pdata[i];
        snapshot_free(sched, g_steal_pointer(&job->before));
        if (!job->is_indexed)
            sched->hooks->free_job(job);
    }
    g_ptr_array_unref(transaction->jobs);
    g_array_unref(transaction->unsettled);
    g_array_unref(transaction->signals);
    g_hash_table_unref(transaction->records);
    g_hash_table_unref(transaction->slots);
    g_hash_table_unref(transaction->statistics);
    g_array_unref(transaction->observers);
    g_free(transaction->problem);
    g_free(transaction);
}

void sched_observe(Sched *sched, const SchedObserver *observer, void *data)
{
    Observer entry = {observer, data};

    g_array_append_val(sched->transaction->observers, entry);
}

void transaction_put_record(Sched *sched, const char *key, const char *value)
{
    g_hash_table_insert(sched->transaction->records, g_strdup(key), g_strdup(value));
}

void transaction_put_statistic(Sched *sched, const char *key, const char *value)
{
    g_hash_table_insert(sched->transaction->statistics, g_strdup(key), g_strdup(value));
    if (sched->transaction->statistics_due_us == SCHED_NEVER)
        sched->transaction->statistics_due_us = sched_now_us(sched) + STATISTICS_DELAY_US;
}

/* On a fixed beat, so that a stream of reports cannot keep putting it off. */
gint64 transaction_next_retry_us(const Sched *sched)
{
    return (sched_now_us(sched) / STORE_RETRY_US + 1) * STORE_RETRY_US;
}

/* The problem is kept until something is stored, and many steps store nothing. */
gint64 transaction_soonest_us(const Sched *sched)
{
    return sched->transaction->problem
               ? MIN(sched->transaction->retry_us, transaction_next_retry_us(sched))
               : 0;
}

void transaction_flush_soon(Sched *sched)
{
    clock_wake_at(sched, transaction_soonest_us(sched));
}

guint32 queue_reserve_cluster(Sched *sched)
{
    return ++sched->transaction->last_cluster;
}

guint32 queue_last_cluster(const Sched *sched)
{
    return sched->transaction->last_cluster;
}

void queue_return_cluster(Sched *sched, guint32 cluster)
{
    if (cluster == sched->transaction->last_cluster && cluster > sched->transaction->stored_cluster)
        sched->transaction->last_cluster--;
}
