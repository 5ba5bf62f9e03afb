/* Which host a state directory belongs to. Hosts may share it, as with a home on NFS, where neither
 * locks nor SQLite's shared memory can be trusted to reach from one to another.
 *
 * So a daemon makes the file `mounted@HOST@MACHINE`, and only then looks for those of other hosts:
 * of two that start together, at least one sees the other. It renames the file to `unmounted@...`
 * as it ends. The names say all that is needed, so this works on a full disk. */
#pragma once

#include "fs/daemon/options.h"

/* With the directory's lock held. Gives the path of the file, which another host removes if it is
 * told to take over. */
int host_mark(const Options *options, char **host_file, GError **error);
void host_unmark(const char *host_file);

/* Fails if another host has it mounted. */
int host_check(const char *state_directory, GError **error);
