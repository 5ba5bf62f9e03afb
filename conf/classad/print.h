/* Expressions and values as text, in either of two styles. */
#pragma once

#include "conf/classad/node.h"

typedef enum {
    STYLE_EXACT,    /* short, and reads back to the last bit */
    STYLE_HTCONDOR, /* what string() and unparse() give: 1.500000000000000E+00, { 1,2 } */
} Style;

void print_expr(const Expr *expr, Style style, GString *out);
void print_value(const Value *value, Style style, GString *out);
