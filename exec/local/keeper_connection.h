/* The daemon's connections to keepers. Nothing here waits for a keeper. */
#pragma once

#include "exec/keeper/protocol.h"

typedef struct Links Links;
typedef struct Link Link;

/* Called from the main loop, for the `user` of a link. With a NULL report the keeper is gone.
 * After that, or a REPORT_ENDED, the link is no longer the user's. */
typedef void (*LinkHandler)(void *user, const Report *report);

int links_new(const char *state_directory, LinkHandler handler, Links **links, GError **error);
/* Keepers that mind a run carry on, and the others end. */
void links_free(Links *links);

/* To a keeper with nothing to do. NULL with errno set. */
Link *link_open(Links *links, void *user);
/* To the keeper that listens on `path`, from the directory `state`. NULL with errno set. */
Link *link_connect(Links *links, int state, const char *path, void *user);
void link_send(Link *link, const void *data, gsize size);
