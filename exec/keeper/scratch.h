/* A run's scratch directory. The job controls what is in it, so no link is ever followed. */
#pragma once

#include <dirent.h>

#include "exec/keeper/protocol.h"

#define SCRATCH_DEPTH_MAX 128
#define SPARE_SUFFIX "spare" /* among a run's files: an empty scratch directory for the next */

/* A measurement is taken in short steps, so that the watch on memory goes on meanwhile. */
typedef struct {
    DIR *open[SCRATCH_DEPTH_MAX];
    int depth;
    dev_t device;
    int64_t bytes;
} ScratchWalk;

/* False with errno set. */
bool scratch_create(RunPath path, uid_t uid, gid_t gid);
bool scratch_take_spare(RunPath path, RunPath spare, uid_t uid, gid_t gid);
/* Renames it to `spare` if it is as good as new, at a tenth of the cost of removing it. */
bool scratch_keep_as_spare(RunPath path, RunPath spare);
/* Takes a step, of a new measurement if none is under way. Returns the KiB in use, or -1 if there
 * are more steps to take. */
int64_t scratch_measure(ScratchWalk *walk, RunId run);
void scratch_abandon(ScratchWalk *walk);
void scratch_remove(RunPath path);

/* A short name for a run's scratch directory, in /tmp, since a socket's path has only 107 bytes. */
RunPath scratch_link_path(int state, RunId run);
/* Makes that link if TMPDIR names it. If it cannot, TMPDIR gets the long name. */
void scratch_link(RunId run, char **environment);
/* So that it is not cleaned away as old. */
void scratch_refresh_link(RunId run);
void scratch_unlink(RunId run);
