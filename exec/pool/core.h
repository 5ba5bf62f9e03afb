/* The inside of the pool executor. */
#pragma once

#include "conf/refusal.h"
#include "exec/pool/engine.h"
#include "exec/pool/pool.h"

#define POOL_FOLDER "pool"
#define BATCH_SUFFIX ".batch"

typedef struct OwnerWorker OwnerWorker;
typedef struct OwnerSession OwnerSession;
typedef struct Foreigners Foreigners;
typedef struct Bundler Bundler;
typedef struct Bundle Bundle;

/* All that is needed to submit a run. Immutable, so a worker may read it. */
typedef struct {
    EngineJob job;
    Context *identity; /* the job's context without its environment */
    GBytes *identity_bytes;
} JobSpec;

/* One submission, from before it is made until the last of its runs is done with. */
typedef struct {
    char *token;
    char *spool;
    Context *identity;
    GArray *runs; /* RunId */
    bool is_accepted;
    guint followed; /* how many of its runs still are */
} Batch;

typedef struct {
    RunId id;
    OwnerSession *session;
    Bundle *bundle;  /* if it is one: that hears of it, and not the listener */
    JobSpec *spec;   /* until the engine may have it */
    char *refusal;   /* why it cannot be submitted */
    bool goes_alone; /* a batch with it was refused */
    bool is_offered; /* it is in the submission that is under way */
    guint deferrals; /* how often the engine has put it off */
    gint64 retry_us;
    Batch *batch; /* from then on */
    guint index;
    char *engine_id;

    guint orders;    /* a bit for each EngineOrder that is due */
    GArray *signals; /* int: those that are due */
    bool is_stopping;
    bool is_withdrawing;
    bool is_suspended;
    gint64 cancel_again_us;

    bool is_unheard;   /* adopted, and the engine has yet to answer for it */
    bool is_listed;    /* the engine knew it when last asked, so its id is not another job's */
    gint64 missing_us; /* since when the engine has not known it */
    char *told;        /* the last placement reported, as text */
    Usage usage;
    bool has_started;
    bool has_ended; /* the listener has heard so, or is not to hear */
    bool is_forgotten;
    bool is_gone; /* the engine has nothing more to do for it */
} PoolRun;

/* Waits twice as long after each failure. */
typedef struct {
    gint64 until_us;
    gint64 delay_us;
    char *problem;
    bool is_answer; /* the problem is no failure of the engine, and only some jobs' */
} Backoff;

/* One owner's dealings with the engine. Orders and queries go one at a time, so no answer is older
 * than an order. Submissions go beside them, since one can take minutes. */
struct OwnerSession {
    Pool *pool;
    Context *identity;
    GPtrArray *unsent; /* PoolRun, oldest first */
    GPtrArray *sent;
    GPtrArray *spent; /* Batch: those to clear away */
    OwnerWorker *worker;
    GPtrArray *involved; /* the runs that the worker is about */
    OwnerWorker *submitter;
    gint64 submitting_us; /* since when */
    guint timer;
    gint64 query_us; /* the next is not before this */
    gint64 spool_us; /* when to read the spools next */
    gint64 spool_delay_us;
    guint batch_limit; /* 0, or the size to try since the engine had no room for a batch */
    Backoff submitting;
    Backoff asking;
};

struct Pool {
    Executor base;
    Executor *local; /* for kept output, and the facts of this machine */
    const Engine *engine;
    const PoolListener *listener;
    PoolConfig config;
    gint64 interval_us; /* between polls */
    char *directory;
    GHashTable *runs;     /* RunId to PoolRun, until it is forgotten */
    GHashTable *sessions; /* by uid */
    GPtrArray *batches;
    guint largest_batch; /* 0, or the engine's own limit */

    Foreigners *foreigners;
    Bundler *bundler;

    GPtrArray *machines;
    OwnerWorker *poll;
    guint poll_timer;
    gint64 polled_us;
    char *poll_problem;

    ExecFacts facts;
    char *reason;
};

/* worker.c: blocking work for one owner, on a thread of its own. */
typedef struct {
    int (*work)(EngineCall *call, void *data, GError **error);
    void (*done)(void *data, const GError *error); /* on the main loop */
    GDestroyNotify free;                           /* may be NULL */
    bool keeps_limits; /* its commands get the identity's rlimits, which an engine may pass on */
} OwnerWorkerKind;

OwnerWorker *owner_worker_start(const Pool *pool, const Context *identity,
                                const OwnerWorkerKind *kind, void *data);
/* Calls `done` at once if the work ends within that time. */
void owner_worker_await(OwnerWorker *worker, gint64 most_us);
/* Without `done`. Takes NULL. */
void owner_worker_abandon(OwnerWorker *worker);

/* job_spec.c */
int job_spec_new(Pool *pool, const Launch *launch, JobSpec **spec, GError **error);
void job_spec_free(JobSpec *spec);

/* batch.c: the record on disk that outlasts a crash. */
Batch *batch_new(const char *directory, Context *identity, const RunId *runs, guint count);
void batch_free(Batch *batch);
/* These three block. */
int batch_save(const Batch *batch, PoolEngine engine, bool is_accepted, GError **error);
int batch_make_spool(const Batch *batch, GError **error);
void batch_erase(const Batch *batch);
/* Refuses if one belongs to another engine. */
int batches_load(const char *directory, PoolEngine engine, GPtrArray *batches, GError **error);

/* owner_session.c */
OwnerSession *owner_session_get(Pool *pool, Context *identity);
void owner_session_free(OwnerSession *session);
/* Has it look for work, from the main loop. */
void owner_session_wake(OwnerSession *session);
/* Something has happened, so more may: the spools are read again soon. */
void owner_session_hurry(OwnerSession *session);
void owner_session_back_off(OwnerSession *session, Backoff *backoff, const GError *error);
void owner_session_work_done(OwnerSession *session, Backoff *backoff, const GError *error);
void engine_status_clear(EngineStatus *status);
PoolRun *pool_run_new(OwnerSession *session, RunId id);
void pool_run_place(const PoolRun *run, const RunPlace *place);
void pool_run_end(PoolRun *run, Outcome outcome);
Outcome outcome_unknown(EndCause cause, const char *message);

void owner_session_submit(OwnerSession *session);
/* Each of these starts a worker if it has work to do, and says whether it did. */
bool owner_session_give_orders(OwnerSession *session);
bool owner_session_query(OwnerSession *session);

/* foreign.c: the jobs that the daemon's owner submitted without jobfs. */
Foreigners *foreigners_new(Pool *pool);
void foreigners_free(Foreigners *foreigners);
void foreigners_wake(Foreigners *foreigners);
/* Ignored if that is not the run of a foreign job. */
void foreigners_order(Foreigners *foreigners, RunId id, const char *verb, gint64 number);
/* Why they cannot be listed just now, or NULL. */
const char *foreigners_problem(const Foreigners *foreigners);

/* bundle/: short runs that share jobs of the engine. Open it once the batches are restored. */
void bundler_open(Pool *pool);
void bundler_close(Pool *pool);
guint bundler_count(const Pool *pool);
/* Ignored if that run is no task. */
void bundler_withdraw(Pool *pool, RunId id);
void bundle_placed(Bundle *bundle, const RunPlace *place);
void bundle_ended(Bundle *bundle, const Outcome *outcome);

/* machine_poll.c: the pool's machines. */
void machine_poll_start(Pool *pool);

/* runs.c, and the two members of its table that executor.c has. */
extern const ExecOps pool_ops;
const ExecFacts *pool_exec_facts(Executor *executor);
int pool_configure(Executor *executor, const Config *config, GError **error);
/* Follows the runs of an earlier daemon's batch. Those that nobody adopts are cancelled. */
void pool_restore(Pool *pool, Batch *batch);

static inline guint order_bit(EngineOrder order)
{
    return 1U << order;
}
