/* The ways of finding jobs, which all follow from each job's state and ad. */
#pragma once

#include "sched/core/model.h"

void index_init(Sched *sched);
/* Frees the jobs too. */
void index_clear(Sched *sched);

/* Brings every index up to date with the job. Safe to repeat. A job joins a group
 * only when it is settled. */
void job_reindex(Job *job);

/* Whether jobs of several owners bear it. */
bool name_is_shared(const Sched *sched, const char *name);
const GPtrArray *index_owners(const Sched *sched);
/* Creates the owner if need be. */
Owner *owner_get(Sched *sched, uid_t uid);

/* The first job, listed or not, whose id is above `after`. */
Job *index_next(Sched *sched, JobId after);

/* Has the job settled again at that time, unless an earlier one is set. */
void job_wake_at(Job *job, gint64 time_us);
void job_cancel_wake(Job *job);
gint64 timers_next_us(const Sched *sched);
void timers_fire(Sched *sched);
guint timers_count(const Sched *sched);
