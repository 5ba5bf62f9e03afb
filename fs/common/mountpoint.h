/* A mount point as seen from outside, where the tree on it may be dead or busy. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define MOUNT_TYPE "fuse.jobfs"

typedef enum {
    MOUNT_NONE,
    MOUNT_LIVE,
    MOUNT_DEAD, /* its daemon has gone */
} MountState;

/* Absolute and free of links, as far as it exists. It works on a dead mount. */
char *path_resolve(const char *path);
/* Whether `path` is `folder` or lies beneath it. Both are absolute and free of links. */
bool path_is_within(const char *path, const char *folder);

/* What is mounted there, or 0. This sends the daemon no request, so the daemon may ask it too. */
guint64 mountpoint_device(int directory, const char *path);

/* These take a resolved path. Another kind of filesystem counts as none. */
MountState mountpoint_state(const char *path);
/* Takes a dead mount away, even while a shell sits in it. */
int mountpoint_detach(const char *path, GError **error);
/* Makes the directory, and clears a dead mount from it. EBUSY for a live one, and EINVAL inside
 * another tree. Warns if it holds files. */
int mountpoint_prepare(const char *path, GError **error);
/* Keeps other daemons off until `*lock` is closed, and leaves directories in the places of the
 * files that take jobs, so that a write to an unmounted tree fails. */
int mountpoint_lock(const char *path, int *lock, GError **error);
