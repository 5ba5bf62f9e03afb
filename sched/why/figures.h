/* What `why` says of the memory that a run used. */
#pragma once

#include "sched/core/model.h"

/* For a job that has completed or failed. */
void figures_say_peak(const Job *job, GString *out);
/* Of thrashing, and of shared memory that is left behind. */
void figures_warn(const Job *job, GString *out);
