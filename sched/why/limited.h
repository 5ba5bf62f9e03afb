/* Why a job that a slot could take is kept back all the same. */
#pragma once

#include "sched/core/model.h"

/* Each is false, or NULL, and adds nothing unless the job is idle for such a reason. */
bool limited_explain(const Job *job, GString *out);
bool limited_explain_briefly(const Job *job, GString *out);
/* As a clause. */
char *limited_describe(const Job *job);
