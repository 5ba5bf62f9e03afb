/* What a job's own attributes say of its start: IsNoopJob, DeferralTime and the Cron ones. */
#pragma once

#include "sched/core/model.h"

#define HOLD_DEFERRAL 20

/* For a job that nothing else keeps from starting. It may end the job, or hold it. */
bool start_is_due(Job *job);
/* These two add to `why`. The first is false, and says nothing, unless the job waits for its time.
 */
bool start_explain_wait(const Job *job, GString *out);
void start_say_cure(const Job *job, GString *out);
bool start_is_deferred(const Job *job);
