#include "sched/core/value.h"

#include "conf/text.h"

#define CUSTOM_NAME_MAX 200

int value_tidy(const char *name, const char *text, bool several_lines, char **value, GError **error)
{
    g_autofree char *trimmed = text_trimmed(text);

    if (strlen(trimmed) > JOB_VALUE_MAX)
        return refuse_with_cure(error, EFBIG, "keep long text in a file of its own",
                                "%s: a value is at most %d bytes", name, JOB_VALUE_MAX);
    if (!several_lines && strchr(trimmed, '\n'))
        return refuse_with_cure(error, EINVAL, "write one value, on one line",
                                "%s: the text has several lines", name);
    *value = g_steal_pointer(&trimmed);
    return 0;
}

int value_check_functions(const char *name, const Expr *expr, GError **error)
{
    const char *unknown = expr_unknown_function(expr);

    if (unknown)
        return refuse(error, EINVAL, "%s: there is no function %.100s()", name, unknown);
    return 0;
}

int value_parse_expr(const char *name, const char *text, Expr **expr, GError **error)
{
    g_autoptr(Expr) parsed = NULL;
    int result = expr_parse(text, &parsed, error);

    if (result < 0)
        g_prefix_error(error, "%s: ", name);
    else
        result = value_check_functions(name, parsed, error);
    if (result == 0)
        *expr = g_steal_pointer(&parsed);
    return result;
}

Expr *value_of_custom(const char *text)
{
    bool may_be_plain = text[strspn(text, "-.0123456789")] == '\0' || strcmp(text, "true") == 0 ||
                        strcmp(text, "false") == 0;
    g_autoptr(Expr) parsed = NULL;

    if (may_be_plain && expr_parse(text, &parsed, NULL) == 0 && expr_is_literal(parsed)) {
        g_autofree char *printed = expr_text(parsed);
        if (strcmp(printed, text) == 0)
            return g_steal_pointer(&parsed);
    }
    return expr_new_string(text);
}

void value_print_plain(const Expr *expr, GString *out)
{
    if (!expr)
        g_string_append(out, "undefined");
    else if (expr_string(expr))
        g_string_append(out, expr_string(expr));
    else
        expr_print(expr, out);
}

bool value_is_custom_name(const char *name)
{
    static const char *const reserved[] = {"true", "false", "undefined", "error",
                                           "is",   "isnt",  "my",        "target"};
    size_t length = strspn(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");

    for (guint i = 0; i < G_N_ELEMENTS(reserved); i++)
        if (g_ascii_strcasecmp(name, reserved[i]) == 0)
            return false;
    return length > 0 && length <= CUSTOM_NAME_MAX && !name[length] && !g_ascii_isdigit(name[0]);
}

int value_refuse_name(const char *holder, const char *name, const char *nearest, int code,
                      GError **error)
{
    g_autofree char *cure = NULL;

    if (name[0] == '+')
        return refuse_with_cure(error, code, "use letters, digits and underscores, a letter first",
                                "\"%.100s\" cannot be the name of a custom attribute", name + 1);
    if (nearest)
        cure = g_strdup_printf("did you mean %s? An attribute of your own is written +%.100s",
                               nearest, name);
    else
        cure = g_strdup_printf("an attribute of your own is written +%.100s", name);
    return refuse_with_cure(error, code, cure, "%s has no attribute \"%.100s\"", holder, name);
}

int value_compare_names(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}
