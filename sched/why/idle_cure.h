/* The commands that would get an idle job started. */
#pragma once

#include "sched/why/analysis.h"

void idle_say_cure(const Job *job, const Analysis *analysis, GString *out);
