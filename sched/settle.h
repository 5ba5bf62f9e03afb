/* Draws the consequences of changes, until there are no more: policies, then matches. */
#pragma once

#include "sched/model.h"

void sched_settle(Sched *sched);
/* Only the policies. */
void settle_jobs(Sched *sched);
