/* After, AfterAny, AfterFailure and AfterStart: jobs that must complete, end, fail or start before
 * this one starts. */
#pragma once

#include "sched/core/model.h"

void after_init(Sched *sched);
void after_clear(Sched *sched);
/* Names and clusters are resolved now, and stored as ids. */
int after_write(Job *job, const char *attribute, const char *text, GError **error);
/* Waits again, for those of its jobs that are not completed once the order in hand is over. */
void after_rearm(Job *job);
void after_settle(Job *job);
/* Part of job_reindex(). */
void after_reindex(Job *job);
/* Before a job is rerun, and before it leaves the queue. */
void after_note_rerun(Job *job);
void after_note_drop(Job *job);
/* The job that failed or was removed, at the start of the chain that this one is held for. NULL if
 * there is none, or it has left the queue. */
Job *after_root(const Job *job);
/* EBUSY if one of its jobs cannot complete. */
int after_check_release(const Job *job, GError **error);
/* The first `most` of the jobs that it still waits for. `count` may be NULL, and gets how many
 * there are. */
GPtrArray *after_waiting(const Job *job, guint most, guint *count);
/* Which of those attributes holds it, or else which it waits by first. */
const char *after_attribute(const Job *job);
/* When an owner has been paused for a large order. */
void after_resume(Sched *sched);
