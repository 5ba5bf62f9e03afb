/* A batch's limit and progress. The rest of its interface is in sched/batch.h. */
#pragma once

#include "sched/core/model.h"

/* A MaxRunning that a job is submitted with, or is given later, becomes that of its batch. */
void batch_settle(Job *job);
