/* Users' text: tidying it on the way in, and keeping it text on the way out. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The bytes of the blank at the start, or 0. CR and no-break spaces are blanks too. */
gsize text_blank_at(const char *text);
const char *text_after_blanks(const char *text);
/* A copy without a byte-order mark, or blanks at either end. */
char *text_trimmed(const char *text);

/* `text` past its byte-order mark, if it has one. */
const char *text_after_mark(const char *text);

/* Whether a view may show the letter as it is. Every view escapes all others. */
bool text_is_shown_raw(gunichar letter);

/* Appends `text` as one line of valid UTF-8 that is safe for a terminal: control characters and
 * stray bytes become \n, \t or \xNN. */
void text_append_safe(GString *out, const char *text);
char *text_safe(const char *text);
/* The prefix as it is, then the text made safe, then a newline. */
void text_append_line(GString *out, const char *prefix, const char *text);

/* Appends `word` so that a shell reads it back, in quotes only if it needs them. */
void text_append_shell_word(GString *out, const char *word);
/* The same for a person to paste: text_safe() leaves it as it is. It must not end in a newline. */
char *text_shell_word(const char *word);

/* `path` as seen from `directory`, with no tidying: `..` may lead through a symlink. */
char *path_from(const char *directory, const char *path);

/* The index of `text` among `choices`, in any case, or a refusal that lists them. */
int text_choice(const char *text, const char *const *choices, GError **error);
/* The list ends in NULL, or is NULL. */
bool text_has_any_prefix(const char *text, const char *const *prefixes);
/* Whether two names are equal, ignoring case and underscores. */
bool text_same_name(const char *a, const char *b);

/* Finds the likeliest meaning of a misspelt name: offer each candidate, then read `best`, which
 * stays NULL if none comes close. */
typedef struct {
    const char *typed;
    const char *best;
    guint distance;
} Nearest;

void nearest_offer(Nearest *nearest, const char *candidate);
