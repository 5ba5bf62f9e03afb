/* The scheduler as its users see it: opening it, changing it, and hearing of changes.
 *
 * Every change is made between sched_begin() and sched_finish(), which keeps all of it, on disk,
 * or none. Functions that change something take the `user` who asks, and check the right to.
 * A Job pointer lasts until control returns to the main loop or a transaction ends: keep ids. */
#pragma once

#include "conf/config.h"
#include "conf/jobid.h"
#include "exec/exec.h"

typedef struct Sched Sched;
typedef struct Job Job;

typedef enum {
    JOB_DRAFT,
    JOB_IDLE,
    JOB_RUNNING,
    JOB_SUSPENDED,
    JOB_HELD,
    JOB_COMPLETED,
    JOB_FAILED,
    JOB_REMOVED,
    JOB_STATE_COUNT,
} JobState;

#define SCHED_NEVER G_MAXINT64

typedef struct {
    gint64 (*date_us)(void *data); /* since 1970, by a clock that may be stepped */
    gint64 (*uptime_us)(void *data);
    /* Asks for one call of sched_tick() at that uptime, in place of any asked for before. The time
     * may be past, or SCHED_NEVER. */
    void (*wake_at)(void *data, gint64 time_us);
    void *data;
    const char *boot; /* a word that tells this boot from any other */
} Clock;

typedef struct {
    const char *store_path; /* NULL keeps nothing, for simulations */
    bool store_was_used;    /* so it must not be missing or empty */
    const char *claim_path; /* if any: nothing is stored once this file is gone */
    const char *mount_path; /* for the commands that `why` and refusals suggest */
    uid_t daemon_owner;
    guint32 last_cluster; /* new jobs come after it, whatever the store says */
    Config *config;       /* taken over, also on failure */
    Executor *executor;   /* this machine's; it outlives the scheduler, as does the next */
    struct Pool *pool;    /* NULL unless an engine runs the jobs */
    Clock clock;
} SchedSetup;

int sched_open(const SchedSetup *setup, Sched **sched, GError **error);
void sched_close(Sched *sched);
void sched_tick(Sched *sched);
/* The executor's reports wait for the next tick. Whoever reads before then calls this first. */
void sched_commit_reports(Sched *sched);
/* For durations and timers: it follows no step of the wall clock, and is not to be shown. */
gint64 sched_now_us(const Sched *sched);
/* For what people and expressions see. */
gint64 sched_date_us(const Sched *sched);
const Config *sched_config(const Sched *sched);
bool sched_is_administrator(const Sched *sched, uid_t user);

/* Outside a transaction. Takes over `config`; if it fails, the old one stays in force. */
int sched_reload(Sched *sched, uid_t user, Config *config, GError **error);

/* If it fails, no transaction is open. */
int sched_begin(Sched *sched, GError **error);
/* Commits if `result` is 0, and otherwise undoes everything since sched_begin(). Returns `result`,
 * or the commit's own failure. */
int sched_finish(Sched *sched, int result, GError **error);

/* What the daemon changes by itself, such as a job's end, is synced within a moment. This syncs it
 * now, before someone is told of it who will build on it. If that fails, observers hear of a
 * commit once all is on disk after all. */
int sched_sync(Sched *sched);

/* Why changes cannot be stored just now, or NULL. */
const char *sched_store_problem(const Sched *sched);

/* What one commit did to one job. */
typedef struct {
    JobId id;
    uid_t owner;
    const Job *job;       /* NULL if it has left the queue */
    bool was_listed;      /* false for a new job, and for a clone that nobody had written to */
    const char *old_name; /* its Name before, or NULL */
    JobState old_state;
    const Ad *old_ad; /* NULL for a new job */
    bool logged;      /* its log has grown */
    bool sampled;     /* its usage series has grown */
    guint batch;      /* the serial number of its batch, or 0; and the same before */
    guint old_batch;
    bool new_context; /* its environment was replaced */
} JobChange;

/* The attribute files, such as "MemoryUsage" and "+Tag", that now read differently. It takes
 * work: ask only for jobs that someone may be watching. */
GPtrArray *job_change_attributes(const JobChange *change);

typedef enum {
    SLOT_CREATED,
    SLOT_CHANGED,
    SLOT_DELETED,
} SlotChange;

/* Called after each commit. An observer may read, and must not change anything. */
typedef struct {
    void (*job_changed)(void *data, const JobChange *change);
    void (*slot_changed)(void *data, const char *slot, SlotChange change);
    void (*committed)(void *data); /* last; there may be new events */
    void (*batch_changed)(void *data, const char *label, SlotChange change);
} SchedObserver;

/* Any member may be NULL. Observers are called in the order in which they were added. */
void sched_observe(Sched *sched, const SchedObserver *observer, void *data);

/* Copies a store, whether or not a daemon is using it. `copy_path` gets a whole copy that is on
 * disk, or stays as it was. */
int store_backup(const char *store_path, const char *copy_path, GError **error);
