/* A draft that has an ArrayRange becomes a cluster, with a job for each task, as it is submitted.
 */
#pragma once

#include "conf/array.h"
#include "sched/core/model.h"

/* Makes the draft the first task, and gives the numbers of all. Nothing changes if it refuses. */
int array_begin(Job *draft, bool is_staged, Array *array, GError **error);
/* A draft like the first, for the task at that place. */
Job *array_add(const Job *first, const Array *array, guint place);
