/* What becomes of a job whose program has ended by itself. */
#pragma once

#include "sched/core/model.h"

/* Those of Outcome.message. */
void exit_take_warnings(Job *job, const char *message);
void exit_apply(Job *job, const Outcome *outcome);
/* "it exited with status 3", or the signal that ended it. */
char *exit_describe(const Job *job);
