/* The signals that stop a job. */
#pragma once

#include "conf/signals.h"
#include "sched/core/model.h"

/* What asks the job to stop on its way to that state. */
int job_stop_signal(const Job *job, JobState next);
