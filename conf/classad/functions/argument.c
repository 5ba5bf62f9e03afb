/* Functions of command lines, environments and users. */
#include "conf/arguments.h"
#include "conf/classad/functions/function.h"

/* HTCondor's syntax 1 parts words at blanks and has no quotes. 0 if the argument is wrong. */
static gint64 syntax_version(const Call *call)
{
    if (call->count < 2)
        return 2;
    const Value *version = &call->args[1];
    return version->type == VALUE_INT && (version->integer == 1 || version->integer == 2)
               ? version->integer
               : 0;
}

static char **split_words(Evaluation *evaluation, const char *text)
{
    char **words = NULL;

    if (!spend(evaluation, 2 * strlen(text)) || arguments_split(text, &words, NULL))
        return NULL;
    return words;
}

static Value join_words(GPtrArray *words)
{
    g_ptr_array_add(words, NULL);
    return value_take_string(arguments_join((const char **)words->pdata));
}

static Value arguments_to_list(const Call *call)
{
    if (call->args[0].type != VALUE_STRING || !syntax_version(call))
        return ERROR_VALUE;
    const char *text = call->args[0].string;
    g_auto(GStrv) words = syntax_version(call) == 1
                              ? string_list_items(call->evaluation, text, " \t\r\n")
                              : split_words(call->evaluation, text);
    return words ? list_of_strings(call->evaluation, (const char **)words) : ERROR_VALUE;
}

static Value list_to_arguments(const Call *call)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    gint64 version = syntax_version(call);

    if (call->args[0].type != VALUE_LIST || !version)
        return ERROR_VALUE;
    for (guint i = 0; i < call->args[0].list->count; i++) {
        g_auto(Value) word = evaluate_item(call->evaluation, call->args, i);

        if (word.type != VALUE_STRING || (version == 1 && strpbrk(word.string, " \t\r\n")) ||
            !spend(call->evaluation, strlen(word.string)))
            return ERROR_VALUE;
        g_ptr_array_add(words, value_steal(&word).string);
    }
    return version == 1 ? join_list(call->evaluation, " ", call->args) : join_words(words);
}

static int compare_variables(gconstpointer a, gconstpointer b, G_GNUC_UNUSED gpointer data)
{
    gsize a_length = strcspn(a, "="), b_length = strcspn(b, "=");
    int order = strncmp(a, b, MIN(a_length, b_length));

    return order ? order : (a_length > b_length) - (a_length < b_length);
}

static gboolean collect_variable(gpointer variable, G_GNUC_UNUSED gpointer value, gpointer words)
{
    g_ptr_array_add(words, variable);
    return FALSE;
}

/* Later variables replace earlier ones. The variant is the syntax of the arguments. */
static Value merge_environments(const Call *call)
{
    g_autoptr(GTree) variables = g_tree_new_full(compare_variables, NULL, g_free, NULL);
    g_autoptr(GPtrArray) merged = g_ptr_array_new();

    for (guint i = 0; i < call->count; i++) {
        const char *text =
            optional_string(call, i, call->args[i].type == VALUE_UNDEFINED ? "" : NULL);

        if (!text)
            return ERROR_VALUE;
        g_auto(GStrv) words = call->variant == 1 ? string_list_items(call->evaluation, text, ";\n")
                                                 : split_words(call->evaluation, text);
        if (!words || !spend(call->evaluation, 2 * strlen(text)))
            return ERROR_VALUE;
        for (char **word = words; *word; word++) {
            if (**word == '=' || !strchr(*word, '='))
                return ERROR_VALUE;
            g_tree_replace(variables, g_strdup(*word), NULL);
        }
    }
    g_tree_foreach(variables, collect_variable, merged);
    return join_words(merged);
}

/* Asking the user database could block, so no user is ever found. The variant is the position of
 * the argument that is then the result. */
static Value no_such_user(const Call *call)
{
    if (call->count > (guint)call->variant)
        return value_steal(&call->args[call->variant]);
    for (guint i = 0; i < call->count; i++)
        if (call->args[i].type == VALUE_ERROR)
            return ERROR_VALUE;
    return UNDEFINED_VALUE;
}

const Function argument_functions[] = {
    {"argsToList", arguments_to_list, 1, 2, 0, 0},
    {"listToArgs", list_to_arguments, 1, 2, 0, 0},
    {"envV1ToV2", merge_environments, 1, 1, STRICT, 1},
    {"mergeEnvironment", merge_environments, 0, MANY, 0, 2},
    {"userHome", no_such_user, 1, 2, 0, 1},
    {"userMap", no_such_user, 2, 4, 0, 3},
    {0},
};
