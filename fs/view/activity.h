/* The cells of the `activity` table, which tell of a job's last run. They come from its ad alone,
 * since that is all that is left of a job in the history. */
#pragma once

#include "conf/period.h"
#include "fs/view/grid.h"
#include "sched/sched.h"

/* Whether it has run, and the time from its first start to its last end touches the period. */
bool activity_is_in(Period period, JobState state, const Ad *ad, gint64 now_s);
/* STARTED, ENDED, TIME, CPU and RUNS. */
void activity_add_times(Grid *grid, JobState state, const Ad *ad, gint64 now_s);
/* NULL while it runs. */
char *activity_reason(JobState state, const Ad *ad);
