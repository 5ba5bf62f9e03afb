/* The limits that a job is under. */
#include "sched/match/limit.h"
#include "sched/match/user_limits.h"

typedef void Source(const Job *job, Takes **takes);

static Source *const sources[] = {user_limits_take, NULL};

Takes *limits_of(const Job *job)
{
    Takes *takes = NULL;

    for (Source *const *source = sources; *source; source++)
        (*source)(job, &takes);
    return takes;
}
