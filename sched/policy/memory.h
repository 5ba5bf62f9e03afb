/* What happens to a job that outgrows its memory, and when its request is changed. */
#pragma once

#include "sched/core/model.h"

/* Acts on a job that is paused at its limit, and lets none sit idle above its request. */
void memory_settle(Job *job);
void memory_unsettle_paused(Sched *sched);

/* From the executor. */
void memory_usage_changed(Job *job);
void memory_run_paused(Job *job);
void memory_run_killed(Job *job);

/* Ends the job's run, if it has one, since it cannot go on where it is: the job starts again with
 * more, or is held or removed. */
void memory_give_up_run(Job *job);

/* After a user's write: resizes a running job, or releases one held for memory. */
int memory_request_written(Job *job, GError **error);
/* Likewise for MaxMemory and RequiresWholeMachine. */
void memory_ceiling_written(Job *job);
/* EBUSY if the job would only be held again. */
int memory_check_release(const Job *job, GError **error);
/* The command that gives the job more. */
char *memory_cure(const Job *job);

/* False if its slot has no room now. */
bool grow_in_place(Job *job, gint64 used_mib);
/* Grows the job, or leaves it paused while room is coming, or makes room. */
void grow_paused(Job *job);
/* What a parked job must have to come back; or if `is_ample`, to stay for long. */
gint64 grow_return_mib(const Job *job, bool is_ample);
/* The request to start again with, or 0 if the job's policy or the machine allows none. */
gint64 grow_next_request(const Job *job);

/* Whether it is paused at its charge, within its limit. */
bool lender_is_paused(const Job *job);
/* Raises its charge, or leaves it paused while room is made. */
void lender_reclaim(Job *job);

/* EBUSY, with nothing changed, if that cannot be done in place. */
int resize_to_request(Job *job, GError **error);
/* How that is done on this machine. */
int resize_in_place(Job *job, gint64 wanted, GError **error);
