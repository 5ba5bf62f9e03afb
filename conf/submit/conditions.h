/* if, elif, else and endif. */
#pragma once

#include "conf/submit/macros.h"

typedef struct {
    bool active;
    bool decided; /* a branch was taken, or none can be */
    bool in_else;
} Branch;

/* All zeroes is outside any `if`. */
typedef struct {
    Branch open[SUBMIT_NESTING_MAX];
    guint depth;
} Conditions;

/* Returns 1 if the line is one of these statements or lies in a branch that is not taken, 0 if it
 * is for the caller to read, or a refusal. */
int conditions_filter(Conditions *conditions, Macros *macros, const char *line, GError **error);
