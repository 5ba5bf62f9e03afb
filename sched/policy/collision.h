/* Making room for a job that is paused until it can have more memory. */
#pragma once

#include "sched/core/model.h"

/* Leaves it paused while room is coming. Otherwise parks jobs, or failing that restarts one. */
void collision_resolve(Job *job, gint64 more_mib);

/* Sees to it that `more_mib` will be free beside the job, by parking the fewest of the jobs that
 * `may_park` accepts: suspended ones first, then the youngest. False, with none parked, if even all
 * of them would not do. */
bool collision_park_for(Job *job, gint64 more_mib,
                        bool (*may_park)(const Job *other, const Job *job));
