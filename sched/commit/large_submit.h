/* The scheduler's side of large submissions, which sched/queue.h starts. */
#pragma once

#include "sched/core/model.h"

/* Carries on with those that the last daemon left unfinished. */
void large_submits_resume(Sched *sched);
