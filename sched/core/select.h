/* Selectors, as the ranges of ids that they stand for. */
#pragma once

#include "sched/core/model.h"

/* The listed jobs above `after` and up to `last`; or, if the two are equal, that one job. */
typedef struct {
    JobId after;
    JobId last;
    uid_t owner;
    JobId staged_with; /* if set, the jobs that are staged with that one count as listed */
    guint batch;       /* if set, only the jobs of the batch with that serial number */
} Range;

#define RANGE_EMPTY ((Range){JOB_ID_NONE, JOB_ID_NONE, ANY_OWNER, JOB_ID_NONE, 0})

/* An id, a name, a cluster number, a batch, `@USER` or `all`. ENOENT if there is no such job or
 * user. */
int range_parse(Sched *sched, uid_t user, JobId staged_with, const char *selector, Range *range,
                GError **error);
/* Takes the first job off the range; NULL if none is left. */
Job *range_take(Sched *sched, Range *range);
