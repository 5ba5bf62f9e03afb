/* The index of jobs' names. queue.h has the ways to ask it. */
#pragma once

#include "sched/core/model.h"

void names_reindex(Job *job);
void names_clear(Sched *sched);
/* Whether jobs of several owners bear it. */
bool name_is_shared(const Sched *sched, const char *name);
