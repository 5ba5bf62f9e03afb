/* Making and copying values. Private to this folder. */
#pragma once

#include "conf/classad/node.h"

/* A list that was written out keeps its expressions, and an item is evaluated only when it is
 * needed. A computed list, and any list that leaves the evaluator, holds values. */
struct ValueList {
    gint refs;
    guint count;
    Expr *source;
    Ad *scope;
    Value items[];
};

#define UNDEFINED_VALUE ((Value){.type = VALUE_UNDEFINED})
#define ERROR_VALUE ((Value){.type = VALUE_ERROR})

static inline Value value_bool(bool boolean)
{
    return (Value){.type = VALUE_BOOL, .boolean = boolean};
}

static inline Value value_int(gint64 integer)
{
    return (Value){.type = VALUE_INT, .integer = integer};
}

static inline Value value_real(double real)
{
    return (Value){.type = VALUE_REAL, .real = real};
}

static inline Value value_take_string(char *string)
{
    return (Value){.type = VALUE_STRING, .string = string};
}

static inline Value value_take_ad(Ad *ad)
{
    return (Value){.type = VALUE_AD, .ad = ad};
}

static inline bool value_is_number(const Value *value)
{
    return value->type == VALUE_BOOL || value->type == VALUE_INT || value->type == VALUE_REAL;
}

/* For an integer or a boolean. */
static inline gint64 value_integer(const Value *value)
{
    return value->type == VALUE_BOOL ? value->boolean : value->integer;
}

/* Its string stays the literal's: do not clear it. */
Value value_borrow_literal(const Expr *literal);
Value value_copy(const Value *value);
/* Leaves `undefined` behind. */
Value value_steal(Value *value);
/* Of `count` items, all `undefined`, for the caller to fill. */
Value value_new_list(guint count);
Value value_new_lazy_list(const Expr *source, const Ad *scope);
/* Truncates. What does not fit gives the lowest integer, as it does in HTCondor. */
gint64 integer_of_real(double real);
