/* sbatch's --dependency=singleton, which the reader cannot resolve since it sees no queue. */
#pragma once

#include "sched/queue.h"

/* If the job has it, makes it wait for its owner's unfinished jobs of the same name. `*found` is
 * NULL for the first job of a submission, and spares the others the search; g_free() it. */
void singleton_resolve(Sched *sched, const Description *description, char **found);
