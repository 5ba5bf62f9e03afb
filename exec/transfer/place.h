/* Putting one file in place, whole or not at all. Each returns false with errno set. */
#pragma once

#include <stdbool.h>

/* From now on, SIGTERM removes the copy under way and ends the process. */
void place_handle_signals(void);

/* The copy has the source's permissions and modification time. */
bool place_copy(const char *source, const char *target);
/* For a source that is about to be deleted: it is linked, if that gives what a copy would. */
bool place_share(const char *source, const char *target);
/* Makes a symlink with the same text as `source`. */
bool place_symlink(const char *source, const char *target);
