/* Expressions and values as text, in our own style or HTCondor's. */
#pragma once

#include "conf/classad/node.h"

typedef struct {
    bool htcondor; /* as string() gives it: 1.500000000000000E+00, { 1,2 } */
    bool on_lines; /* as unparse() gives it: a line for each item of a list or an ad */
    int indent;
} Style;

/* Short, and reads back to the last bit. */
#define STYLE_EXACT ((Style){0})
#define STYLE_STRING ((Style){.htcondor = true})
#define STYLE_UNPARSE ((Style){.htcondor = true, .on_lines = true})

void print_expr(const Expr *expr, Style style, GString *out);
void print_value(const Value *value, Style style, GString *out);
