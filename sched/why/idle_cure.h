/* The commands that would get an idle job started. */
#pragma once

#include "sched/why/analysis.h"

/* Makes the change that it offers to `trial`, a copy of a job. True if more may be in the way, and
 * then `analysis` tells what. */
bool idle_say_cure(Job *trial, Analysis *analysis, GString *out);
