/* The daemon's connections to keepers. Nothing here waits for a keeper. */
#pragma once

#include "exec/keeper/protocol.h"

typedef struct Keepers Keepers;
typedef struct Connection Connection;

/* Called from the main loop, for the `user` of a connection. With a NULL report the keeper is gone.
 * After that, or a REPORT_ENDED, the connection is no longer the user's. */
typedef void (*ReportHandler)(void *user, const Report *report);

int keepers_new(const char *state_directory, ReportHandler handler, Keepers **keepers,
                GError **error);
/* Keepers that have a run carry on, and the others end. */
void keepers_free(Keepers *keepers);

/* To a keeper with nothing to do. NULL with errno set. */
Connection *connection_open(Keepers *keepers, void *user);
/* To the keeper that listens on `path`, from the directory `state`. NULL with errno set. */
Connection *connection_reopen(Keepers *keepers, int state, const char *path, void *user);
void connection_send(Connection *connection, const void *data, gsize size);
