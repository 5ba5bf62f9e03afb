/* Jobs of one owner that no slot could tell apart form a group, and the matchmaker tries only the
 * first job of each. */
#pragma once

#include "sched/match/job_list.h"
#include "sched/match/machine.h"

#define SLOT_BITS 64

/* What a job cannot start without. Amounts too large for these are cut down to fit. */
typedef struct {
    guint64 slots; /* one of these: a bit for each slot's index, modulo SLOT_BITS */
    guint32 least[RESOURCE_MAX];
} GroupNeeds;

/* In short, why a group's jobs wait, and the pass since which that holds. */
typedef struct {
    const char *words;
    const char *request; /* the one that is too large, or empty */
    guint64 pass;
} Reason;

struct Group {
    Owner *owner;
    JobList jobs;
    double rank;  /* the best that any slot gives it */
    double share; /* what one of its jobs costs the owner */
    GroupNeeds needs;
    guint number;         /* among all groups */
    guint recheck_number; /* among those to recheck, from 1; 0 if it is not one */
    bool is_volatile;     /* the time may decide whether it matches */
    bool depends_on_load; /* so may the jobs that are running */
    bool is_queued;       /* false if no slot will take it, or it is limited */
    bool is_limited;      /* its first job waits in the line of a limit */
    bool is_deferred;     /* passes leave it out */

    /* Of group_queue.c. The last three sum up this group and all beneath it. */
    guint32 height;
    Group *sides[2];
    GroupNeeds any_needs;
    guint all_jobs;
    guint all_groups;

    Reason reason;

    char key[];
};

void groups_init(Sched *sched);
void groups_clear(Sched *sched);
/* Both are safe to repeat. */
void group_join(Job *job);
void group_leave(Job *job);
/* No slot would take its first job even when empty, though one may later. */
void group_recheck_later(Group *group);

/* Takes a queued group out of the queue if a limit has no room for its jobs; and puts it back. */
bool group_meets_limit(Group *group);
void group_let_go(Group *group);

/* The slots have changed; `regroup` if they can now tell more jobs apart. */
void groups_outdate(Sched *sched, bool regroup);
/* Does a little of the work that this and the passing of time make, and asks for another pass if
 * more is left. False while the queues are not fit to be used. */
bool groups_review(Sched *sched);
/* Some wait their turn to be looked at, which takes a pass each second. */
bool groups_are_deferred(const Sched *sched);

static inline Job *group_head(const Group *group)
{
    return group->jobs.first;
}

/* Whether some slot is known to take its jobs once it has room. `group` may be NULL. */
static inline bool group_can_start(const Group *group)
{
    return group && group->is_queued && !group->recheck_number;
}

/* Sets its rank, share and needs. False if no slot would take it, now or when empty. */
bool group_find_needs(Group *group);
static inline guint32 needs_amount(gint64 amount)
{
    return (guint32)CLAMP(amount, 0, G_MAXUINT32 - 1);
}
