/* After a backup is restored, the state directory has files of jobs that the store knows nothing
 * of. A new job must not get their id, and with it their output. */
#pragma once

#include <glib.h>

/* The highest cluster that has output, a scratch directory or a run there; else 0. */
guint32 leftovers_last_cluster(const char *state_directory);
