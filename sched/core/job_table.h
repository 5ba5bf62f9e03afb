/* Every job, in the order of ids, at 16 bytes each. */
#pragma once

#include "sched/core/model.h"

typedef struct JobTable JobTable;

JobTable *job_table_new(void);
void job_table_free(JobTable *table, GDestroyNotify free_job);

void job_table_add(JobTable *table, Job *job);
void job_table_remove(JobTable *table, const Job *job);
/* Counts a job that is in the table as listed in a state, or with a `step` of -1 no longer. */
void job_table_count(JobTable *table, const Job *job, JobState state, int step);

Job *job_table_find(JobTable *table, JobId id);
/* The first job above `after`, listed or not. */
Job *job_table_next(JobTable *table, JobId after);
/* As queue_next() and queue_count(). */
Job *job_table_next_listed(JobTable *table, JobId after, JobState state, uid_t owner);
guint job_table_listed(const JobTable *table, JobState state);
