/* The names that a description defines, and the expansion of $(name) and $FUNCTION(...).
 * Commands are macros too. Names ignore case, and a value is expanded when it is used. */
#pragma once

#include "conf/submit/source.h"
#include "conf/submit/submit.h"

#define CUSTOM_PREFIX "MY."

typedef struct {
    char *name;
    char *definition; /* NULL if it is only a `queue` variable */
    const char *item; /* its value for this job, while it is a `queue` variable */
    Place place;
    bool is_command; /* a job was built from it */
    bool referenced; /* by $(name) or a function */
} Macro;

typedef struct {
    GHashTable *by_name;
    GPtrArray *in_order;
    gsize defined_bytes;
    Budget *budget;
    gsize charged;

    char *directory;
    char *file_name;
    char **environment;
    gint64 now;
    guint32 cluster;
    guint32 proc;
    guint32 step;
    guint32 item_index;

    guint depth;
    gsize work;      /* the reader resets it for each line and each job */
    bool varied;     /* set by whatever can differ from job to job */
    bool match_time; /* set by $$(...) */
} Macros;

void macros_init(Macros *macros, const SubmitSetup *setup);
void macros_clear(Macros *macros);

bool macro_name_is_valid(const char *name);
/* Finds the macro, or adds it without a value. */
int macros_declare(Macros *macros, const char *name, Place place, Macro **macro, GError **error);
/* A reference to `name` itself stands for its earlier definition. */
int macros_define(Macros *macros, const char *name, const char *definition, Place place,
                  GError **error);
Macro *macros_find(const Macros *macros, const char *name);

/* The unexpanded value for this job; may be empty. */
const char *macros_value(Macros *macros, const Macro *macro);
int macros_expand(Macros *macros, const char *text, char **expanded, GError **error);
/* The expanded value of a macro, built-in ones included; NULL if there is none of that name. */
int macros_lookup(Macros *macros, const char *name, char **value, GError **error);
/* The value of an expression that refers to no ad. */
int macros_evaluate(Macros *macros, const char *text, Value *value, GError **error);
int macros_evaluate_int(Macros *macros, const char *text, gint64 *number, GError **error);
