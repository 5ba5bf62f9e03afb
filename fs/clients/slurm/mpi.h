/* srun --mpi. jobfs does not speak PMI, so it has the MPI library's own mpiexec start the tasks. */
#pragma once

#include "conf/slurm/request.h"

/* False for one task, since an MPI program that is started alone needs no help. */
bool mpi_is_needed(const Options *options, const SlurmRequest *request);
/* Refuses what cannot be done in this way. */
int mpi_check(const Options *options, const SlurmRequest *request, GError **error);
/* Makes `command` one that starts so many of it. Takes over `environment`, and adds to it. */
char **mpi_launch(GPtrArray *command, guint count, char **environment);
