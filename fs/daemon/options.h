/* What `jobfs mount` was asked for, with the defaults filled in. */
#pragma once

#include "conf/config.h"
#include "exec/allocation.h"

typedef struct {
    char *mount_path; /* the paths are resolved */
    char *state_directory;
    char *config_path;
    bool config_is_optional;
    gint64 cpus; /* 0 leaves these two to the file */
    gint64 memory_mib;
    bool shared;
    bool foreground;
    bool take_over; /* the state, from another host */
    AllocationLeader leader;
} Options;

/* `state_directory` and `config_path` may be NULL for the defaults; `shared` must be set. */
int options_set_paths(Options *options, const char *mount_path, const char *state_directory,
                      const char *config_path, GError **error);
/* Reads the file afresh, and lets the command line override it. `overridden` may be NULL, and is
 * told of the settings that give way to a flag. */
int options_load_config(const Options *options, Config **config, GString *overridden,
                        GError **error);
void options_clear(Options *options);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)
