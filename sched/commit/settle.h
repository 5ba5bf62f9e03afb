/* Draws the consequences of changes, until there are no more: policies, then matches. */
#pragma once

#include "sched/core/model.h"

void sched_settle(Sched *sched);
/* Only the policies. */
void settle_jobs(Sched *sched);
/* Settles every job afresh: at once if there are few, and otherwise as a task, during which none
 * starts. */
void settle_all_soon(Sched *sched);
