/* Functions that take expressions rather than values. */
#include "conf/classad/functions/function.h"
#include "conf/classad/print.h"

#define STEPS_PER_PARSE 20
#define STEPS_PER_PARSED_BYTE 4

static Value if_then_else(const Call *call)
{
    return evaluate_choice(call->evaluation, call->expr, call->scope);
}

static Value evaluate_text(const Call *call)
{
    g_autofree char *text = text_of(call->evaluation, call->args);
    g_autoptr(Expr) expr = NULL;

    if (call->args[0].type == VALUE_UNDEFINED ||
        !spend(call->evaluation, STEPS_PER_PARSE + STEPS_PER_PARSED_BYTE * strlen(text)) ||
        expr_parse(text, &expr, NULL))
        return ERROR_VALUE;
    return evaluate(call->evaluation, expr, call->scope);
}

static bool is_reference(const Expr *expr)
{
    return expr->kind == NODE_REFERENCE || expr->kind == NODE_SELECT;
}

/* The attribute of the call's own ad that its first argument names, or NULL. */
static const Expr *named_attribute(const Call *call)
{
    const Expr *reference = operand(call->expr, 0);

    if (reference->kind != NODE_REFERENCE && expr_scope(operand(reference, 0)) != SCOPE_MY)
        return NULL;
    return ad_get(call->scope, as_branch(reference)->name);
}

/* Charges for the size of `expr`, which only printing it tells. */
static char *paid_text(Evaluation *evaluation, const Expr *expr)
{
    GString *text = g_string_new(NULL);

    if (expr && spend(evaluation, 1))
        print_expr(expr, STYLE_UNPARSE, text);
    spend(evaluation, STEPS_PER_PRINTED_BYTE * text->len);
    return g_string_free(text, FALSE);
}

static Value unparse(const Call *call)
{
    if (!is_reference(operand(call->expr, 0)))
        return ERROR_VALUE;
    return value_take_string(paid_text(call->evaluation, named_attribute(call)));
}

typedef struct {
    const Ad *ad;
    Ad *missing;
    Ad *seen;
    GPtrArray *unread;
} Search;

static void note_reference(Scope scope, const char *name, void *data)
{
    Search *search = data;
    Expr *expr = scope == SCOPE_TARGET ? NULL : ad_get(search->ad, name);

    if (!expr) {
        ad_set_bool(search->missing, name, true);
    } else if (!ad_get(search->seen, name)) {
        ad_set_bool(search->seen, name, true);
        g_ptr_array_add(search->unread, expr);
    }
}

/* The names that `expr` needs and the call's ad lacks, as a sorted list. */
static Value missing_names(const Call *call, const Expr *expr)
{
    g_autoptr(Ad) missing = ad_new(NULL), seen = ad_new(NULL);
    g_autoptr(GPtrArray) unread = g_ptr_array_new();
    Search search = {call->scope, missing, seen, unread};

    g_ptr_array_add(unread, (Expr *)expr);
    for (guint i = 0; i < unread->len; i++) {
        g_free(paid_text(call->evaluation, unread->pdata[i]));
        if (spend(call->evaluation, STEPS_PER_ATTRIBUTE))
            expr_each_reference(unread->pdata[i], note_reference, &search);
    }
    g_autoptr(GPtrArray) names = ad_sorted_names(missing);
    g_ptr_array_add(names, NULL);
    return list_of_strings(call->evaluation, (const char **)names->pdata);
}

static Value unresolved(const Call *call)
{
    if (!is_reference(operand(call->expr, 0)))
        return ERROR_VALUE;
    if (!named_attribute(call))
        return UNDEFINED_VALUE;
    g_auto(Value) names = missing_names(call, named_attribute(call));
    if (call->count == 1)
        return join_list(call->evaluation, ",", &names);
    g_auto(Value) pattern = evaluate(call->evaluation, operand(call->expr, 1), call->scope);
    if (pattern.type != VALUE_STRING)
        return ERROR_VALUE;
    return regexp_search_list(call->evaluation, pattern.string, "i", &names);
}

static Value evaluate_in_context(const Call *call, const Expr *expr, const Value *context)
{
    if (context->type != VALUE_AD)
        return context->type == VALUE_UNDEFINED ? UNDEFINED_VALUE : ERROR_VALUE;
    const Ad *outer = call->evaluation->context;
    call->evaluation->context = context->ad;
    Value result = evaluate(call->evaluation, expr, context->ad);
    call->evaluation->context = outer;
    return result;
}

static Value count_true(const Value *list)
{
    gint64 count = 0;

    for (guint i = 0; i < list->list->count; i++)
        count += value_is_true(&list->list->items[i]);
    return value_int(count);
}

/* A first argument that names an attribute stands for that attribute's expression. A name that the
 * ad lacks is looked up in each context. */
static Value in_each_context(const Call *call)
{
    Expr *first = operand(call->expr, 0);
    g_autoptr(Expr) named =
        is_reference(first) ? referent(call->evaluation, first, call->scope) : NULL;
    g_auto(Value) contexts = evaluate(call->evaluation, operand(call->expr, 1), call->scope);

    if (contexts.type == VALUE_UNDEFINED)
        return call->variant ? value_int(0) : UNDEFINED_VALUE;
    if (contexts.type != VALUE_LIST || !spend(call->evaluation, contexts.list->count))
        return ERROR_VALUE;
    g_auto(Value) results = value_new_list(contexts.list->count);
    for (guint i = 0; i < contexts.list->count; i++) {
        g_auto(Value) context = evaluate_item(call->evaluation, &contexts, i);
        results.list->items[i] = evaluate_in_context(call, named ? named : first, &context);
    }
    return call->variant ? count_true(&results) : value_steal(&results);
}

const Function reflection_functions[] = {
    {"ifThenElse", if_then_else, 3, 3, LAZY, 0},
    {"eval", evaluate_text, 1, 1, OPAQUE | VOLATILE, 0},
    {"unparse", unparse, 1, 1, LAZY, 0},
    {"unresolved", unresolved, 1, 2, LAZY | OPAQUE, 0},
    {"evalInEachContext", in_each_context, 2, 2, LAZY | OPAQUE, false},
    {"countMatches", in_each_context, 2, 2, LAZY | OPAQUE, true},
    {0},
};
