/* The limits that a job is under. */
#include "sched/match/limit.h"

typedef void Source(const Job *job, Takes **takes);

static Source *const sources[] = {NULL};

Takes *limits_of(const Job *job)
{
    Takes *takes = NULL;

    for (Source *const *source = sources; *source; source++)
        (*source)(job, &takes);
    return takes;
}
