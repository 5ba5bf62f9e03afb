/* Where the rest of the scheduler calls on the pool. With no pool, `sched->pool` is NULL.
 *
 * A job that the engine has is given a claim that holds nothing of this machine. It stays idle,
 * with a NOTE_SLOT that starts with POOL_WAITING_MARK, until the engine says that it runs. */
#pragma once

#include "exec/pool/pool.h"
#include "sched/core/model.h"
#include "sched/core/state.h"

#define POOL_WAITING_MARK '@'

/* `started` hears of the runs that have left the engine's queue for a machine. */
void pool_open(Sched *sched, Pool *pool, const ExecListener *started);
void pool_close(Sched *sched);
Executor *pool_executor_of(const Sched *sched);
void pool_steer(Job *job);

/* Whether it is the pool, and not this machine, that runs the job. */
static inline bool pool_takes(const Job *job)
{
    return job_sched(job)->pool &&
           (job->claim ? ad_string(job->ad, NOTE_POOL_CUSTOM) != NULL : !pool_runs_here(job->ad));
}

/* For every job, as the last step of settling it. Returns pool_takes(). */
bool pool_settle(Job *job, bool may_start);
/* Hands over as many jobs as may go. */
void pool_pass(Sched *sched);

/* The engine outlasts a power cut here. So a hand-over must be on disk before the engine hears of
 * it, and an end before its traces are cleared away. True if the coming commit has either. */
bool pool_needs_sync(const Sched *sched);

/* The rest are for jobs that the pool takes. */
gint64 pool_largest_mib(const Job *job);
/* Refuses what the engine cannot do. */
int pool_check_order(const Job *job, JobEvent event, GError **error);
int pool_refuse_resize(const Job *job, GError **error);
Ad *pool_claim_ad(const Job *job);
void pool_explain_idle(const Job *job, GString *out);
void pool_explain_idle_briefly(const Job *job, GString *out);
/* As idle_describe() and idle_say_obstacles(). */
char *pool_describe_idle(const Job *job);
void pool_say_obstacles(const Job *job, const char *introduction, GString *out);
bool pool_never_starts(const Job *job);
void pool_explain_running(const Job *job, GString *out);
/* For any state: what the engine has to do with it. */
void pool_explain_engine(const Job *job, GString *out);

/* The pool's machines, and the slots of its running jobs. */
GPtrArray *pool_slot_names(const Sched *sched);
/* NULL unless it is one of the pool's machines. */
Ad *pool_machine(const Sched *sched, const char *slot);
/* NULL unless the slot is the pool's. */
const char *pool_slot_state(const Sched *sched, const char *slot);
