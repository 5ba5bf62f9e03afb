/* Pausing and draining the whole queue. */
#pragma once

#include "sched/control.h"
#include "sched/match/limit.h"

/* A line of the root `ctl`: `pause`, `resume`, or `drain [from TIME] [REASON]`. */
bool pause_is_order(const char *line);
int pause_order(Sched *sched, uid_t user, const char *line, GError **error);
/* Until a drain begins, a job's time limit must end before it. */
void pause_take(const Job *job, Takes **takes);
