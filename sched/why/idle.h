/* Why an idle job is not running: never, or not yet. */
#pragma once

#include "sched/model.h"

void idle_explain(const Job *job, GString *out);
void idle_explain_briefly(const Job *job, GString *out);
