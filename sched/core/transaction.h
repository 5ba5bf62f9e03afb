/* What has changed since the last commit, and waits for the next. commit/ stores or undoes it. */
#pragma once

#include "sched/core/model.h"

typedef struct {
    const SchedObserver *calls;
    void *data;
} Observer;

typedef struct {
    Executor *executor;
    RunId run;
    int signal;
} PendingSignal;

struct Transaction {
    bool is_open;           /* between sched_begin() and sched_finish() */
    GPtrArray *jobs;        /* those with a Snapshot */
    GArray *unsettled;      /* JobId */
    GArray *signals;        /* PendingSignal */
    GHashTable *records;    /* key to value, or to NULL to delete */
    GHashTable *slots;      /* name to whether it existed */
    GHashTable *statistics; /* records that may wait until `statistics_due_us` */
    gint64 statistics_due_us;

    guint32 last_cluster;
    guint32 cluster_before;
    guint32 stored_cluster;
    guint32 recorded_cluster; /* the last that this daemon gave a record of its own */

    GArray *observers;
    char *problem; /* why the last commit failed, or NULL */
    gint64 retry_us;
};

void transaction_init(Sched *sched);
void transaction_clear(Sched *sched);
/* Stores a value with the next commit, or deletes it if NULL. */
void transaction_put_record(Sched *sched, const char *key, const char *value);
/* The same for a figure that changes with every job, of which a crash may cost the last moment.
 * It is not undone. */
void transaction_put_statistic(Sched *sched, const char *key, const char *value);
/* Asks for a commit soon, so that reports which arrive together share a commit. */
void transaction_flush_soon(Sched *sched);
/* When that is: at once, unless the store is failing. */
gint64 transaction_soonest_us(const Sched *sched);
gint64 transaction_next_retry_us(const Sched *sched);
