/* Does the work of DAGs that blocks, on threads. */
#pragma once

#include "sched/dag/model.h"

void runner_wake(const Dag *dag);
/* What it has under way is no longer wanted. */
void runner_abandon(const Dag *dag);
void runner_free(void *data);
