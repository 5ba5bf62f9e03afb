/* Values: the results of evaluation. */
#include "conf/classad/value.h"

static void list_unref(ValueList *list)
{
    if (!g_atomic_int_dec_and_test(&list->refs))
        return;
    for (guint i = 0; !list->source && i < list->count; i++)
        value_clear(&list->items[i]);
    expr_unref(list->source);
    ad_unref(list->scope);
    g_free(list);
}

void value_clear(Value *value)
{
    if (value->type == VALUE_STRING)
        g_free(value->string);
    else if (value->type == VALUE_LIST)
        list_unref(value->list);
    else if (value->type == VALUE_AD)
        ad_unref(value->ad);
    *value = UNDEFINED_VALUE;
}

Value value_copy(const Value *value)
{
    if (value->type == VALUE_STRING)
        return value_take_string(g_strdup(value->string));
    if (value->type == VALUE_LIST)
        g_atomic_int_inc(&value->list->refs);
    else if (value->type == VALUE_AD)
        ad_ref(value->ad);
    return *value;
}

Value value_steal(Value *value)
{
    Value stolen = *value;

    *value = UNDEFINED_VALUE;
    return stolen;
}

Value value_borrow_literal(const Expr *literal)
{
    switch (literal->kind) {
    case NODE_UNDEFINED:
        return UNDEFINED_VALUE;
    case NODE_BOOL:
        return value_bool(as_number(literal)->integer);
    case NODE_INT:
        return value_int(as_number(literal)->integer);
    case NODE_REAL:
        return value_real(as_number(literal)->real);
    case NODE_STRING:
        return value_take_string((char *)expr_string(literal));
    default:
        return ERROR_VALUE;
    }
}

Value value_new_list(guint count)
{
    ValueList *list = g_malloc0(sizeof(ValueList) + count * sizeof(Value));

    list->refs = 1;
    list->count = count;
    return (Value){.type = VALUE_LIST, .list = list};
}

Value value_new_lazy_list(const Expr *source, const Ad *scope)
{
    ValueList *list = g_new(ValueList, 1);

    *list = (ValueList){1, as_branch(source)->count, expr_ref((Expr *)source), ad_ref((Ad *)scope)};
    return (Value){.type = VALUE_LIST, .list = list};
}

bool value_as_real(const Value *value, double *number)
{
    if (!value_is_number(value))
        return false;
    *number = value->type == VALUE_REAL ? value->real : (double)value_integer(value);
    return true;
}

bool value_is_true(const Value *value)
{
    double number;

    return value_as_real(value, &number) && number != 0;
}

guint value_list_length(const Value *list)
{
    return list->type == VALUE_LIST ? list->list->count : 0;
}

const Value *value_list_item(const Value *list, guint index)
{
    return index < value_list_length(list) ? &list->list->items[index] : NULL;
}

gint64 integer_of_real(double real)
{
    return real >= -0x1p63 && real < 0x1p63 ? (gint64)real : G_MININT64;
}
