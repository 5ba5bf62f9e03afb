/* A text that arrives in pieces, read as logical lines: trimmed, joined at a final backslash, and
 * without comments or blank lines. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    const char *file; /* may be NULL */
    guint line;       /* 0 for text that is not from a file */
} Place;

/* "job.sub line 3" */
char *place_text(Place place);
/* Puts the place in front of a refusal, and returns `result`. */
int place_blame(Place place, int result, GError **error);

typedef struct {
    Place place; /* where the latest logical line starts */
    guint lines_read;
    bool numbered;
    bool ended;
    bool continued;
    GString *text;
    gsize offset;   /* of the first unread byte */
    gsize searched; /* bytes past `offset` that hold no newline */
    GString *line;
} Source;

/* `name` must outlive the source. */
void source_init(Source *source, const char *name, bool numbered);
void source_clear(Source *source);
void source_feed(Source *source, const char *text, gsize length);

/* Returns 1 and a line that lasts until the next call, 0 if there is none yet, or a refusal. */
int source_next(Source *source, const char **line, GError **error);

/* Whether the next few pages of unread text have this word, in any case. */
bool source_mentions(const Source *source, const char *word);

/* If `text` starts with this word, in any case, what follows it and its blanks; else NULL. */
const char *after_keyword(const char *text, const char *keyword);
