/* Reading what a job runs, in the process that is to become it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Runs the line as bash would, with `environ`. Returns only if no shell can be run. */
void command_execute_line(const char *line);
/* Whether the process is the shell that command_execute_line() started, or a subshell of it. */
bool command_is_our_shell(pid_t pid);

/* Puts in `warning` what is amiss with the script that a command starts with: empty if nothing.
 * It opens the user's file, so it is not for the daemon or a keeper. */
void command_check_script(char *const *argv, char *warning, size_t size);
void command_check_line(const char *line, char *warning, size_t size);
/* "#SBATCH" or its like, if a line of `text` starts with another scheduler's directive. */
const char *command_find_directive(const char *text);

#define DIRECTIVE_WARNING "its %s lines are not read: set RequestMemory, RequestCpus and the like"
