/* Appends jobs' texts to users' files, as those users and off the main loop. A file gets its texts
 * in the order given, many in one write. A file that is stuck holds up no other. */
#pragma once

#include "conf/jobid.h"
#include "exec/context.h"

typedef struct Appender Appender;

/* Called once for each text, from the main loop. `problem` is NULL if it was written. */
typedef void (*Appended)(void *data, JobId job, const char *problem);

Appender *appender_new(Appended appended, void *data);
/* Takes over `text`. */
void appender_add(Appender *appender, Context *user, const char *path, JobId job, char *text);
/* Works for up to `patience_us`, and then abandons the texts that are left. */
void appender_close(Appender *appender, gint64 patience_us);
