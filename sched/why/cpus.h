#pragma once

#include "sched/core/model.h"

/* If its present or last run has kept far more CPUs busy than it was given. */
void cpus_warn(const Job *job, GString *out);
