/* The state directory: the store, the log, and the lock that keeps a second daemon out. */
#pragma once

#include "fs/daemon/options.h"

#define STATE_STORE "store.db"
#define STATE_LOG "daemon.log"

/* Makes the directory and locks it. The lock lasts as long as the process. `host_file` is
 * host_mark()'s. */
int state_lock(const Options *options, char **host_file, GError **error);

/* Opens a file in it for appending, and makes it private if it is new. Gives the descriptor. */
int state_open_file(const Options *options, const char *name, GError **error);
