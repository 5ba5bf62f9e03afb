/* Copies a store, whether or not a daemon is using it. */
#pragma once

#include <glib.h>

/* `copy_path` gets a whole copy that is on disk, or stays as it was. */
int store_backup(const char *store_path, const char *copy_path, GError **error);
