/* Jobs in order of JobPrio and then age, at little more than a pointer each. */
#pragma once

#include "sched/core/model.h"

/* Starts as all zeroes. A job's `priority` must not change while it is on one. */
typedef struct {
    Job *first;
    GPtrArray *pages; /* the others, as GPtrArrays that are never empty; NULL if there are none */
    guint count;
} JobList;

int job_list_compare(const Job *left, const Job *right);
void job_list_add(JobList *list, Job *job);
void job_list_remove(JobList *list, const Job *job);
/* The job need not be on it. */
guint job_list_count_before(const JobList *list, const Job *job);
void job_list_clear(JobList *list);
