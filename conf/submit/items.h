/* One `queue` statement: how many jobs, and the items that they range over. */
#pragma once

#include "conf/submit/reading.h"

typedef enum {
    ITEMS_NONE,
    ITEMS_IN,
    ITEMS_FROM,
    ITEMS_MATCHING,
} ItemsKind;

typedef struct {
    Reading *reading;
    Place place;
    ItemsKind kind;
    gint64 count; /* jobs for each item */
    bool wants_files;
    bool wants_folders;
    bool is_table;
    bool is_open;         /* its list goes on, in lines up to a ) */
    GPtrArray *variables; /* Macro */
    GPtrArray *rows;
    GStringChunk *row_text;
    GHashTable *matched;
    gint64 start, end, step; /* the slice; within `rows` once the list is closed */
    char *fields;            /* what the variables point into */
    gsize charged;           /* for the rows */
} Items;

/* `arguments` is what follows the word `queue`. Free `*items` on failure too. */
int items_new(Reading *reading, Place place, const char *arguments, Items **items, GError **error);
void items_free(Items *items);

/* The next line of an open list. */
int items_add_line(Items *items, const char *line, GError **error);

guint64 items_job_count(const Items *items);
/* Sets the variables, $(Step) and $(ItemIndex) for a job. Jobs must be selected in order. */
void items_select(Items *items, guint64 job);
