/* What the complaints of libfuse and fusermount3 mean for a user. */
#pragma once

#include <glib.h>

/* Refuses with EIO: "`attempt` `path`", the cause that `complaint` shows, and its cure. */
int fusermount_refuse(GError **error, const char *attempt, const char *path, const char *complaint);
