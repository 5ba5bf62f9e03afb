/* Reading what a job runs, in the process that is to become it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/types.h>

/* Calls execv() or execvp() with that limit on the address space, which may be RLIM_INFINITY. The
 * limit is set no sooner, because this copy of the keeper may be larger. */
void command_execute(int (*exec)(const char *, char *const *), const char *file, char *const *argv,
                     rlim_t address_bytes);

/* Runs the line as bash would, with `environ`. Returns only if no shell can be run. */
void command_execute_line(const char *line, rlim_t address_bytes);
/* Whether the process is the shell that command_execute_line() started, or a subshell of it. */
bool command_is_our_shell(pid_t pid);

/* Puts in `warning` what is amiss with the script that a command starts with: empty if nothing.
 * It opens the user's file, so it is not for the daemon or a keeper. True if the script seems to
 * start a JVM. */
bool command_check_script(char *const *argv, char *warning, size_t size);
bool command_check_line(const char *line, char *warning, size_t size);
/* "#SBATCH" or its like, if a line of `text` starts with another scheduler's directive. */
const char *command_find_directive(const char *text);

#define DIRECTIVE_WARNING                                                                          \
    "its %s lines are not read: submit it with jobfs submit, which reads #SBATCH lines"
