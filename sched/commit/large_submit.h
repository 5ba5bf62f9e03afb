/* The scheduler's side of batches, which sched/large.h starts. */
#pragma once

#include "sched/core/model.h"

typedef struct Batch Batch;

/* Sets a new job aside for the batch whose step is under way. */
void batch_stage(Batch *batch, Job *job);
/* The first of those above `after`, or NULL. */
Job *batch_next(const Batch *batch, JobId after);
/* Carries on with those that the last daemon left unfinished. */
void batches_resume(Sched *sched);
