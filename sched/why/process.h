/* What `why` says of a job's command and its processes. */
#pragma once

#include "sched/core/model.h"

/* For a job that has failed: the environment that a shell's builtin gave it, if that can matter. */
void process_explain_environment(const Job *job, GString *out);
/* In any state: what was killed, earlier errors, and what is amiss with its script. */
void process_warn(const Job *job, GString *out);
