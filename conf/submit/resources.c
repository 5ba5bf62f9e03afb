/* The rules for what a job asks for: counts, sizes, and what happens when memory runs out. */
#include "conf/size.h"
#include "conf/submit/commands.h"
#include "conf/submit/functions.h"

/* Takes over `expr`. What depends on the job or the slot is `undefined` here, and passes. */
static int set_request(Build *build, const char *attribute, const char *text, Expr *expr,
                       GError **error)
{
    g_autoptr(Expr) request = expr;
    g_auto(Value) value = expr_eval(request, NULL, NULL, build->reading->macros.now);
    double number = 0;

    if (value.type == VALUE_UNDEFINED && expr_is_literal(request))
        return 0;
    if (value.type != VALUE_UNDEFINED && value.type != VALUE_ERROR &&
        !value_as_real(&value, &number))
        return refuse(error, EINVAL, "%.80s is not a number", text);
    if (value.type == VALUE_ERROR && submit_expr_is_fixed(request))
        return refuse(error, EINVAL, "%.80s gives an error", text);
    if (number < 0)
        return refuse(error, EINVAL, "%.80s is negative", text);
    ad_set(build->ad, attribute, g_steal_pointer(&request));
    return 0;
}

int rule_count(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    Expr *expr;
    int result = build_parse(build, value, &expr, error);

    return result < 0 ? result : set_request(build, command->attribute, value, expr, error);
}

static int set_size(Build *build, const char *attribute, const char *text, gint64 unit_bytes,
                    GError **error)
{
    Expr *expr;
    int result = size_parse_expr(text, unit_bytes, &expr, error);

    return result < 0 ? result : set_request(build, attribute, text, expr, error);
}

int rule_mib(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    return set_size(build, command->attribute, value, MIB, error);
}

int rule_kib(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    return set_size(build, command->attribute, value, KIB, error);
}

static int set_memory_steps(Build *build, char **steps, GError **error)
{
    g_autoptr(GString) list = g_string_new("{");
    gint64 before = -1;

    for (char **step = steps; *step; step++) {
        g_autoptr(Expr) expr = NULL;
        gint64 mib;
        int result = size_parse_expr(*step, MIB, &expr, error);

        if (result < 0)
            return result;
        if (size_parse(*step, MIB, &mib, NULL) == 0) {
            if (mib <= before)
                return refuse(error, EINVAL, "%.80s is not larger than the size before it", *step);
            before = mib;
        }
        expr_print(expr, list);
        g_string_append_c(list, step[1] ? ',' : '}');
    }
    return build_printed_expr(build, ATTR_RetryRequestMemory, list->str, error);
}

int rule_memory_steps(Build *build, G_GNUC_UNUSED const SubmitCommand *command, const char *value,
                      GError **error)
{
    g_auto(GStrv) steps = split_at_commas(value);

    return set_memory_steps(build, steps, error);
}

/* Further sizes are those to retry with. HTCondor reads 1,024 and 1,5G that way too. */
int rule_memory(Build *build, const SubmitCommand *command, const char *value, GError **error)
{
    g_auto(GStrv) sizes = split_at_commas(value);
    const char *comma = value + strspn(value, G_CSET_DIGITS);

    if (*comma == ',' && g_ascii_isdigit(comma[1]))
        return refuse_with_cure(error, EINVAL,
                                "write 1024 or 1.5G for one size, and 1G, 4G for sizes to try",
                                "the comma in \"%.80s\" is ambiguous", value);
    int result = rule_mib(build, command, sizes[0], error);
    return result < 0 || !sizes[1] ? result : set_memory_steps(build, sizes + 1, error);
}

int rule_on_memory_exceeded(Build *build, const SubmitCommand *command, const char *value,
                            GError **error)
{
    static const char *const policies[] = {"hold", "grow", "suspend", "remove", NULL};
    g_autofree char *name = without_quotes(value);
    int policy = text_choice(name, policies, error);

    return policy < 0 ? policy : rule_string(build, command, policies[policy], error);
}
