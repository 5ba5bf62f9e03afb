/* The `why` of a job that has a time to start at. */
#pragma once

#include "sched/core/model.h"

/* False, and says nothing, unless the job waits for its time. */
bool deferral_explain_wait(const Job *job, GString *out);
void deferral_say_cure(const Job *job, GString *out);
