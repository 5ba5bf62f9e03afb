/* Parking a job, and finding it a slot again.
 *
 * From the order until the executor's report, a job keeps all that it holds. Once it is parked, its
 * claim has no slot, CPUs or memory, but keeps its disk and whatever has ids, such as GPUs. */
#pragma once

#include "sched/match/machine.h"

typedef enum {
    PARK_NONE,
    PARK_FOR_JOB,    /* another needs its memory, or it needs more than there is now */
    PARK_FOR_RANK,   /* a slot prefers another */
    PARK_FOR_OTHERS, /* programs that are no jobs need its memory */
    PARK_ON_REQUEST, /* by the verb, while it was running */
    PARK_SUSPENDED,  /* likewise, while it was suspended */
} ParkCause;

ParkCause park_cause(const Job *job);
/* Whether this machine can park at all. */
bool park_is_in_force(const Sched *sched);
/* False too if it is parked already, or if that has failed lately. */
bool park_is_possible(const Job *job);
/* Whether the method in force is known to refuse such a job, started or not. */
bool park_is_ruled_out(const Job *job);
void park_begin(Job *job, ParkCause cause, const char *reason);

/* From the executor. Both are safe to repeat. */
void park_done(Job *job);
void park_failed(Job *job, const char *reason);
/* For one that got a slot and lost it again before a commit: the executor will report nothing. */
void park_settle(Job *job);

/* Whether `a` began its run after `b`. */
bool started_later(const Job *a, const Job *b);

/* The parked jobs that wait for a slot, oldest first; NULL if there is none. */
GPtrArray *parked_waiting(const Sched *sched);
/* Gives each of those that goes before a new job of this rank a slot, or else a reservation, and
 * takes it off the list. */
void parked_take_turns(GPtrArray *waiting, double rank);
/* Whether a slot of at least that size would take it back. */
bool parked_has_slot_of(const Job *job, gint64 memory_mib);
/* The slot that it waits for; NULL if it needs the machine to itself. */
Slot *parked_slot_awaited(const Job *job);
