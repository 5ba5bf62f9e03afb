/* Which run has which files, from its start until it is forgotten. */
#pragma once

#include "exec/keeper/protocol.h"

typedef struct RunFileTable RunFileTable;

/* Of the state directory `state`, which must stay open. */
RunFileTable *run_files_new(int state);
void run_files_free(RunFileTable *table);

RunFiles run_files_assign(RunFileTable *table, RunId run, uid_t owner);
/* Also those that an earlier daemon assigned, if they hold the run's record. Else NULL. */
const RunFiles *run_files_find(RunFileTable *table, RunId run);
/* Of RunId: the runs that have any. */
GArray *run_files_list(RunFileTable *table);
/* No other run will get this run's files. */
void run_files_end_reuse(RunFileTable *table, RunId run);
void run_files_release(RunFileTable *table, RunId run);

/* For tables whose keys point to a RunId. */
guint run_id_hash(const void *id);
gboolean run_id_equal(const void *a, const void *b);
