/* Every job, in the order of ids, at 16 bytes each. */
#pragma once

#include "sched/core/model.h"

typedef struct JobTable JobTable;

JobTable *job_table_new(void);
void job_table_free(JobTable *job_table, GDestroyNotify free_job);

void job_table_add(JobTable *job_table, Job *job);
void job_table_remove(JobTable *job_table, const Job *job);
/* Counts a job that is on the job table as listed in a state, or with a `step` of -1 no longer. */
void job_table_count(JobTable *job_table, const Job *job, JobState state, int step);

Job *job_table_find(JobTable *job_table, JobId id);
/* The first job above `after`, listed or not. */
Job *job_table_next(JobTable *job_table, JobId after);
/* As queue_next() and queue_count(). */
Job *job_table_next_listed(JobTable *job_table, JobId after, JobState state, uid_t owner);
guint job_table_listed(const JobTable *job_table, JobState state);
