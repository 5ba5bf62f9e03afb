/* HTCondor's concurrency limits. The rest of their interface is in sched/control.h. */
#pragma once

#include "sched/match/limit.h"

void concurrency_take(const Job *job, Takes **takes);
