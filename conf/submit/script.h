/* The statements of one file, other than `queue`: definitions, conditions, includes, messages. */
#pragma once

#include "conf/submit/conditions.h"
#include "conf/submit/reading.h"

typedef struct {
    Reading *reading;
    guint include_depth;
    Source source;
    Conditions conditions;
    /* A definition of several lines, `name @=tag` up to `@tag`, while it is being read. */
    char *block_name;
    char *block_end;
    GString *block;
    Place block_place;
} Script;

/* `name` must outlive the reading. */
void script_init(Script *script, Reading *reading, const char *name, bool numbered);
void script_clear(Script *script);

/* Reads up to the next `queue` statement, and returns 1 with what follows that word; 0 when the
 * text so far is used up; or a refusal. */
int script_run(Script *script, const char **queue, GError **error);

/* Reads statements that come from outside the description. `lines` may be NULL. */
int script_run_lines(Reading *reading, char **lines, GError **error);
