/* An owner's groups, in the order to try them: by the slots' Rank, then by their first jobs. */
#pragma once

#include "sched/match/group.h"

/* The most that a job could still start in, or reserve, on each slot that has anything left. */
typedef struct {
    guint64 slots;
    guint32 most[SLOT_BITS][RESOURCE_MAX];
} Openings;

/* A group's rank and first job must not change while it is queued. */
void group_queue_enter(Group *group);
void group_queue_leave(Group *group);
/* After any other change. Like group_queue_leave(), it does nothing for a group that is not queued.
 */
void group_queue_update(Group *group);

int group_queue_compare(const Group *left, const Group *right);
/* The first group after `after` that is not deferred and that the openings may do for. Either may
 * be NULL. */
Group *group_queue_next(const Owner *owner, const Group *after, const Openings *openings);
const Group *group_queue_first(const Owner *owner);

guint group_queue_count_jobs(const Owner *owner);
/* How many of its owner's jobs are tried before this one. */
guint group_queue_count_ahead(const Job *job);
