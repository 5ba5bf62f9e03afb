/* A request that needs an account which the name service has yet to give is put aside, whole, and
 * handled later. So no handler waits for one. */
#pragma once

#include "fs/fuse/request.h"

/* fuse_session_process_buf(), now or later. `waiting` holds the requests that are put aside. */
void deferral_process(Tree *tree, GQueue *waiting, const struct fuse_buf *buffer);
/* Before the session ends, which answers them. */
void deferral_clear(GQueue *waiting);
