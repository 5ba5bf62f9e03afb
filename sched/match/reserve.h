/* Reservations: a job that must wait keeps later jobs from taking the room that it waits for.
 * They are worked out afresh in each pass of the matchmaker. */
#pragma once

#include "sched/match/machine.h"

typedef enum {
    RESERVE_HOPELESS, /* no slot would take the job even when empty */
    RESERVE_NONE,     /* those that would are reserved for others */
    RESERVE_LOOSE,    /* the end of any one job makes room for it */
    RESERVE_FIRM,     /* room must be saved up, so it keeps its turn from pass to pass */
} Reservation;

/* Drops the last pass's, and reserves for jobs that are paused for want of room. */
void reserve_reset(Machine *machine);
Reservation reserve_slot(const Job *job);
/* `is_first` if no job ahead of it is waiting. */
Reservation reserve_machine(const Job *job, bool is_first);
/* Nothing else may start on the slot. */
void reserve_all_of(Slot *slot, const Job *job);

bool reserve_admits(const Slot *slot, const Resources *need);
/* Whether any job could still start on the slot, or reserve it, in this pass. */
bool reserve_is_open(const Machine *machine, const Slot *slot);
