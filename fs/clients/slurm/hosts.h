/* Slurm's lists of hosts, such as node[01-03,7],login. */
#pragma once

#include <glib.h>

/* Prints each name on a line. `list` may be NULL, which is refused. */
int hosts_print(const char *list, GError **error);
