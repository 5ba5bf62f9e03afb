/* The value of After: selectors when it is written, and ids from then on. */
#pragma once

#include "sched/core/model.h"

#define AFTER_JOBS_MAX 10000

/* The last value that was resolved, since a large write gives each of its jobs the same. */
typedef struct {
    GArray *ranges;

    Expr *ids;             /* NULL for none */
    GHashTable *ancestors; /* Job: those, and all that they come after. Made when it is needed. */
    Shared *without;       /* the last parent ad that was given the ids, and what came of it */
    Shared *with;
    Sched *sched;
} AfterList;

void after_list_clear(AfterList *last);
/* Forgets it if this job's change could make it wrong. */
void after_list_note_change(AfterList *last, const Job *job);
int after_list_write(AfterList *last, Job *job, const char *text, GError **error);
/* Of a value that may be NULL. */
GArray *after_list_ids(const Expr *list);
