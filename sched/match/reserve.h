/* Reservations: a job that must wait keeps later jobs from taking the room that it waits for.
 * They are worked out afresh in each pass of the matchmaker, firm ones first. */
#pragma once

#include "sched/match/group_queue.h"
#include "sched/match/machine.h"

typedef enum {
    RESERVE_HOPELESS, /* no slot would take the job even when empty */
    RESERVE_NONE,     /* those that would are reserved for others */
    RESERVE_LOOSE,    /* what any one job gives back, on any slot, is enough for it */
    RESERVE_FIRM,     /* it could be passed over, so it keeps its turn from pass to pass */
} Reservation;

/* Drops the last pass's, and reserves for jobs that are paused for want of room. */
void reserve_reset(Machine *machine);
Reservation reserve_slot(const Job *job);
/* `is_first` if no job ahead of it is waiting. */
Reservation reserve_machine(const Job *job, bool is_first);
/* Nothing else may start on the slot. */
void reserve_all_of(Slot *slot, const Job *job);

/* The first slot that is reserved for the job, or NULL. */
const Slot *reserve_slot_of(const Job *job);

/* The ids of the jobs with firm reservations, oldest first. */
GArray *reserve_firm_ids(Sched *sched);
/* Makes those the only ones. They are noted in the jobs, and so survive a restart. */
void reserve_set_firm(Sched *sched, const GArray *ids);
/* For a job that joins a group, and may bring such a note. */
void reserve_recall(const Job *job);

bool reserve_admits(const Slot *slot, const Resources *need);
/* Whether any job could still start on the slot, or reserve it, in this pass. */
bool reserve_is_open(const Machine *machine, const Slot *slot);
/* They only shrink during a pass. */
void reserve_find_openings(const Machine *machine, Openings *openings);

/* Evicts jobs that a slot ranks below this one, if that makes room for it, and reserves the slot.
 * Also true while such jobs are still leaving. */
bool preempt_for(const Job *job);
