/* The daemon: one loop that owns the scheduler, the executor and the tree. */
#pragma once

#include "fs/daemon/options.h"

/* Serves the tree until it is unmounted, and gives the exit status. Takes over `config`.
 *
 * In the background, stderr is a pipe to whoever waits for the start. It gets the reason for a
 * failure, or one NUL byte once the tree is mounted. */
int daemon_run(const Options *options, Config *config);
