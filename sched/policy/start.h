/* What a job's own attributes say of its start: IsNoopJob, StartAfter, DeferralTime and the Cron
 * ones. */
#pragma once

#include "sched/core/model.h"

/* For a job that nothing else keeps from starting. It may end the job, or hold it. */
bool start_is_due(Job *job);
bool start_is_deferred(const Job *job);
/* By its StartAfter. */
bool start_is_too_early(const Job *job);
