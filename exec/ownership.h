/* What a daemon asks of a state directory before it makes an executor for it, so that it takes over
 * and ends only runs that are its own. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether a run may still have processes, on the host that started it or with its engine. */
bool ownership_has_runs(const char *state_directory);

/* In a copy of a state directory, ends the records of the original's runs, so that their jobs are
 * held and their processes left alone. `original` is the directory that this is known to be a copy
 * of, or NULL. Refuses a copy that has jobs with an engine. */
int ownership_drop_foreign(const char *state_directory, const char *original, GError **error);

/* Whether anything was ever stored in it. */
bool ownership_was_used(const char *state_directory);

/* The highest cluster that has output, a scratch directory or a run there; else 0. A store that is
 * restored from a backup knows nothing of those, and a new job must not get their output. */
guint32 ownership_last_cluster(const char *state_directory);
