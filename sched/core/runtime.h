/* The time that a job has run. Its ad holds the totals of the runs that have ended, so that nothing
 * has to be written while one goes on; the present run is added for whoever looks. */
#pragma once

#include "sched/core/model.h"
#include "sched/core/references.h"

/* Whether the clock alone changes any of these attributes of the job. */
bool runtime_is_read_by(const Job *job, const References *references);
/* Adds a run that has ended to the totals. The time of one that was cut short is not committed. */
void runtime_add_run(Job *job, const Usage *usage, gint64 wall_us, bool is_committed);
/* Adds the present suspension to the total, as it ends. */
void runtime_add_suspension(Job *job);
/* Keeps count of the time for which jobfs has the run paused or parked, which no limit includes. */
void runtime_note_waiting(Job *job, bool is_waiting);
/* And of the time for which its latest run had no slot. */
void runtime_note_parked(Job *job, bool is_parked);
gint64 runtime_parked_us(const Job *job);

typedef struct {
    const char *attribute; /* or the key of the configuration */
    HoldCode code;
    gint64 seconds; /* 0 for none */
} TimeLimit;

/* The shorter of the job's two limits on one run. */
TimeLimit runtime_own_limit(const Job *job);
/* The one in force: that, or its owner's default, and at most its owner's largest. */
TimeLimit runtime_limit(const Job *job);
