/* Options as Slurm's commands take them. The rules are getopt_long()'s, which itself cannot be
 * used on the daemon's threads. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef enum {
    OPTION_VALUE = 1 << 0,
    OPTION_MAY_HAVE_VALUE = 1 << 1, /* only after =, or joined to its letter */
    OPTION_LIST = 1 << 2,           /* repeats are joined with commas; otherwise the last wins */
    OPTION_UNSUPPORTED = 1 << 3,    /* listed so that abbreviations mean what they mean in Slurm */
    OPTION_FOR_POOL = 1 << 4,       /* passed on as it is to a pool's Slurm */
} OptionFlag;

/* A table ends in a row of zeroes. */
typedef struct {
    const char *name;
    char letter;
    OptionFlag flags;
    const char *variable; /* that stands for it, after the command's prefix */
} Option;

typedef struct {
    const Option *table;
    char **values;       /* by row; "" for a switch */
    GPtrArray *operands; /* owns them */
} Options;

Options options_new(const Option *table);
void options_free(Options *options);

/* With `options_first`, all that follows the first operand is an operand too. */
int options_parse(Options *options, const char *const *words, bool options_first, GError **error);
int options_read_environment(Options *options, const char *prefix, const char *const *environment,
                             GError **error);

/* NULL if it was not given. In these, the table must have the name. */
const char *option_get(const Options *options, const char *name);
/* `value` may be NULL. */
void option_set(Options *options, const char *name, const char *value);
/* Leaves `*count` as it is if the option was not given. */
int option_count(const Options *options, const char *name, gint64 least, gint64 *count,
                 GError **error);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_free)
