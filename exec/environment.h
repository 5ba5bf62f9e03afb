/* What a process's environment says of that process, and would say falsely of a job. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A shell's environment in /proc is the one that it was started with. `program` may be NULL. */
bool program_is_shell(const char *program);

/* Corrects the NULL-ended variables of `program`. Returns a string that they may now point to. */
char *environment_correct(GPtrArray *variables, const char *program);
