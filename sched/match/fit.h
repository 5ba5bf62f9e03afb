/* Whether one job fits one slot. */
#pragma once

#include "sched/match/machine.h"

typedef enum {
    VIEW_FREE,  /* the slot as it is now */
    VIEW_EMPTY, /* as it would be with no job */
    VIEW_WHOLE, /* with all that the machine has */
} View;

typedef enum {
    FIT_YES,
    FIT_TOO_SMALL,
    FIT_REQUIREMENTS,
    FIT_START,
} Fit;

Resources slot_room(const Machine *machine, const Slot *slot, View view);
/* Lasts until the slot next changes. */
const Ad *slot_view(const Machine *machine, Slot *slot, View view);
void slot_forget_views(Slot *slot);

/* The job's ad as a Start is to judge it. With VIEW_WHOLE it requests all that it would get, and
 * lasts until the next such call. */
const Ad *fit_asking(const Job *job, View view);
/* `need` may be NULL. Pays no heed to draining or reservations. */
Fit fit_judge(const Job *job, Slot *slot, View view, Resources *need);
/* For a job that requires the whole machine: a slot that meets its Requirements, if every slot's
 * Start accepts it. */
Slot *fit_whole_machine(const Job *job, Resources *need);
/* Rank, as `my` sees `target`. */
double fit_rank(const Sched *sched, const Ad *my, const Ad *target);

/* The most memory that a slot of this machine could give the job. */
gint64 fit_largest_slot_mib(const Job *job);
/* The most that it could have where it is to run, within its MaxMemory. */
gint64 fit_memory_ceiling(const Job *job);
