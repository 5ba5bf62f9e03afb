/* Where a job cannot be parked: restarting it to make room, and seeing that once is enough. */
#pragma once

#include "sched/core/model.h"

bool restart_is_allowed(const Job *job);
/* Gives up the run of `loser` for the sake of `winner`, which may be the same job. */
void restart_for(Job *loser, Job *winner);
/* Lets a job that has waited out another's run go on, at the size that the other came to. */
void restart_settle(Job *job);
/* The highest peak among the running jobs like it that have outgrown their requests; else 0. */
gint64 restart_like_peak_mib(const Job *job);
