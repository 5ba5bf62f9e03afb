/* Reads a description before it is submitted, to refuse what condor_submit refuses and the tree
 * would only hold, and to learn which event logs its jobs have. */
#pragma once

#include "fs/common/submit_header.h"

typedef struct {
    char *path;
    guint32 last_proc;
    gint64 offset;
} PlannedLog;

/* `*logs` holds PlannedLog pointers. Faults in the text are left for the tree to report. */
int preflight(const SubmitHeader *header, const GString *text, bool checks_files, GPtrArray **logs,
              GError **error);

/* Returns once each log shows the jobs of `cluster`. */
void preflight_await_logs(const GPtrArray *logs, guint32 cluster);
