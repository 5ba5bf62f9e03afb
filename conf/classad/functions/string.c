/* Functions of strings, which are bytes: only ASCII letters have a case. */
#include "conf/classad/functions/function.h"
#include "conf/classad/operators.h"

static Value concatenate(const Call *call)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < call->count; i++)
        g_string_append(text, call->args[i].string);
    return value_take_string(g_string_free(text, FALSE));
}

Value join_list(Evaluation *evaluation, const char *separator, const Value *list)
{
    g_autoptr(GString) text = g_string_new(NULL);
    guint joined = 0;

    for (guint i = 0; i < list->list->count; i++) {
        g_auto(Value) item = evaluate_item(evaluation, list, i);

        if (item.type == VALUE_UNDEFINED)
            continue;
        if (item.type == VALUE_ERROR || !spend_bytes(evaluation, strlen(separator)))
            return ERROR_VALUE;
        g_autofree char *piece = text_of(evaluation, &item);
        g_string_append(text, joined++ ? separator : "");
        g_string_append(text, piece);
    }
    return joined || !list->list->count ? value_take_string(g_strdup(text->str)) : UNDEFINED_VALUE;
}

static Value join(const Call *call)
{
    if (call->count == 0)
        return value_take_string(g_strdup(""));
    const Value *first = call->args;
    if (call->count == 1 && first->type == VALUE_LIST)
        return join_list(call->evaluation, "", first);
    if (first->type == VALUE_ERROR || (first->type == VALUE_UNDEFINED && call->count == 1))
        return *first;
    g_autofree char *separator =
        first->type == VALUE_UNDEFINED ? g_strdup("") : text_of(call->evaluation, first);
    if (call->count == 2 && call->args[1].type == VALUE_LIST)
        return join_list(call->evaluation, separator, &call->args[1]);
    g_auto(Value) rest = rest_as_list(call, 1);
    return join_list(call->evaluation, separator, &rest);
}

static Value substring(const Call *call)
{
    const Value *args = call->args;

    if (args[0].type != VALUE_STRING || args[1].type != VALUE_INT ||
        args[call->count - 1].type != VALUE_INT)
        return ERROR_VALUE;
    gint64 size = (gint64)strlen(args[0].string);
    gint64 start =
        args[1].integer < 0 ? MAX(size + args[1].integer, 0) : MIN(args[1].integer, size);
    gint64 left = size - start, length = call->count > 2 ? args[2].integer : left;
    length = length < 0 ? MAX(left + length, 0) : MIN(length, left);
    return value_take_string(g_strndup(args[0].string + start, (gsize)length));
}

static Value change_case(const Call *call)
{
    return value_take_string(
        (call->variant ? g_ascii_strup : g_ascii_strdown)(call->args[0].string, -1));
}

static Value sign_of(int order)
{
    return value_int((order > 0) - (order < 0));
}

static Value compare_strings(const Call *call)
{
    const char *a = call->args[0].string, *b = call->args[1].string;

    return sign_of(call->variant ? g_ascii_strcasecmp(a, b) : strcmp(a, b));
}

static Value compare_versions(const Call *call)
{
    Value order = value_int(strverscmp(call->args[0].string, call->args[1].string));
    Value zero = value_int(0);

    return call->variant == OP_NONE ? order : operate((Operator)call->variant, &order, &zero);
}

static Value version_in_range(const Call *call)
{
    const Value *args = call->args;

    if (args[1].type == VALUE_UNDEFINED || args[2].type == VALUE_UNDEFINED)
        return UNDEFINED_VALUE;
    if (args[0].type == VALUE_UNDEFINED || args[0].type == VALUE_ERROR ||
        args[1].type == VALUE_ERROR || args[2].type == VALUE_ERROR)
        return ERROR_VALUE;
    g_autofree char *version = text_of(call->evaluation, &args[0]);
    g_autofree char *lowest = text_of(call->evaluation, &args[1]);
    g_autofree char *highest = text_of(call->evaluation, &args[2]);
    return value_bool(strverscmp(lowest, version) <= 0 && strverscmp(version, highest) <= 0);
}

/* Only a repeat of the last delimiter that was not a blank makes an empty item. */
static Value split(const Call *call)
{
    g_auto(GStrv) pieces =
        split_at_any(call->evaluation, call->args[0].string, optional_string(call, 1, ", \t"));
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    const char *delimiter = call->args[0].string;
    char previous = '\0';

    for (char **piece = pieces; *piece; piece++, delimiter++) {
        delimiter += strlen(*piece);
        if (**piece || (previous && *delimiter == previous))
            g_ptr_array_add(items, *piece);
        if (!g_ascii_isspace(*delimiter))
            previous = *delimiter;
    }
    g_ptr_array_add(items, NULL);
    return list_of_strings(call->evaluation, (const char **)items->pdata);
}

/* The variant says which half a name without an @ is. */
static Value split_name(const Call *call)
{
    const char *halves[] = {"", "", NULL};
    char *name = call->args[0].string, *at = strchr(name, '@');

    halves[at ? 0 : call->variant] = name;
    if (at) {
        *at = '\0';
        halves[1] = at + 1;
    }
    return list_of_strings(call->evaluation, halves);
}

const Function string_functions[] = {
    {"strcat", concatenate, 0, MANY, STRICT | AS_TEXT, 0},
    {"join", join, 0, MANY, 0, 0},
    {"substr", substring, 2, 3, UNDEFINED_WINS, 0},
    {"toUpper", change_case, 1, 1, STRICT | AS_TEXT, true},
    {"toLower", change_case, 1, 1, STRICT | AS_TEXT, false},
    {"strcmp", compare_strings, 2, 2, UNDEFINED_WINS | STRICT | AS_TEXT, false},
    {"stricmp", compare_strings, 2, 2, UNDEFINED_WINS | STRICT | AS_TEXT, true},
    {"versioncmp", compare_versions, 2, 2, UNDEFINED_WINS | STRICT | AS_TEXT, OP_NONE},
    {"versionLT", compare_versions, 2, 2, UNDEFINED_WINS | STRICT | AS_TEXT, OP_LESS},
    {"versionLE", compare_versions, 2, 2, UNDEFINED_WINS | STRICT | AS_TEXT, OP_AT_MOST},
    {"versionEQ", compare_versions, 2, 2, UNDEFINED_WINS | STRICT | AS_TEXT, OP_EQUAL},
    {"versionGE", compare_versions, 2, 2, UNDEFINED_WINS | STRICT | AS_TEXT, OP_AT_LEAST},
    {"versionGT", compare_versions, 2, 2, UNDEFINED_WINS | STRICT | AS_TEXT, OP_GREATER},
    {"version_in_range", version_in_range, 3, 3, 0, 0},
    {"split", split, 1, 2, STRINGS, 0},
    {"splitUserName", split_name, 1, 1, STRINGS, 0},
    {"splitSlotName", split_name, 1, 1, STRINGS, 1},
    {0},
};
