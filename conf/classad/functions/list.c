/* Functions of lists. */
#include "conf/classad/functions/function.h"
#include "conf/classad/operators.h"

static Value size_of(const Call *call)
{
    const Value *value = call->args;

    if (value->type == VALUE_STRING)
        return value_int((gint64)strlen(value->string));
    if (value->type == VALUE_LIST)
        return value_int(value->list->count);
    if (value->type != VALUE_AD)
        return ERROR_VALUE;
    g_autoptr(Ad) flat = ad_flattened(value->ad);
    spend(call->evaluation, STEPS_PER_ATTRIBUTE * (gsize)ad_own_count(flat));
    return value_int(ad_own_count(flat));
}

/* The result is real as soon as one of the two is. */
static Value extreme(Operator beats, const Value *best, const Value *item)
{
    Value winner = *(operate(beats, item, best).boolean ? item : best);
    double real;

    if ((best->type == VALUE_REAL || item->type == VALUE_REAL) && value_as_real(&winner, &real))
        return value_real(real);
    return value_int(value_integer(&winner));
}

Value fold_list(Evaluation *evaluation, const Value *list, Fold fold)
{
    bool adds = fold == FOLD_SUM || fold == FOLD_AVERAGE;
    Value result = adds ? value_int(0) : UNDEFINED_VALUE;
    guint count = 0;

    for (guint i = 0; i < list->list->count; i++) {
        g_auto(Value) item = evaluate_item(evaluation, list, i);

        if (item.type == VALUE_UNDEFINED)
            continue;
        if (!value_is_number(&item))
            return ERROR_VALUE;
        if (count++ == 0)
            result = item;
        else if (adds)
            result = operate(OP_PLUS, &result, &item);
        else
            result = extreme(fold == FOLD_MIN ? OP_LESS : OP_GREATER, &result, &item);
    }
    Value divisor = value_real(count);
    return fold == FOLD_AVERAGE && count ? operate(OP_DIVIDE, &result, &divisor) : result;
}

static Value fold(const Call *call)
{
    if (call->count > 1) {
        g_auto(Value) list = rest_as_list(call, 0);
        return fold_list(call->evaluation, &list, (Fold)call->variant);
    }
    if (call->args[0].type == VALUE_LIST)
        return fold_list(call->evaluation, call->args, (Fold)call->variant);
    return call->args[0].type == VALUE_UNDEFINED ? UNDEFINED_VALUE : ERROR_VALUE;
}

static bool is_scalar(const Value *value)
{
    return value->type != VALUE_LIST && value->type != VALUE_AD;
}

static Value member(const Call *call)
{
    const Value *wanted = &call->args[0], *list = &call->args[1];

    if (list->type == VALUE_UNDEFINED ||
        (call->variant == OP_EQUAL && wanted->type == VALUE_UNDEFINED))
        return UNDEFINED_VALUE;
    if (list->type != VALUE_LIST || !is_scalar(wanted) ||
        (call->variant == OP_EQUAL && wanted->type == VALUE_ERROR))
        return ERROR_VALUE;
    for (guint i = 0; i < list->list->count && spend(call->evaluation, 0); i++) {
        g_auto(Value) item = evaluate_item(call->evaluation, list, i);
        Value same = operate((Operator)call->variant, &item, wanted);

        if (value_is_true(&same))
            return same;
    }
    return value_bool(false);
}

static Operator comparison_named(const char *text)
{
    if (g_str_equal(text, "is") || g_str_equal(text, "isnt"))
        return text[2] ? OP_ISNT : OP_IS;
    for (Operator op = OP_EQUAL; op <= OP_AT_LEAST; op++)
        if (g_str_equal(text, operator_syntax[op].text))
            return op;
    return OP_NONE;
}

/* The variant is the outcome of one comparison that decides the whole. */
static Value compare_items(const Call *call)
{
    const Value *name = &call->args[0], *list = &call->args[1];
    Operator op = name->type == VALUE_STRING ? comparison_named(name->string) : OP_NONE;

    if (name->type == VALUE_UNDEFINED || (op != OP_NONE && list->type == VALUE_UNDEFINED))
        return UNDEFINED_VALUE;
    if (op == OP_NONE || list->type != VALUE_LIST)
        return ERROR_VALUE;
    for (guint i = 0; i < list->list->count; i++) {
        g_auto(Value) item = evaluate_item(call->evaluation, list, i);
        Value outcome = operate(op, &item, &call->args[2]);

        if (outcome.type == VALUE_ERROR || !spend(call->evaluation, 0))
            return ERROR_VALUE;
        if (value_is_true(&outcome) == call->variant)
            return value_bool(call->variant);
    }
    return value_bool(!call->variant);
}

const Function list_functions[] = {
    {"size", size_of, 1, 1, STRICT, 0},
    {"sum", fold, 1, 1, 0, FOLD_SUM},
    {"avg", fold, 1, 1, 0, FOLD_AVERAGE},
    {"min", fold, 1, MANY, 0, FOLD_MIN},
    {"max", fold, 1, MANY, 0, FOLD_MAX},
    {"member", member, 2, 2, 0, OP_EQUAL},
    {"identicalMember", member, 2, 2, 0, OP_IS},
    {"anyCompare", compare_items, 3, 3, 0, true},
    {"allCompare", compare_items, 3, 3, 0, false},
    {0},
};
