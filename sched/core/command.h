/* A job's Cmd and Arguments, as a shell would take them. job.h has the ways to ask. */
#pragma once

#include "sched/core/model.h"

/* What runs a script given after -c: sh, or the interpreter of its #! line. NULL if that one takes
 * no -c. */
char *command_interpreter(const char *script);
