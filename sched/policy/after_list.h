/* The value of After: selectors when it is written, and ids from then on. */
#pragma once

#include "sched/core/model.h"

#define AFTER_JOBS_MAX 10000

/* What a job waits for its parents to do. Each has an attribute. */
typedef enum {
    AFTER_SUCCESS,
    AFTER_ANY,
    AFTER_FAILURE,
    AFTER_START,
    AFTER_KINDS,
} AfterKind;

extern const char *const after_attributes[AFTER_KINDS];

/* A value that has been resolved. */
typedef struct {
    const char *attribute;
    GArray *ranges;

    Expr *ids;             /* NULL for none */
    GHashTable *ancestors; /* Job: those, and all that they come after. Made when it is needed. */
    Shared *without;       /* the last parent ad that was given the ids, and what came of it */
    Shared *with;
    Sched *sched;
} AfterList;

/* The last few, newest first, since a large write gives its jobs the same ones. */
typedef struct {
    AfterList recent[16];
} AfterLists;

void after_list_clear(AfterLists *lists);
/* Forgets those that this job's change could make wrong. */
void after_list_note_change(AfterLists *lists, const Job *job);
int after_list_write(AfterLists *lists, Job *job, const char *attribute, const char *text,
                     GError **error);
/* Of a value that may be NULL. */
GArray *after_list_ids(const Expr *list);
