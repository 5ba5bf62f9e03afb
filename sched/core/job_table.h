/* Every job, in the order of ids, at 16 bytes each. */
#pragma once

#include "sched/core/model.h"

Roll *roll_new(void);
void roll_free(Roll *roll, GDestroyNotify free_job);

void roll_add(Roll *roll, Job *job);
void roll_remove(Roll *roll, const Job *job);
/* Counts a job that is on the roll as listed in a state, or with a `step` of -1 no longer. */
void roll_count(Roll *roll, const Job *job, JobState state, int step);

Job *roll_find(Roll *roll, JobId id);
/* The first job above `after`, listed or not. */
Job *roll_next(Roll *roll, JobId after);
/* As queue_next() and queue_count(). */
Job *roll_next_listed(Roll *roll, JobId after, JobState state, uid_t owner);
guint roll_listed(const Roll *roll, JobState state);
