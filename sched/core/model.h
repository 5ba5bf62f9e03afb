/* The scheduler's data. Private to sched/.
 *
 * A job's truth is its state and its ad, which are what the store keeps. Everything else here is
 * derived from those two, so that undoing a change and recovering after a restart are the same
 * work: put the ad back, and derive again. */
#pragma once

#include "conf/attributes.h"
#include "conf/budget.h"
#include "conf/refusal.h"
#include "sched/core/clock.h"
#include "sched/core/notes.h"
#include "sched/job.h"
#include "sched/learn/estimator.h"
#include "sched/queue.h"

typedef struct Store Store;
typedef struct Hooks Hooks;
typedef struct Placement Placement;
typedef struct SharedTable SharedTable;
typedef struct Settings Settings;
typedef struct Index Index;
typedef struct Batches Batches;
typedef struct Events Events;
typedef struct Transaction Transaction;
typedef struct Matcher Matcher;
typedef struct Report Report;
typedef struct Retention Retention;
typedef struct Shared Shared;
typedef struct Machine Machine;
typedef struct Claim Claim;
typedef struct Group Group;
typedef struct Dags Dags;
typedef struct PoolLink PoolLink;
typedef struct Afters Afters;

typedef struct {
    Sched *sched;
    uid_t uid;
    char *name;
    guint jobs; /* listed ones */
    guint unfinished;
    guint drafts;
    Budget budget;
    gssize allowed_bytes;    /* whatever the limit, during a step of an order that was accepted */
    guint pauses;            /* tasks that keep its jobs from starting */
    gint64 backoff_until_us; /* after a shortage, none starts for `backoff_us` */
    gint64 backoff_us;

    Group *groups; /* the queue of those that might start */
    const Group *last_blocked;
    double share_held; /* CPUs, or their worth in memory, that its jobs hold now */
    double share_used; /* the decayed average of that */
    gint64 share_updated_us;
    double share_saved; /* what it holds, by the store */
} Owner;

/* A job as it was at the last commit. */
typedef struct {
    Ad *ad; /* NULL if the job is new */
    Shared *common;
    Shared *context;
    gint64 modified_us;
    JobId staged_with; /* of a new job in a large submission: the first job of that */
    JobState state;
    bool listed;
    bool unsaved; /* false if only measurements changed: the executor keeps those */
    bool logged;
    bool sampled;
} Snapshot;

/* A run's memory over time, as far as this daemon has seen it. */
typedef struct {
    gint64 mib; /* at the last report; 0 before the first */
    gint64 reported_us;
    gint64 counted_us; /* its time until then, unparked */
    double mib_us;
    gint64 recent_mib; /* its latest peak, which lasted until `recent_us` */
    gint64 recent_us;
    guint like_share; /* from estimator_used_share() */
    gint64 next_lookup_us;
} Use;

/* What the executor has been told about a run, and what it has reported. */
typedef struct {
    RunId id;
    Executor *executor;
    Limits limits;
    bool suspended;
    bool is_expendable;
    ParkOrder park_order;
    bool is_parked; /* as reported, until it is ordered back */
    bool has_old_keeper;
    bool is_releasing; /* from its engine's hold */
    bool has_ended;    /* and its time is in the job's totals */
    gint64 ended_us;   /* the date of that, if it ran here */
    int stop_signal;
    gint64 deadline_us; /* 0 for none */
    int deadline_signal;
    Usage usage;
    Use use;
    gint64 logged_peak_kib;
    gint64 logged_us;
    GArray *samples;
    gint64 samples_saved_us;
    bool samples_due;
} Run;

struct Job {
    JobId id;
    Ad *ad;
    Shared *common; /* the ad's parent */
    Shared *context;
    Owner *owner;
    gint64 modified_us;
    JobState state : 8;
    bool listed : 1;
    bool dropped : 1;

    bool unsettled : 1;
    bool is_indexed : 1;
    bool indexed_listed : 1;
    bool indexed_staged : 1;
    bool is_in_batch : 1; /* as of the last commit */
    JobState indexed_state : 8;
    gint32 priority; /* JobPrio, as its group has it sorted */
    guint32 bytes;   /* as charged to its owner, with the next */
    guint32 log_bytes;
    char *indexed_name;
    Group *group;
    GSequenceIter *place; /* among the finished */
    GSequenceIter *timer;
    Claim *claim;
    Run *run;
    Snapshot *before; /* NULL unless changed since the last commit */
};

/* Each module keeps its own state behind its member. They are in the order of the floors. */
struct Sched {
    Config *config;
    Executor *executor;
    const Hooks *hooks;
    const Placement *placements[3]; /* the pool, if there is one; this machine; NULL */
    char *mount_path;
    uid_t daemon_owner;

    Estimator *estimator;
    Store *store;
    SteadyClock clock;
    SharedTable *shared;
    Settings *settings;
    Index *index;
    Batches *batches;
    Events *events;
    GQueue tasks;
    Transaction *transaction;
    Machine *machine;
    Matcher *matcher;
    Report *report;
    Afters *afters;
    Retention *retention;
    Dags *dags;
    PoolLink *pool; /* NULL unless an engine runs the jobs */
};

static inline Sched *job_sched(const Job *job)
{
    return job->owner->sched;
}

/* A date, unlike sched_now_us(). */
static inline gint64 sched_date_s(const Sched *sched)
{
    return sched_date_us(sched) / G_USEC_PER_SEC;
}

static inline gint64 kib_to_mib(gint64 kib)
{
    return (kib + 1023) / 1024;
}

/* Part of a submission that has yet to be accepted whole. */
static inline bool job_is_staged(const Job *job)
{
    return !job->listed && ad_get_own(job->ad, NOTE_STAGED);
}

/* JOB_ID_NONE unless it is being added to one. */
static inline JobId job_staged_with(const Job *job)
{
    return job->before ? job->before->staged_with : JOB_ID_NONE;
}

static inline bool job_state_is_active(JobState state)
{
    return state == JOB_RUNNING || state == JOB_SUSPENDED;
}

/* Running or suspended, as opposed to on its way out of a slot. */
static inline bool job_is_active(const Job *job)
{
    return job->claim && job_state_is_active(job->state);
}

/* Whether the executor has been given the run that the job's slot is held for. */
bool run_is_current(const Job *job);
