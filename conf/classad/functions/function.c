/* Finding a function, and checking its arguments against its row. */
#include "conf/classad/functions/function.h"
#include "conf/classad/clock.h"
#include "conf/classad/name.h"
#include "conf/classad/print.h"

#define STEPS_PER_CALL 4
#define STEPS_PER_CONVERSION 8
#define STEPS_PER_NEW_STRING 3

static gpointer index_functions(G_GNUC_UNUSED gpointer data)
{
    const Function *const tables[] = {
        argument_functions, conversion_functions,  list_functions,
        number_functions,   reflection_functions,  regexp_functions,
        string_functions,   string_list_functions, time_functions,
    };
    GHashTable *index = g_hash_table_new(name_hash, name_equal);

    for (guint i = 0; i < G_N_ELEMENTS(tables); i++)
        for (const Function *function = tables[i]; function->name; function++)
            g_hash_table_insert(index, (char *)function->name, (Function *)function);
    return index;
}

const Function *function_find(const char *name)
{
    static GOnce once = G_ONCE_INIT;

    return g_hash_table_lookup(g_once(&once, index_functions, NULL), name);
}

static Value run_checked(const Function *function, const Call *call)
{
    bool undefined = false, error = false, only_strings = true;

    for (guint i = 0; i < call->count; i++) {
        undefined |= call->args[i].type == VALUE_UNDEFINED;
        error |= call->args[i].type == VALUE_ERROR;
        only_strings &= call->args[i].type == VALUE_STRING;
        if (function->flags & STRICT && !(function->flags & UNDEFINED_WINS) && (undefined || error))
            return call->args[i];
    }
    if (function->flags & ERROR_WINS && error)
        return ERROR_VALUE;
    if (function->flags & (UNDEFINED_WINS | ERROR_WINS) && undefined)
        return UNDEFINED_VALUE;
    if ((function->flags & STRICT && error) || (function->flags & STRINGS && !only_strings))
        return ERROR_VALUE;
    for (guint i = 0; function->flags & AS_TEXT && i < call->count; i++) {
        g_auto(Value) given = call->args[i];
        call->args[i] = value_take_string(text_of(call->evaluation, &given));
    }
    return spend(call->evaluation, STEPS_PER_CALL) ? function->run(call) : ERROR_VALUE;
}

Value function_call(Evaluation *evaluation, const Branch *branch, const Ad *scope)
{
    const Function *function = branch->function;

    if (!function || branch->count < function->min_args || branch->count > function->max_args ||
        !spend(evaluation, branch->count))
        return ERROR_VALUE;
    Call call = {evaluation, scope, &branch->expr, NULL, branch->count, function->variant};
    if (function->flags & LAZY)
        return function->run(&call);
    g_auto(Value) args = value_new_list(call.count);
    call.args = args.list->items;
    for (guint i = 0; i < call.count; i++)
        call.args[i] = evaluate(evaluation, branch->operands[i].expr, scope);
    return run_checked(function, &call);
}

char *text_of(Evaluation *evaluation, const Value *value)
{
    if (value->type == VALUE_STRING)
        return g_strdup(value->string);
    GString *text = g_string_new(NULL);
    if (spend(evaluation, STEPS_PER_CONVERSION)) {
        if (value->type == VALUE_ABSTIME || value->type == VALUE_RELTIME)
            clock_print(value, text);
        else
            print_value(value, STYLE_STRING, text);
        spend(evaluation, STEPS_PER_PRINTED_BYTE * text->len);
    }
    return g_string_free(text, FALSE);
}

const char *optional_string(const Call *call, guint index, const char *fallback)
{
    return index < call->count && call->args[index].type == VALUE_STRING ? call->args[index].string
                                                                         : fallback;
}

Value rest_as_list(const Call *call, guint first)
{
    Value list = value_new_list(call->count - first);

    for (guint i = first; i < call->count; i++)
        list.list->items[i - first] = value_steal(&call->args[i]);
    return list;
}

Value list_of_strings(Evaluation *evaluation, const char *const *strings)
{
    guint count = g_strv_length((char **)strings);
    Value list = value_new_list(spend(evaluation, STEPS_PER_NEW_STRING * (gsize)count) ? count : 0);

    for (guint i = 0; i < list.list->count; i++)
        list.list->items[i] = value_take_string(g_strdup(strings[i]));
    return list;
}
