/* The state directory: the store, the log, and the lock that keeps a second daemon out. */
#pragma once

#include "fs/daemon/options.h"

#define STATE_STORE "store.db"
#define STATE_LOG "daemon.log"

/* Makes the directory and locks it. The lock lasts as long as the process. `claim` is
 * host_claim()'s. */
int state_claim(const Options *options, char **claim, GError **error);

/* Opens a file in it for appending, and makes it private if it is new. Gives the descriptor. */
int state_open_file(const Options *options, const char *name, GError **error);
