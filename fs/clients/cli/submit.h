/* Submitting a description from a command. */
#pragma once

#include "fs/common/submit_header.h"

/* Reads a description; "-" is standard input. */
int submit_load(const char *path, GString *text, GError **error);

/* Writes to `run`, `submit` or `dag`, and appends the answer as submit_send() does. */
int submit_exchange(const char *tree, const char *file, const GString *text, GString *ids,
                    GString *warnings, GError **error);

/* Submits all of it or nothing. Appends the new ids and the warnings, a line each; the warnings
 * are safe to print. */
int submit_send(const char *tree, const SubmitHeader *header, const GString *text, GString *ids,
                GString *warnings, GError **error);

/* For reading in this process. The caller frees `origin` and `files`, after the reader. */
SubmitSetup submit_setup_here(const SubmitHeader *header, guint32 cluster, Origin *origin,
                              UserFiles **files);
/* Reads it in this process, as cluster 1, and appends the warnings likewise. */
typedef void (*SubmitVisitor)(const SubmitJob *job, void *data);
int submit_read_here(const SubmitHeader *header, const GString *text, SubmitVisitor visit,
                     void *data, GString *warnings, GError **error);
/* Prints the jobs that it would make, as JSON. */
int submit_dry_run(const SubmitHeader *header, const GString *text, GString *warnings,
                   GError **error);

/* Writes one line, with its newline, to `dag`, and appends the answer as submit_send() does. */
int submit_send_dag(const char *tree, const GString *line, GString *ids, GString *warnings,
                    GError **error);

/* To stderr, each after the prefix. They follow all that has been printed, since some clients merge
 * both streams and take the first word for an id. */
void submit_print_warnings(const char *prefix, const GString *warnings);
/* Adds a line if the job, or a node of it that has been queued, can never start. */
void submit_warn_if_never(const char *tree, const char *id, GString *warnings);
