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
    /* The first argument that is `undefined` or `error` is the result. */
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
};

#define MANY G_MAXUINT

struct Function {
    const char *name;
    Value (*run)(const Call *call);
    guint min_args;
    guint max_args;
    guint flags;
    int variant; /* tells apart the functions that share `run` */
};

/* Each ends with an empty row. */
extern const Function number_functions[];

const Function *function_find(const char *name);
Value function_call(Evaluation *evaluation, const Branch *call, const Ad *scope);

/* What string() makes of a value, charged to the evaluation. */
char *text_of(Evaluation *evaluation, const Value *value);
