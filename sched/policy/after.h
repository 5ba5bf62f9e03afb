/* The After attribute: jobs that must complete before this one starts. */
#pragma once

#include "sched/model.h"

#define AFTER_JOBS_MAX 10000

void after_init(Sched *sched);
void after_clear(Sched *sched);
/* Names and clusters are resolved now, and stored as ids. */
int after_write(Job *job, const char *text, GError **error);
/* Waits again for those of its jobs that are not completed now. */
void after_rearm(Job *job);
void after_settle(Job *job);
/* After any change to the job's state, or its leaving. */
void after_notify_dependents(Job *job);
/* EBUSY if one of its jobs cannot complete. */
int after_check_release(const Job *job, GError **error);
/* The first `most` of the jobs that it still waits for. `count` may be NULL, and gets how many
 * there are. */
GPtrArray *after_waiting(const Job *job, guint most, guint *count);
/* When an owner has been paused for a large order. */
void after_resume(Sched *sched);
