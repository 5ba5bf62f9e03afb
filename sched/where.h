/* A condition that is tried on many jobs, as in where/ and `where` selectors. */
#pragma once

#include "sched/sched.h"

/* What a job's policy, or a condition on one job, may cost. An ordinary one takes under 100. */
#define STEPS_PER_JOB_MAX 5000

/* 1 if the condition holds for the job, 0 if not, and -EFBIG if it is too costly to try on all. */
int where_test(const Expr *condition, const Job *job, GError **error);
