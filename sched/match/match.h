/* The matchmaker. A pass tries the first job of each group, in turn, until no slot is open:
 * firm reservations first, then by the slots' Rank, fair share, JobPrio and age. */
#pragma once

#include "sched/core/model.h"

void match_pass(Sched *sched);
