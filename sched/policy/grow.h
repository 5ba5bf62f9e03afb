/* Giving a job more memory: in place if possible, else at its next start. */
#pragma once

#include "sched/core/model.h"

/* False if its slot has no room now. */
bool grow_in_place(Job *job, gint64 used_mib);
/* Grows the job, or leaves it paused while room is coming, or gives up its run. */
void grow_paused(Job *job);
/* The request to start again with, or 0 if the job's policy or the machine allows none. */
gint64 grow_next_request(const Job *job);
