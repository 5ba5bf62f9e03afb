/* Draws the consequences of changes, until there are no more: policies, then matches. */
#pragma once

#include "sched/core/model.h"

/* `at_start` for the jobs that have just been loaded. */
void sched_settle(Sched *sched, bool at_start);
/* Settles every job afresh: at once if there are few, and otherwise as a task, during which none
 * starts. */
void settle_all_soon(Sched *sched);
