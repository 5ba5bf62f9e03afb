/* A job's usage over time, in bounded space however long it runs. */
#pragma once

#include "sched/core/model.h"

/* Adds the latest usage of the job's run. */
void samples_add(Job *job, gint64 time_us, gint64 memory_kib);
/* Within a commit: writes the series if that is due. */
void samples_save(const Job *job);
