/* A job step: the tasks that srun runs within the job that it is part of. */
#pragma once

#include "conf/slurm/request.h"

/* The operands are the command. Gives the highest exit status. */
int step_run(const Options *options, const SlurmRequest *request, GError **error);
