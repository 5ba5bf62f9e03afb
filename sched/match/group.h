/* The line for slots. Jobs of one owner that no slot could tell apart form a group, and the
 * matchmaker tries only the first job of each. */
#pragma once

#include "sched/model.h"

struct Group {
    char *key;
    Owner *owner;
    GSequence *jobs;      /* by JobPrio, then age */
    GSequenceIter *place; /* in its owner's order; NULL if no slot will take it */
    double rank;          /* the best that any slot gives it */
    double share;         /* what one of its jobs costs the owner */
    bool is_volatile;     /* the time may decide whether it matches */
    bool depends_on_load; /* so may the jobs that are running */
};

void groups_init(Sched *sched);
/* Both are safe to repeat. */
void group_join(Job *job);
void group_leave(Job *job);
/* For when the slots have changed: every job joins afresh as it is settled. */
void groups_dissolve(Sched *sched);

Job *group_head(const Group *group);
/* How many of its owner's jobs are tried before this one. */
guint group_jobs_ahead(const Job *job);
/* How many of the owner's jobs are in line. */
guint group_jobs_in_line(const Owner *owner);
