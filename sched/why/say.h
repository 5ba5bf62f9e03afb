/* Writing the lines of `why`. */
#pragma once

#include "sched/core/model.h"

#define N G_GINT64_FORMAT

/* One line, with users' text in it made safe. */
void say(GString *out, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A line that introduces a command, then the command, which is freed. */
void say_command(GString *out, const char *introduction, char *command);
