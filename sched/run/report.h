/* Counts each run once, whenever the daemon may die.
 *
 * Storing the totals with every end would cost each job a page. So they are stored now and then,
 * with the number of the last event that they include. In between, only jobs that finished in their
 * first run may end: their ads say all of that run, and the next daemon counts those of later
 * events again. Any other end, and any change to such a job, has the totals stored in the same
 * commit. */
#pragma once

#include "sched/core/model.h"
#include "sched/run/totals.h"

#define RECORD_REPORT "total"

void report_init(Sched *sched);
void report_clear(Sched *sched);
/* For each record whose key starts with RECORD_REPORT; then, once the jobs are loaded, the next. */
bool report_restore(Sched *sched, const char *key, const char *value);
void report_catch_up(Sched *sched);

/* Once the job's fate is decided. `is_lost` if the run was cut short. */
void report_add_run(const Job *job, bool is_lost);
/* In each commit, after its events; and once that has succeeded. */
void report_save(Sched *sched);
void report_saved(Sched *sched);
