/* Short jobs that share jobs of the engine: what is seen of that outside exec/pool/. */
#pragma once

#include "exec/pool/pool.h"

/* On a job that may share: the seconds that it is expected to take, or -1 if that is not known. */
#define NOTE_POOL_SECONDS ".PoolSeconds"
/* A job that is expected to take this long gains little by sharing. */
#define BUNDLE_LONG_S 60
/* A bundle that reaches its time limit has given its last task more than this. */
#define BUNDLE_CUT_SHORT_S 25

typedef struct {
    bool is_task;       /* else the rest is 0 */
    gint64 room_mib;    /* what it may grow to in place; 0 unless it runs under a keeper */
    guint running;      /* bundles that take tasks like it */
    guint waiting;      /* and those in the engine's queue */
    const char *reason; /* why one of those waits, or why tasks cannot be passed on; may be NULL */
} BundleFacts;

BundleFacts bundle_facts(const Pool *pool, RunId id);

/* What a bundle runs on a node that has this program, and the subcommand that must lead to it. */
#define BUNDLE_COMMAND "bundle"
int bundle_serve(int argc, char **argv);
