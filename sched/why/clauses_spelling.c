/* What was meant by a name that neither the job nor the slot defines. */
#include "conf/text.h"
#include "sched/core/edit.h"
#include "sched/edit/attributes.h"
#include "sched/why/clauses.h"

#define CORRECTIONS_MAX 8

typedef struct {
    Nearest nearest;
    Expr *string; /* a value that reads as the name does */
} Search;

const char *scope_prefix(Scope scope)
{
    return scope == SCOPE_ANY ? "" : scope == SCOPE_MY ? "MY." : "TARGET.";
}

static void consider(const char *name, Expr *expr, void *data)
{
    Search *search = data;

    if (name[0] == '.')
        return;
    nearest_offer(&search->nearest, name);
    if (expr_string(expr) && g_ascii_strcasecmp(expr_string(expr), search->nearest.typed) == 0)
        search->string = expr;
}

char *name_meant(const Ad *my, const Ad *target, Scope scope, const char *name)
{
    Search search = {.nearest = {.typed = name}};

    if (scope != SCOPE_ANY && ad_defined(scope == SCOPE_MY ? target : my, name))
        return g_strconcat(scope_prefix(scope == SCOPE_MY ? SCOPE_TARGET : SCOPE_MY), name, NULL);
    ad_each(target, consider, &search);
    ad_each(my, consider, &search);
    /* A shell may have taken its quotes. */
    if (search.string && scope == SCOPE_ANY)
        return expr_text(search.string);

    const char *meant = search.nearest.best ? search.nearest.best : attribute_nearest(name, NULL);
    if (!meant || g_ascii_strcasecmp(meant, name) == 0)
        return NULL;
    bool keeps_scope = ad_get(scope == SCOPE_MY ? my : target, meant) != NULL;
    return g_strconcat(keeps_scope ? scope_prefix(scope) : "", meant, NULL);
}

typedef struct {
    const Condition *condition;
    char *text;
    guint tried;
} Correction;

static void correct(Scope scope, const char *name, void *data)
{
    Correction *correction = data;
    const Condition *condition = correction->condition;

    if ((scope != SCOPE_TARGET && ad_get(condition->my, name)) ||
        (scope != SCOPE_MY && ad_get(condition->target, name)) ||
        ++correction->tried > CORRECTIONS_MAX)
        return;

    g_autofree char *meant = name_meant(condition->my, condition->target, scope, name);
    g_autofree char *written = g_strconcat(scope_prefix(scope), name, NULL);
    g_autofree char *escaped = g_regex_escape_string(written, -1);
    /* The first branch passes over strings. */
    g_autofree char *pattern =
        g_strdup_printf("\"(?:[^\"\\\\]|\\\\.)*+\"(*SKIP)(*FAIL)|(?<![\\w.])%s\\b", escaped);
    g_autoptr(GRegex) regex =
        meant ? g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL) : NULL;
    char *text =
        regex ? g_regex_replace_literal(regex, correction->text, -1, 0, meant, 0, NULL) : NULL;

    if (text) {
        g_free(correction->text);
        correction->text = text;
    }
}

char *condition_corrected(Condition condition)
{
    Correction correction = {&condition, expr_text(condition.expr), 0};
    g_autoptr(Expr) corrected = NULL;

    expr_each_reference(condition.expr, correct, &correction);
    if (expr_parse(correction.text, &corrected, NULL) < 0 ||
        !expr_holds(corrected, condition.my, condition.target, condition.now))
        g_clear_pointer(&correction.text, g_free);
    return correction.text;
}
