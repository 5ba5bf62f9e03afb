/* The pool's members of Placement.
 *
 * A job that the engine has is given a claim that holds nothing of this machine. It stays idle,
 * with a NOTE_SLOT that starts with POOL_WAITING_MARK, until the engine says that it runs. */
#pragma once

#include "sched/core/placement.h"

/* `started` hears of the runs that have left the engine's queue for a machine. */
void pool_open(Sched *sched, Pool *pool, const ExecListener *started);
void pool_close(Sched *sched);

Executor *pool_executor_of(const Sched *sched);
void pool_queue(Job *job, bool may_start);
void pool_pass(Sched *sched);
/* The engine outlasts a power cut here. So a hand-over must be on disk before the engine hears of
 * it, and an end before its traces are cleared away. */
bool pool_needs_sync(const Sched *sched);
void pool_steer(Job *job);
GHashTable *pool_machines(const Sched *sched);
int pool_check_order(const Job *job, JobEvent event, GError **error);
int pool_check_edit(const Job *job, const char *name, GError **error);
gint64 pool_largest_mib(const Job *job);
gint64 pool_room_mib(const Job *job);
int pool_resize(Job *job, gint64 memory_mib, GError **error);
Ad *pool_claim_ad(const Job *job);

/* In sched/why/pool.c. */
bool pool_never_starts(const Job *job);
char *pool_describe_idle(const Job *job);
void pool_explain_idle(const Job *job, GString *out);
void pool_explain_idle_briefly(const Job *job, GString *out);
void pool_say_obstacles(const Job *job, const char *introduction, GString *out);
void pool_explain_running(const Job *job, GString *out);
void pool_explain_engine(const Job *job, GString *out);
