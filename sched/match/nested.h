/* Jobs that other jobs wait for with `jobfs run --wait`, and that name them in CallerJob.
 *
 * While a job waits, it is charged no CPUs and only the memory that it uses. One of its nested jobs
 * at a time goes before the queue and its reservations, since those wait for the outer job's end.
 */
#pragma once

#include "sched/match/machine.h"

/* Keeps the outer job's list of its nested jobs up to date. */
void nested_settle(Job *job);
/* Lessens what an outer job is charged. */
void nested_lend(const Job *outer, Resources *held);
/* For a parked job: whether another waits for it, and none runs that could end and make room. */
bool nested_is_last_to_work(const Job *job);
/* Before each pass of the matchmaker. */
void nested_take_turns(Sched *sched);
