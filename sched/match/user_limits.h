/* What one user may have running. Against new jobs, a job counts with all that it was given for as
 * long as it has a claim, also while it lends memory or is parked. Its owner's other runs may grow
 * into the memory of one that is parked, which then waits for it. */
#pragma once

#include "sched/match/limit.h"
#include "sched/match/machine.h"

/* A source of limits_of(). */
void user_limits_take(const Job *job, Takes **takes);
/* For a request that reads the slot, and so may come to more there than was taken for it. */
bool user_limits_admit(const Job *job, const Resources *need);

/* For a nested job, whose owner's other jobs all wait for such jobs. They lend it their places and
 * CPUs, and the memory that they do not use, but no GPU. */
bool user_limits_admit_nested(const Job *job);

/* Whether a parked job may come back beside its owner's others. */
bool user_limits_admit_return(const Job *job);

/* The most memory that a job with a claim could have beside its owner's others; at least its own.
 */
gint64 user_limits_room_mib(const Job *job);
/* Whether it is paused for more than that. No room on the machine would help it then. */
bool user_limits_stop_growth(const Job *job);
