/* The record of what happened: the queue's events and each job's log. Entries wait here for the
 * commit that they belong to. */
#pragma once

#include "sched/core/model.h"

void events_init(Sched *sched);
void events_clear(Sched *sched);

/* `name` is a literal. */
void events_add(const Job *job, const char *name, const char *detail);
/* How many wait for the commit, and taking back all but so many of them. */
guint events_pending(const Sched *sched);
void events_truncate(Sched *sched, guint count);
void job_log_add(Job *job, LogKind kind, const char *reason);
/* Only notes that there is one: enough for the first, which follows from the ad. */
void job_log_note_entry(Job *job);

/* After the jobs are loaded: charges their logs. */
void events_load(Sched *sched);
void events_save(Sched *sched);
/* After a commit, or its undoing. */
void events_reset(Sched *sched, bool committed);
