/* Functions of numbers. */
#include "conf/classad/functions/function.h"

#include <math.h>

enum {
    DOWN,
    UP,
    TO_EVEN
};

static Value round_number(const Call *call)
{
    double number;

    if (call->args[0].type == VALUE_INT)
        return call->args[0];
    if (!convert_to_real(call->args, &number))
        return ERROR_VALUE;
    if (call->variant == TO_EVEN)
        return value_int(integer_of_real(rint(number)));
    return value_int(integer_of_real(call->variant == UP ? ceil(number) : floor(number)));
}

/* What does not fit gives the lowest integer, as it does in HTCondor. */
static gint64 integer_power(gint64 base, gint64 exponent)
{
    gint64 result = 1;

    for (; exponent; exponent >>= 1)
        if ((exponent & 1 && __builtin_mul_overflow(result, base, &result)) ||
            (exponent > 1 && __builtin_mul_overflow(base, base, &base)))
            return G_MININT64;
    return result;
}

static Value power(const Call *call)
{
    const Value *base = &call->args[0], *exponent = &call->args[1];
    double x, y;

    if (base->type == VALUE_INT && exponent->type == VALUE_INT && exponent->integer >= 0)
        return value_int(integer_power(base->integer, exponent->integer));
    if (!convert_to_real(base, &x) || !convert_to_real(exponent, &y))
        return ERROR_VALUE;
    return value_real(pow(x, y));
}

static Value next_multiple(const Value *value, double number, const Value *step)
{
    double size;

    if (!convert_to_real(step, &size))
        return ERROR_VALUE;
    if (fabs(size) <= 1e-8)
        return value_copy(value);
    if (value->type != VALUE_INT || step->type != VALUE_INT)
        return value_real(ceil(number / size) * size);
    guint64 padded = (guint64)value->integer + (guint64)step->integer - 1;
    gint64 excess = step->integer == -1 ? 0 : (gint64)padded % step->integer;
    return value_int((gint64)(padded - (guint64)excess));
}

static Value quantize(const Call *call)
{
    const Value *value = &call->args[0], *steps = &call->args[1];
    double number, size;

    if (!convert_to_real(value, &number))
        return ERROR_VALUE;
    if (steps->type != VALUE_LIST)
        return next_multiple(value, number, steps);
    for (guint i = 0; i < steps->list->count; i++) {
        g_auto(Value) step = evaluate_item(call->evaluation, steps, i);

        if (!convert_to_real(&step, &size))
            return ERROR_VALUE;
        if (size >= number)
            return value_steal(&step);
        if (i == steps->list->count - 1)
            return next_multiple(value, number, &step);
    }
    return value_copy(value);
}

static Value random_number(const Call *call)
{
    Value bound = call->count ? call->args[0] : value_real(1);

    if (bound.type == VALUE_INT && bound.integer > 0) {
        guint64 bits = (guint64)g_random_int() << 32 | g_random_int();
        return value_int((gint64)(bits % (guint64)bound.integer));
    }
    if (bound.type == VALUE_REAL && bound.real > 0)
        return value_real(g_random_double() * bound.real);
    return ERROR_VALUE;
}

const Function number_functions[] = {
    {"floor", round_number, 1, 1, 0, DOWN},
    {"ceiling", round_number, 1, 1, 0, UP},
    {"ceil", round_number, 1, 1, 0, UP},
    {"round", round_number, 1, 1, 0, TO_EVEN},
    {"pow", power, 2, 2, 0, 0},
    {"quantize", quantize, 2, 2, 0, 0},
    {"random", random_number, 0, 1, VOLATILE, 0},
    {0},
};
