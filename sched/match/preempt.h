/* Preemption by a slot's Rank. */
#pragma once

#include "sched/match/machine.h"

/* Evicts jobs that a slot ranks below this one, if that makes room for it, and reserves the slot.
 * Also true while such jobs are still leaving. */
bool preempt_for(const Job *job);
