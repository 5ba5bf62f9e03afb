/* Conditions are as narrow as HTCondor's, so that a file that works here works there. */
#include "conf/submit/conditions.h"

#include "conf/refusal.h"
#include "conf/submit/submit.h"

/* The HTCondor whose language this is. */
static const guint64 version[] = {SUBMIT_VERSION};

/* Only as many parts are compared as are given. */
static int test_version(const char *text, bool *holds, GError **error)
{
    static const struct {
        const char *symbol;
        bool by_order[3];
    } operators[] = {
        {"<=", {1, 1, 0}}, {">=", {0, 1, 1}}, {"==", {0, 1, 0}},
        {"!=", {1, 0, 1}}, {"<", {1, 0, 0}},  {">", {0, 0, 1}},
    };
    g_auto(GStrv) parts = g_strsplit(text + strspn(text, "<>=! \t"), ".", G_N_ELEMENTS(version));
    bool valid = parts[0] && parts[1];
    int order = 0;

    for (guint i = 0; valid && i < G_N_ELEMENTS(version) && parts[i]; i++) {
        guint64 number = 0;
        valid = g_ascii_string_to_unsigned(parts[i], 10, 0, G_MAXINT, &number, NULL);
        order = order ? order : (version[i] > number) - (version[i] < number);
    }
    for (gsize i = 0; valid && i < G_N_ELEMENTS(operators); i++) {
        if (g_str_has_prefix(text, operators[i].symbol)) {
            *holds = operators[i].by_order[order + 1];
            return 0;
        }
    }
    return refuse(error, EINVAL, "a version test looks like: version >= 9.0");
}

/* A number came from expanding a macro, which therefore is defined. */
static int test_defined(Macros *macros, const char *name, bool *holds, GError **error)
{
    Macro *macro = macros_find(macros, name);
    g_autofree char *value = NULL;

    if (*name && !macro_name_is_valid(name))
        return refuse(error, EINVAL, "`defined` takes one name, not \"%.80s\"", name);
    if (macro) {
        macro->referenced = true;
        *holds = *macros_value(macros, macro);
        return 0;
    }
    int result = macros_lookup(macros, name, &value, error);
    *holds = value || g_ascii_isdigit(*name);
    return result;
}

static int test_plain(const char *text, bool *holds, GError **error)
{
    char *end;
    double number = g_ascii_strtod(text, &end);

    if (!*end)
        *holds = number != 0;
    else if (!g_ascii_strcasecmp(text, "true") || !g_ascii_strcasecmp(text, "yes"))
        *holds = true;
    else if (!g_ascii_strcasecmp(text, "false") || !g_ascii_strcasecmp(text, "no"))
        *holds = false;
    else
        return refuse_with_cure(
            error, EINVAL, "to test an expression, write `test = EXPRESSION`, then `if $INT(test)`",
            "\"%.80s\" is not true, false, a number, `defined NAME` or a version test", text);
    return 0;
}

static int test(Macros *macros, const char *condition, bool *holds, GError **error)
{
    g_autofree char *expanded = NULL;
    int result = macros_expand(macros, condition, &expanded, error);
    const char *rest;

    if (result < 0)
        return result;
    bool negated = *g_strstrip(expanded) == '!';
    const char *text = g_strchug(expanded + negated);

    if ((rest = after_keyword(text, "defined")))
        result = test_defined(macros, rest, holds, error);
    else if ((rest = after_keyword(text, "version")))
        result = test_version(rest, holds, error);
    else
        result = test_plain(text, holds, error);
    *holds ^= negated;
    return result;
}

static bool is_active(const Conditions *conditions)
{
    return conditions->depth == 0 || conditions->open[conditions->depth - 1].active;
}

/* `condition` is NULL for `else`. */
static int enter_branch(Branch *branch, Macros *macros, const char *condition, GError **error)
{
    if (branch->in_else)
        return refuse(error, EINVAL, "this `if` has had its `else` already");
    branch->in_else = !condition;
    branch->active = !branch->decided;

    int result = branch->active && condition ? test(macros, condition, &branch->active, error) : 0;
    branch->decided |= branch->active;
    return result < 0 ? result : 1;
}

int conditions_filter(Conditions *conditions, Macros *macros, const char *line, GError **error)
{
    const char *opening = after_keyword(line, "if");
    const char *otherwise = after_keyword(line, "else");
    const char *another = otherwise ? after_keyword(otherwise, "if") : after_keyword(line, "elif");
    bool closing = after_keyword(line, "endif");

    if (opening) {
        if (conditions->depth == SUBMIT_NESTING_MAX)
            return refuse(error, EFBIG, "`if` is nested more than %d deep", SUBMIT_NESTING_MAX);
        Branch branch = {.decided = !is_active(conditions)};
        conditions->open[conditions->depth++] = branch;
    } else if (!otherwise && !another && !closing) {
        return !is_active(conditions);
    } else if (conditions->depth == 0) {
        return refuse(error, EINVAL, "\"%.80s\" has no `if`", line);
    } else if (closing) {
        conditions->depth--;
        return 1;
    } else if (!another && *otherwise && *otherwise != '#') {
        return refuse(error, EINVAL, "`else` takes no condition: write `elif`");
    }
    return enter_branch(&conditions->open[conditions->depth - 1], macros,
                        opening ? opening : another, error);
}
