/* The bound on a run's processes and threads. On v1 it takes a cgroup of its own; on v2 it is a
 * file of the run's memory cgroup. Each of these does nothing for a run that has no bound. */
#pragma once

#include "exec/keeper/protocol.h"

/* After the memory cgroup is made. Those that return false set errno. */
bool pids_set_limit(const Record *record);
bool pids_join(const Record *record);
/* Whether the bound has refused a fork. False once the cgroup is gone. */
bool pids_limit_was_hit(const Record *record);
void pids_remove(const Record *record);
