/* What rules are made of: reading commands, and the rules for plain kinds of value. */
#include "conf/jobad.h"
#include "conf/submit/commands.h"

Place build_place(const Build *build)
{
    return build->blamed ? build->blamed->place : build->queue;
}

void build_warn(Build *build, const char *format, ...)
{
    va_list arguments;

    if (!build->warns)
        return;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    reading_warn(build->reading, build_place(build), "%s", message);
}

int build_macro_value(Build *build, Macro *macro, char **value, GError **error)
{
    Macros *macros = &build->reading->macros;
    const Macro *before = build->blamed;

    macro->is_command = true;
    macros->match_time = false;
    build->blamed = macro;
    int result = macros_expand(macros, macros_value(macros, macro), value, error);
    if (result < 0)
        return result;
    if (macros->match_time &&
        submit_command_named(macro->name) == submit_command_named("arguments"))
        ad_set_bool(build->ad, ATTR_ExpandArguments, true);
    else if (macros->match_time)
        build_warn(build, "$$(...) in %.80s is not replaced here", macro->name);
    build->bytes += strlen(*value);
    if (!*g_strstrip(*value)) {
        g_clear_pointer(value, g_free);
        build->blamed = before;
    }
    return 0;
}

static int command_value(Build *build, const SubmitCommand *command, char **value, GError **error)
{
    const char *name = command->name;

    *value = NULL;
    for (gsize next = 0; name; next++) {
        Macro *macro = macros_find(&build->reading->macros, name);

        if (macro && (macro->item || macro->definition))
            return command->flags & SUBMIT_OURS && macro->referenced
                       ? 0
                       : build_macro_value(build, macro, value, error);
        name = next < G_N_ELEMENTS(command->aliases) ? command->aliases[next] : NULL;
    }
    return 0;
}

int build_value(Build *build, const char *command, char **value, GError **error)
{
    return command_value(build, submit_command_named(command), value, error);
}

int submit_command_run(Build *build, const SubmitCommand *command, GError **error)
{
    g_autofree char *value = NULL;
    int result = command_value(build, command, &value, error);

    if (result < 0 || (!value && !(command->flags & SUBMIT_ALWAYS)))
        return result;
    if (command->flags & SUBMIT_INERT)
        build_warn(build, "%s has no effect here", command->name);
    return command->rule(build, command, value, error);
}

int build_bool(Build *build, const char *text, bool *value, GError **error)
{
    g_auto(Value) answer = {0};
    double number;

    if (macros_evaluate(&build->reading->macros, text, &answer, NULL) < 0 ||
        !value_as_real(&answer, &number))
        return refuse(error, EINVAL, "\"%.80s\" is neither true nor false", text);
    *value = number != 0;
    return 0;
}

static void warn_if_unkept(Scope scope, const char *name, void *data)
{
    Build *build = data;
    const char *unkept = scope == SCOPE_TARGET ? NULL : jobad_unkept(name);
    g_autofree char *custom = unkept ? g_strconcat(CUSTOM_PREFIX, name, NULL) : NULL;

    if (unkept && !macros_find(&build->reading->macros, custom))
        build_warn(build, "jobfs does not keep %s, so it is undefined here", unkept);
}

/* As HTCondor reads submit files: "\d+" keeps its backslash, and "dir\" may end the text. */
int build_parse(Build *build, const char *text, Expr **expr, GError **error)
{
    g_autoptr(GString) escaped = g_string_new(NULL);

    for (const char *c = text; *c; c++) {
        if (*c == '\\' && (c[1] != '"' || !c[2]))
            g_string_append_c(escaped, '\\');
        g_string_append_c(escaped, *c);
    }
    int result = expr_parse(escaped->str, expr, error);
    if (result == 0 && expr_unknown_function(*expr))
        build_warn(build, "there is no function %.80s()", expr_unknown_function(*expr));
    if (result == 0 && build->warns)
        expr_each_reference(*expr, warn_if_unkept, build);
    return result;
}

int build_expr(Build *build, const char *attribute, const char *text, GError **error)
{
    Expr *expr;
    int result = build_parse(build, text, &expr, error);

    if (result == 0)
        ad_set(build->ad, attribute, expr);
    return result;
}

int build_printed_expr(Build *build, const char *attribute, const char *text, GError **error)
{
    Expr *expr;
    int result = expr_parse(text, &expr, error);

    if (result == 0)
        ad_set(build->ad, attribute, expr);
    return result;
}

int build_require(Build *build, const char *clause, GError **error)
{
    const Expr *given = ad_get(build->ad, ATTR_Requirements);
    g_autofree char *text = given ? expr_text(given) : NULL;
    g_autofree char *both = text ? g_strdup_printf("(%s) && %s", text, clause) : NULL;

    return build_printed_expr(build, ATTR_Requirements, both ? both : clause, error);
}

bool submit_expr_is_fixed(const Expr *expr)
{
    return !expr_has_references(expr) && !expr_is_volatile(expr) && !expr_is_opaque(expr);
}

char *without_quotes(const char *text)
{
    gsize length = strlen(text);

    if (length >= 2 && text[0] == '"' && text[length - 1] == '"')
        return g_strndup(text + 1, length - 2);
    return g_strdup(text);
}

/* For a command that another's rule reads, or that leaves no attribute. */
int rule_none(G_GNUC_UNUSED Build *build, G_GNUC_UNUSED const SubmitCommand *command,
              G_GNUC_UNUSED const char *value, G_GNUC_UNUSED GError **error)
{
    return 0;
}

int rule_string(Build *build, const SubmitCommand *command, const char *value,
                G_GNUC_UNUSED GError **error)
{
    ad_set_string(build->ad, command->attribute, value);
    return 0;
}

/* A string that may be written in quotes. */
int rule_label(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    g_autofree char *label = without_quotes(value);

    return rule_string(build, command, label, error);
}

int rule_expr(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    return build_expr(build, command->attribute, value, error);
}

int rule_int(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    gint64 number;
    int result = macros_evaluate_int(&build->reading->macros, value, &number, error);

    if (result == 0)
        ad_set_int(build->ad, command->attribute, number);
    return result;
}

int rule_bool(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    bool flag = false;
    int result = build_bool(build, value, &flag, error);

    if (result == 0)
        ad_set_bool(build->ad, command->attribute, flag);
    return result;
}

int rule_refuse(G_GNUC_UNUSED Build *build, G_GNUC_UNUSED const SubmitCommand *command,
                G_GNUC_UNUSED const char *value, GError **error)
{
    return refuse_with_cure(error, EINVAL, "take the line out, if the job can do without it",
                            "jobfs cannot carry this out");
}

static int refuse_unless(Build *build, const char *value, bool usual, GError **error)
{
    bool flag = usual;
    int result = build_bool(build, value, &flag, error);

    return result < 0 || flag == usual ? result : rule_refuse(build, NULL, value, error);
}

int rule_only_true(Build *build, G_GNUC_UNUSED const SubmitCommand *command, const char *value,
                   GError **error)
{
    return refuse_unless(build, value, true, error);
}

int rule_only_false(Build *build, G_GNUC_UNUSED const SubmitCommand *command, const char *value,
                    GError **error)
{
    return refuse_unless(build, value, false, error);
}
