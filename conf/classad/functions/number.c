/* Functions of numbers. */
#include "conf/classad/functions/function.h"
#include "conf/classad/operators.h"

static Value if_then_else(const Call *call)
{
    return evaluate_choice(call->evaluation, call->expr, call->scope);
}

static Value extreme(const Call *call)
{
    bool listed = call->count == 1 && call->args[0].type == VALUE_LIST;
    Value best = UNDEFINED_VALUE;

    for (guint i = 0; i < (listed ? call->args[0].list->count : call->count); i++) {
        g_auto(Value) item =
            listed ? evaluate_item(call->evaluation, call->args, i) : value_copy(&call->args[i]);
        if (item.type == VALUE_UNDEFINED)
            continue;
        if (!value_is_number(&item))
            return ERROR_VALUE;
        if (best.type == VALUE_UNDEFINED || operate((Operator)call->variant, &item, &best).boolean)
            best = item;
    }
    return best;
}

static Value current_time(const Call *call)
{
    return value_int(call->evaluation->now);
}

const Function number_functions[] = {
    {"ifThenElse", if_then_else, 3, 3, LAZY, 0},
    {"min", extreme, 1, MANY, 0, OP_LESS},
    {"max", extreme, 1, MANY, 0, OP_GREATER},
    {"time", current_time, 0, 0, VOLATILE, 0},
    {0},
};
