/* The way on for a job that has stopped. The commands come in the order in which to type them. */
#pragma once

#include "sched/core/model.h"

void held_explain(const Job *job, GString *out);
/* All but the first line of that. It takes a DAG too. */
void held_say_cures(const Job *job, GString *out);
/* For a job that failed or was removed. */
void say_rerun(const Job *job, GString *out);
/* False, and says nothing, unless the job waits for its time. */
bool deferral_explain_wait(const Job *job, GString *out);
