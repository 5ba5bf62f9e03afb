/* The built-in functions. Each file of this folder has a table of them. */
#pragma once

#include "conf/classad/eval.h"

typedef struct {
    Evaluation *evaluation;
    const Ad *scope;
    const Expr *expr;
    Value *args; /* evaluated, unless the function is LAZY */
    guint count;
    int variant;
} Call;

enum {
    LAZY = 1 << 0,
    /* The first argument that is `undefined` or `error` is the result, unless one wins. */
    STRICT = 1 << 1,
    /* Any `undefined` argument makes the result `undefined`, even beside an `error`. */
    UNDEFINED_WINS = 1 << 2,
    /* Any `error` argument makes the result `error`; failing that, so for `undefined`. */
    ERROR_WINS = 1 << 3,
    /* Unless one of the above applies, any argument but a string is an `error`. */
    STRINGS = 1 << 4,
    VOLATILE = 1 << 5,
    DEFAULTS_TO_NOW = 1 << 6,
    OPAQUE = 1 << 7,
    /* Arguments are first converted by string(). */
    AS_TEXT = 1 << 8,
};

#define MANY G_MAXUINT
#define STEPS_PER_PRINTED_BYTE 2

struct Function {
    const char *name;
    Value (*run)(const Call *call);
    guint min_args;
    guint max_args;
    guint flags;
    int variant; /* tells apart the functions that share `run` */
};

/* Each ends with an empty row. */
extern const Function argument_functions[], conversion_functions[], list_functions[],
    number_functions[], reflection_functions[], regexp_functions[], string_functions[],
    string_list_functions[], time_functions[];

const Function *function_find(const char *name);
Value function_call(Evaluation *evaluation, const Branch *branch, const Ad *scope);

/* What string() makes of a value, charged to the evaluation. */
char *text_of(Evaluation *evaluation, const Value *value);

/* The argument at `index` if there is one and it is a string, else `fallback`. */
const char *optional_string(const Call *call, guint index, const char *fallback);
/* Takes the arguments from `first` on. */
Value rest_as_list(const Call *call, guint first);
/* What real() makes of a value; false if that is no number. */
bool convert_to_real(const Value *value, double *number);
/* A list of these strings, which end with NULL. */
Value list_of_strings(Evaluation *evaluation, const char *const *strings);
/* Skips `undefined` items, unless all are. */
Value join_list(Evaluation *evaluation, const char *separator, const Value *list);
/* g_strsplit_set(), charged to the evaluation. */
char **split_at_any(Evaluation *evaluation, const char *text, const char *delimiters);
/* The items of a string list, trimmed, without the empty ones. */
char **string_list_items(Evaluation *evaluation, const char *text, const char *delimiters);

typedef enum {
    FOLD_SUM,
    FOLD_AVERAGE,
    FOLD_MIN,
    FOLD_MAX,
} Fold;

/* Skips `undefined` items. */
Value fold_list(Evaluation *evaluation, const Value *list, Fold fold);
/* Whether any string of `list` matches. */
Value regexp_search_list(Evaluation *evaluation, const char *pattern, const char *options,
                         const Value *list);
