/* Kept output. A job with no file in output/ writes to one in runs/, which gets that name too
 * as soon as the run has lasted a moment, is asked for its output, or ends with some. So a short,
 * silent job makes no file, and leaves the one in runs/ for the next.
 *
 * Paths start from the directory `state`. Descriptors are -1, and results false, with errno set. */
#pragma once

#include "exec/keeper/protocol.h"

typedef struct {
    int state;
    JobId job;
    RunFiles files;
    Stream stream;
} Output;

RunPath output_path(JobId job, Stream stream);
RunPath output_staged_path(RunFiles files, Stream stream);
/* Creates the file if need be, as `owner`'s alone. */
int output_create(int state, RunPath path, uid_t owner, int flags);
/* Under another store the id may have been another user's. Their file then gets their uid added to
 * its name. */
void output_set_aside(int state, RunPath path, uid_t owner);

/* Empty, for a run to write to. */
int output_open(const Output *output, uid_t owner);
/* Gives the file in runs/, if there is one, its name in output/, if that is free. */
bool output_publish(const Output *output);
/* In bytes. It publishes the file if need be. */
int64_t output_measure(const Output *output);
/* When the run is over: leaves in runs/ nothing that the next run could not use. */
bool output_finish(const Output *output);
