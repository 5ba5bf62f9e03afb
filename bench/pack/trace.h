/* Jobs with their memory over time. docs/development/benchmarks.md has the format. */
#pragma once

#include <glib.h>

typedef struct {
    char *name;
    char *category;
    GArray *curve;      /* SimStep, in order, and never empty */
    gint64 request_mib; /* 0 if the trace gives none */
    gint64 peak_mib;
} TracedJob;

/* Gives the jobs in the order of their first rows. */
int trace_read(const char *path, GPtrArray **jobs, GError **error);
