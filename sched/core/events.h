/* The record of what happened: the queue's events and each job's log. Entries wait here for the
 * commit that they belong to. */
#pragma once

#include "sched/core/model.h"

void journal_init(Sched *sched);
void journal_clear(Sched *sched);

/* `name` is a literal. */
void journal_event(const Job *job, const char *name, const char *detail);
void journal_log(Job *job, LogKind kind, const char *reason);
/* For the entry that follows from the ad. */
void journal_log_submitted(Job *job);

/* After the jobs are loaded: charges their logs. */
void journal_load(Sched *sched);
void journal_save(Sched *sched);
/* After a commit, or its undoing. */
void journal_reset(Sched *sched, bool committed);
