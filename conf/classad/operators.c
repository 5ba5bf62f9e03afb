/* Arithmetic and comparison. `error` beats `undefined`, which beats a mismatch of types. Booleans
 * count as 0 and 1, and integers wrap around. */
#include "conf/classad/operators.h"
#include "conf/classad/clock.h"

#include <math.h>

Value condition_of(const Value *value)
{
    if (value_is_number(value))
        return value_bool(value_is_true(value));
    return value->type == VALUE_UNDEFINED ? UNDEFINED_VALUE : ERROR_VALUE;
}

static Value negate(const Value *value)
{
    switch (value->type) {
    case VALUE_INT:
        return value_int((gint64)(0 - (guint64)value->integer));
    case VALUE_REAL:
        return value_real(-value->real);
    case VALUE_RELTIME:
        return clock_relative(-value->real);
    default:
        return ERROR_VALUE;
    }
}

Value operate_unary(Operator op, const Value *value)
{
    if (value->type == VALUE_UNDEFINED)
        return UNDEFINED_VALUE;
    switch (op) {
    case OP_NOT:
        return value_is_number(value) ? value_bool(!value_is_true(value)) : ERROR_VALUE;
    case OP_BIT_NOT:
        return value->type == VALUE_INT ? value_int(~value->integer) : ERROR_VALUE;
    case OP_MINUS:
        return negate(value);
    default:
        return negate(value).type == VALUE_ERROR ? ERROR_VALUE : *value;
    }
}

static Value identical(const Value *left, const Value *right)
{
    if (left->type != right->type)
        return value_bool(false);
    if (left->type == VALUE_UNDEFINED || left->type == VALUE_ERROR)
        return value_bool(true);
    if (left->type == VALUE_STRING)
        return value_bool(strcmp(left->string, right->string) == 0);
    if (left->type == VALUE_ABSTIME && left->zone != right->zone)
        return value_bool(false);
    return operate(OP_EQUAL, left, right);
}

/* With a NaN, all three are false. */
static Value judge(Operator op, bool less, bool equal, bool greater)
{
    switch (op) {
    case OP_EQUAL:
        return value_bool(equal);
    case OP_UNEQUAL:
        return value_bool(!equal);
    case OP_LESS:
        return value_bool(less);
    case OP_AT_MOST:
        return value_bool(less || equal);
    case OP_GREATER:
        return value_bool(greater);
    default:
        return value_bool(greater || equal);
    }
}

static Value compare_integers(Operator op, gint64 a, gint64 b)
{
    return judge(op, b > a, a == b, a > b);
}

static Value compare_reals(Operator op, double a, double b)
{
    return judge(op, b > a, a == b, a > b);
}

static bool is_whole(const Value *value)
{
    return value->type == VALUE_INT || value->type == VALUE_BOOL;
}

static bool both(ValueType type, const Value *left, const Value *right)
{
    return left->type == type && right->type == type;
}

static Value compare(Operator op, const Value *left, const Value *right)
{
    double a, b;

    if ((is_whole(left) && is_whole(right)) || both(VALUE_ABSTIME, left, right))
        return compare_integers(op, value_integer(left), value_integer(right));
    if (both(VALUE_STRING, left, right))
        return compare_integers(op, g_ascii_strcasecmp(left->string, right->string), 0);
    if (both(VALUE_RELTIME, left, right))
        return compare_reals(op, left->real, right->real);
    if (value_as_real(left, &a) && value_as_real(right, &b))
        return compare_reals(op, a, b);
    return ERROR_VALUE;
}

static Value combine_bits(Operator op, gint64 a, gint64 b)
{
    switch (op) {
    case OP_BIT_OR:
        return value_int(a | b);
    case OP_BIT_XOR:
        return value_int(a ^ b);
    case OP_BIT_AND:
        return value_int(a & b);
    case OP_SHIFT_LEFT:
        return value_int((gint64)((guint64)a << (b & 63)));
    case OP_SHIFT_RIGHT:
        return value_int(a < 0 && b > 63 ? -1 : a >> (b & 63));
    default:
        return value_int((gint64)((guint64)a >> (b & 63)));
    }
}

static Value calculate_integers(Operator op, gint64 a, gint64 b)
{
    switch (op) {
    case OP_PLUS:
        return value_int((gint64)((guint64)a + (guint64)b));
    case OP_MINUS:
        return value_int((gint64)((guint64)a - (guint64)b));
    case OP_TIMES:
        return value_int((gint64)((guint64)a * (guint64)b));
    default:
        if (b == 0)
            return ERROR_VALUE;
        if (b == -1 && a == G_MININT64) /* the processor traps on this one */
            return value_int(op == OP_DIVIDE ? G_MAXINT64 : 0);
        return value_int(op == OP_DIVIDE ? a / b : a % b);
    }
}

static Value calculate_reals(Operator op, double a, double b)
{
    if (op == OP_MODULO)
        return ERROR_VALUE;
    double result = op == OP_PLUS ? a + b : op == OP_MINUS ? a - b : op == OP_TIMES ? a * b : a / b;
    return result == INFINITY ? ERROR_VALUE : value_real(result);
}

static Value calculate_times(Operator op, const Value *left, const Value *right)
{
    double factor, sign = op == OP_MINUS ? -1 : 1;
    bool adds = op == OP_PLUS || op == OP_MINUS;

    if (adds && both(VALUE_RELTIME, left, right))
        return clock_relative(left->real + sign * right->real);
    if (op == OP_MINUS && both(VALUE_ABSTIME, left, right))
        return clock_relative((double)(left->integer - right->integer));
    if (adds && left->type == VALUE_ABSTIME && right->type == VALUE_RELTIME)
        return clock_absolute(left->integer + (gint64)(sign * right->real), left->zone);
    if ((op == OP_TIMES || op == OP_DIVIDE) && left->type == VALUE_RELTIME &&
        value_as_real(right, &factor))
        return clock_relative(op == OP_TIMES ? left->real * factor : left->real / factor);
    if ((op == OP_PLUS && left->type == VALUE_RELTIME && right->type == VALUE_ABSTIME) ||
        (op == OP_TIMES && value_is_number(left) && right->type == VALUE_RELTIME))
        return calculate_times(op, right, left);
    return ERROR_VALUE;
}

static Value calculate(Operator op, const Value *left, const Value *right)
{
    double a, b;

    if (is_whole(left) && is_whole(right))
        return calculate_integers(op, value_integer(left), value_integer(right));
    if (value_as_real(left, &a) && value_as_real(right, &b))
        return calculate_reals(op, a, b);
    return calculate_times(op, left, right);
}

Value operate(Operator op, const Value *left, const Value *right)
{
    if (op == OP_IS || op == OP_ISNT) {
        Value same = identical(left, right);
        return op == OP_IS ? same : operate_unary(OP_NOT, &same);
    }
    if (left->type == VALUE_ERROR || right->type == VALUE_ERROR)
        return ERROR_VALUE;
    if (left->type == VALUE_UNDEFINED || right->type == VALUE_UNDEFINED)
        return UNDEFINED_VALUE;
    if (op >= OP_EQUAL && op <= OP_AT_LEAST)
        return compare(op, left, right);
    if (op >= OP_PLUS)
        return calculate(op, left, right);
    return both(VALUE_INT, left, right) ? combine_bits(op, left->integer, right->integer)
                                        : ERROR_VALUE;
}
