/* Counted limits, such as a batch's MaxRunning. A job takes an amount of each of its limits for as
 * long as it has a claim, here or in a pool, and starts only if all of them have room.
 *
 * A job that finds a limit full waits in that limit's line, for its whole group, and is not tried
 * again until there is room. */
#pragma once

#include "sched/core/model.h"

#define LIMIT_NONE G_MAXINT32 /* a capacity */

typedef struct Take {
    const char *kind; /* a word or two for the `queue` table, such as "MaxRunning" */
    char *name;       /* unique, and fit to follow "the limit on" */
    double amount;
    double capacity;
    bool is_bound; /* each job is held against the whole capacity, and nothing is counted */
    /* A command that makes room for the job. May be NULL. */
    char *(*cure)(const Job *job, const struct Take *take);
} Take;

/* Take. NULL stands for none, so that a job without limits costs no allocation. */
typedef GArray Takes;

/* Takes over the name. */
void limit_take(Takes **takes, Take take);
/* In limit_sources.c, which has a function for each sort of limit. */
Takes *limits_of(const Job *job);

void limits_init(Sched *sched);
void limits_clear(Sched *sched);
/* Brings what the job holds up to date. Safe to repeat. */
void limits_reindex(Job *job);
/* After a capacity has changed. With `regroup`, jobs may also take what they did not before. */
void limits_changed(Sched *sched, bool regroup);

double limit_used(const Sched *sched, const char *name);
/* The one of `takes` that has no room, or NULL. One that never will goes first. */
const Take *limit_in_the_way(const Sched *sched, const Takes *takes);
/* Whether the job alone asks for more than some limit has. */
bool limit_is_hopeless(const Job *job);

/* If a limit has no room for the job, puts it in that line. It then comes back through
 * limits_wake(): its group is queued again or, if it has none, it is settled again. */
bool limit_keeps_back(const Job *job);
void limit_stop_waiting(const Job *job);
/* Before each pass. */
void limits_wake(Sched *sched);
