/* Policies on live jobs: the Periodic expressions, the system's, a slot's Preempt, time limits.
 * They are looked at when a job changes, and on a timer only if they depend on the time. */
#pragma once

#include "sched/core/model.h"

/* `at_start` if the daemon has just loaded it. */
void periodic_settle(Job *job, bool at_start);
void periodic_hold_for_time(Job *job);
/* An eviction that no person asked for. Each delays the next start, and too many hold the job. */
void periodic_evict(Job *job, const char *reason);
/* The job's own reason for `policy`, such as PeriodicHoldReason, or else what the policy says. */
char *periodic_reason(const Job *job, const char *policy, const Expr *expr, const Expr *reason);
/* The attributes of HTCondor's that its policies read, and that jobfs does not keep. */
GPtrArray *periodic_unkept_attributes(const Job *job);
/* The attribute that takes too many steps to evaluate, or NULL. */
const char *periodic_find_costly(const Job *job);
