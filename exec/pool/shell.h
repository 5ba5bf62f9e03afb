/* Shell text for a node, in which every word of a user's is quoted. */
#pragma once

#include "exec/pool/engine.h"

void shell_append_word(GString *out, const char *before, const char *word);

/* Sets the umask, $program, and the arguments as "$@". */
void shell_append_command(GString *out, const EngineJob *job, bool is_contained);

/* Sets $directory, $input, $output, $errors and $appends. */
void shell_append_paths(GString *out, const EngineJob *job);

/* Defines take_environment(), and execute(), which replaces the shell with its arguments. Between
 * them they give it the job's variables, except those that `is_the_nodes` is true of. */
void shell_append_environment(GString *out, const EngineJob *job,
                              bool (*is_the_nodes)(const EngineJob *job, const char *variable));
