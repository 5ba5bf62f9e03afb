/* Functions of lists that are written as one string: "a, b, c". */
#include "conf/classad/functions/function.h"
#include "conf/classad/name.h"
#include "conf/classad/operators.h"

#define STEPS_PER_PIECE 4

char **split_at_any(Evaluation *evaluation, const char *text, const char *delimiters)
{
    bool is_delimiter[256] = {0};
    gsize pieces = 1;

    for (const char *c = delimiters; *c; c++)
        is_delimiter[(guchar)*c] = true;
    for (const char *c = text; *c; c++)
        pieces += is_delimiter[(guchar)*c];
    return g_strsplit_set(spend(evaluation, STEPS_PER_PIECE * pieces) ? text : "", delimiters, -1);
}

char **string_list_items(Evaluation *evaluation, const char *text, const char *delimiters)
{
    char **items = split_at_any(evaluation, text, delimiters), **kept = items;

    for (char **item = items; *item; item++) {
        if (*g_strstrip(*item))
            *kept++ = *item;
        else
            g_free(*item);
    }
    *kept = NULL;
    return items;
}

static char **items_of_argument(const Call *call, guint index, guint delimiters_index)
{
    return string_list_items(call->evaluation, optional_string(call, index, ""),
                             optional_string(call, delimiters_index, ", "));
}

static Value count_items(const Call *call)
{
    g_auto(GStrv) items = items_of_argument(call, 0, 1);

    return value_int(g_strv_length(items));
}

static Value number_in(const char *item)
{
    double real;

    if (!convert_to_real(&(Value){.type = VALUE_STRING, .string = (char *)item}, &real))
        return ERROR_VALUE;
    return item[strspn(item, "+-0123456789")] ? value_real(real) : value_int(integer_of_real(real));
}

static Value fold_items(const Call *call)
{
    g_auto(GStrv) items = items_of_argument(call, 0, 1);
    g_auto(Value) numbers = value_new_list(g_strv_length(items));
    Value count = value_int(numbers.list->count);
    bool average = call->variant == FOLD_AVERAGE;

    if (count.integer == 0)
        return average || call->variant == FOLD_SUM ? value_real(0) : UNDEFINED_VALUE;
    for (guint i = 0; items[i]; i++)
        numbers.list->items[i] = number_in(items[i]);
    /* Unlike avg(), this keeps the average of integers an integer. */
    Value result = fold_list(call->evaluation, &numbers, average ? FOLD_SUM : (Fold)call->variant);
    return average ? operate(OP_DIVIDE, &result, &count) : result;
}

/* How many of `wanted` are items of the second argument. */
static guint count_present(const Call *call, char **wanted, bool ignore_case)
{
    g_auto(GStrv) items = items_of_argument(call, 1, 2);
    g_autoptr(GHashTable) set = ignore_case ? g_hash_table_new(name_hash, name_equal)
                                            : g_hash_table_new(name_hash_spelling, g_str_equal);
    guint count = 0;

    for (char **item = items; *item; item++)
        g_hash_table_add(set, *item);
    for (; *wanted; wanted++)
        count += g_hash_table_contains(set, *wanted) ? 1 : 0;
    return count;
}

/* One list that is `undefined` counts as empty. Gives `true` if the call can go on. */
static Value check_pair(const Call *call)
{
    for (guint i = 0; i < call->count; i++)
        if (call->args[i].type != VALUE_STRING && call->args[i].type != VALUE_UNDEFINED)
            return ERROR_VALUE;
    if (call->args[0].type == VALUE_UNDEFINED && call->args[1].type == VALUE_UNDEFINED)
        return UNDEFINED_VALUE;
    return value_bool(true);
}

static Value has_member(const Call *call)
{
    Value check = check_pair(call);

    if (!value_is_true(&check))
        return check;
    char *wanted[] = {(char *)optional_string(call, 0, ""), NULL};
    return value_bool(count_present(call, wanted, call->variant) > 0);
}

static Value is_subset(const Call *call)
{
    Value check = check_pair(call);

    if (!value_is_true(&check))
        return check;
    g_auto(GStrv) wanted = items_of_argument(call, 0, 2);
    if (!*wanted) /* to HTCondor, delimiters alone are a subset of nothing */
        return value_bool(!*optional_string(call, 0, ""));
    return value_bool(count_present(call, wanted, call->variant) == g_strv_length(wanted));
}

static Value intersect(const Call *call)
{
    g_auto(GStrv) wanted = items_of_argument(call, 0, 2);

    return value_bool(count_present(call, wanted, false) > 0);
}

static Value has_match(const Call *call)
{
    g_auto(GStrv) items = items_of_argument(call, 1, 2);
    g_auto(Value) list = list_of_strings(call->evaluation, (const char **)items);

    if (!*items)
        return UNDEFINED_VALUE;
    return regexp_search_list(call->evaluation, call->args[0].string, optional_string(call, 3, ""),
                              &list);
}

const Function string_list_functions[] = {
    {"stringListSize", count_items, 1, 2, STRINGS, 0},
    {"stringListSum", fold_items, 1, 2, STRINGS, FOLD_SUM},
    {"stringListAvg", fold_items, 1, 2, STRINGS, FOLD_AVERAGE},
    {"stringListMin", fold_items, 1, 2, STRINGS, FOLD_MIN},
    {"stringListMax", fold_items, 1, 2, STRINGS, FOLD_MAX},
    {"stringListMember", has_member, 2, 3, 0, false},
    {"stringListIMember", has_member, 2, 3, 0, true},
    {"stringListSubsetMatch", is_subset, 2, 3, 0, false},
    {"stringListISubsetMatch", is_subset, 2, 3, 0, true},
    {"stringListsIntersect", intersect, 2, 3, ERROR_WINS | STRINGS, 0},
    {"stringList_regexpMember", has_match, 2, 4, STRINGS, 0},
    {0},
};
