/* The SQLite store. Writes go between store_begin() and store_commit(), which reports the first
 * that failed. docs/development/architecture.md describes the format. */
#pragma once

#include "conf/refusal.h"
#include "sched/job.h"
#include "sched/queue.h"

typedef struct Store Store;

/* The keys of records start with one of these. */
#define RECORD_LARGE_ORDER "bulk:"
#define RECORD_ESTIMATE "estimate:"
#define RECORD_SHARE "share:"
#define RECORD_SLOT "slot:"

typedef struct {
    JobId id;
    JobState state;
    bool listed;
    gint64 common_row;
    gint64 context_row;
    gint64 modified_us;
    Ad *ad; /* its own attributes */
} JobRow;

typedef enum {
    SHARED_AD,
    SHARED_CONTEXT,
    SHARED_VARIANT,
} SharedKind;

/* Each returns false for what it cannot make sense of. */
typedef struct {
    bool (*shared)(void *data, gint64 row, SharedKind kind, GBytes *bytes);
    bool (*record)(void *data, const char *key, const char *value);
    bool (*job)(void *data, const JobRow *row);
} StoreLoader;

typedef struct {
    const char *path;       /* NULL keeps everything in memory */
    bool was_used;          /* so a store that is missing or empty has been lost */
    const char *claim_path; /* nothing is stored once this file is gone; outlives the store */
    GSourceFunc on_failure; /* called once from the main loop, after a sync has failed */
    void *data;
} StoreSetup;

/* Leaves a damaged or newer store as it is. */
int store_open(const StoreSetup *setup, Store **store, GError **error);
void store_close(Store *store);
/* Visits in the order of StoreLoader's members. */
int store_load(Store *store, const StoreLoader *loader, void *data, GError **error);
guint32 store_last_cluster(Store *store);
guint64 store_last_event(Store *store);

/* Either way a commit outlasts the daemon. Only a synced one is sure to outlast the machine. */
typedef enum {
    SYNC_NOW,
    SYNC_SOON,
} Sync;

void store_begin(Store *store, Sync sync);
int store_commit(Store *store, GError **error);
/* Syncs the commits that have not been yet. Fails unless all are sure to be on disk. */
int store_sync(Store *store, GError **error);
/* After a failed sync: a commit, even an empty one, tries to set things right. */
bool store_needs_commit(Store *store);
/* What it can see to be wrong without trying a commit, or NULL. Lasts until the next call. */
const char *store_problem(Store *store);

/* Gives a little of the reserve back to a full disk. False if none is left. */
bool store_spend_reserve(Store *store);
/* Once the disk is found full, it counts as full until there is room for all of the reserve. */
void store_look_for_room(Store *store);
bool store_is_full(const Store *store);
/* Fails if it is. */
int store_check_room(const Store *store, GError **error);
gint64 store_disk_bytes(const Store *store);

void store_put_job(Store *store, const JobRow *row);
void store_delete_job(Store *store, JobId job);
void store_put_shared(Store *store, gint64 row, SharedKind kind, GBytes *bytes);
void store_delete_shared(Store *store, gint64 row);
void store_put_record(Store *store, const char *key, const char *value);
void store_put_last_cluster(Store *store, guint32 cluster);
void store_add_event(Store *store, const Event *event);
void store_trim_events(Store *store, guint64 up_to);
void store_add_log_entry(Store *store, JobId job, const LogEntry *entry);
/* Keeps the newest: as many as fit in `bytes`, and at least `count`. */
void store_trim_log(Store *store, JobId job, gsize bytes, guint count);
void store_put_samples(Store *store, JobId job, const GArray *samples);
void store_add_departed(Store *store, JobId job, JobState state, const Ad *ad, gint64 most_kept);

/* Called with each job that is put, to add the rows that must change together with it. */
typedef void (*StoreFollower)(void *data, JobId job);
void store_follow_jobs(Store *store, StoreFollower follower, void *data);

typedef struct {
    bool (*plan)(void *data, JobId job, GBytes *plan);
    bool (*node)(void *data, JobId job, const char *name, const Ad *record);
} DagLoader;

/* After store_load(), and like it. Only then may SQLite write to the store. */
int store_load_dags(Store *store, const DagLoader *loader, void *data, GError **error);
void store_put_dag(Store *store, JobId job, GBytes *plan);
void store_put_dag_node(Store *store, JobId job, const char *name, const Ad *record);

void store_each_event(Store *store, guint64 after, guint most, EventVisitor visit, void *data);
/* A job's entries are numbered from 1, and keep their numbers when earlier ones go. */
void store_read_log(Store *store, JobId job, guint64 from, GArray *entries);
guint64 store_last_log_entry(Store *store, JobId job);
gsize store_log_bytes(Store *store, JobId job);
void store_each_log(Store *store, void (*visit)(void *data, JobId job, gsize bytes), void *data);
GArray *store_read_samples(Store *store, JobId job);
guint64 store_each_departed(Store *store, guint64 after, guint most, HistoryVisitor visit,
                            void *data);
