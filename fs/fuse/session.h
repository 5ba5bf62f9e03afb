/* The connection to the kernel, served from GLib's main loop. */
#pragma once

#include "fs/tree/tree.h"

typedef struct Session Session;

/* Mounts the tree. Its `quit` is called if someone else unmounts it. */
int session_open(Tree *tree, Session **session, GError **error);
/* Unmounts it, even if it is busy. */
void session_close(Session *session);
