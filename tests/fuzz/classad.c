/* The input is an expression. It is parsed, printed, stored in an ad and evaluated. */
#include <jansson.h>

#include "tests/fuzz/support/fuzz.h"

#define JOB "[RequestMemory = 2048; Owner = \"ann\"; a = b + 1; b = TARGET.Memory; l = {1, a, x}]"
#define SLOT "[Memory = 4096; Load = 0.5; Start = TARGET.x; r = [a = 1; b = [c = a]]]"

static Ad *ad_of(const char *text)
{
    Ad *ad = NULL;

    g_assert_cmpint(ad_parse(text, &ad, NULL), ==, 0);
    return ad;
}

static void check_json(const Ad *ad)
{
    g_autoptr(GString) printed = g_string_new(NULL);
    json_error_t error;

    ad_print_json(ad, printed);
    json_t *json = json_loadb(printed->str, printed->len, 0, &error);
    if (!json)
        g_error("%s in %s", error.text, printed->str);
    g_assert_true(json_is_object(json));
    json_decref(json);
}

static void check_long_form(const Ad *ad)
{
    g_autoptr(GString) printed = g_string_new(NULL);
    guint lines = 0;

    ad_print_long(ad, printed);
    for (gsize i = 0; i < printed->len; i++)
        lines += printed->str[i] == '\n';
    g_assert_cmpuint(lines, ==, ad_own_count(ad));
}

static void check_ad(const Ad *ad)
{
    fuzz_check_ad(ad);
    check_json(ad);
    check_long_form(ad);
}

static char *value_text(const Expr *expr, const Ad *my, const Ad *target)
{
    g_auto(Value) value = expr_eval(expr, my, target, FUZZ_NOW);
    GString *out = g_string_new(NULL);

    value_print(&value, out);
    return g_string_free(out, FALSE);
}

static void check_value(const Expr *expr, const Ad *job, const Ad *slot)
{
    g_autofree char *value = value_text(expr, job, slot);
    g_autoptr(Expr) literal = NULL;
    g_autoptr(GError) error = NULL;

    /* A value may be larger than an expression is allowed to be. */
    if (expr_parse(value, &literal, &error) != -EFBIG)
        g_assert_no_error(error);
    if (!expr_is_volatile(expr) && !expr_is_opaque(expr)) {
        g_autofree char *again = value_text(expr, job, slot);
        g_assert_cmpstr(value, ==, again);
    }
}

static void check_expr(Expr *expr)
{
    g_autoptr(Ad) job = ad_of(JOB);
    g_autoptr(Ad) slot = ad_of(SLOT);
    g_autoptr(Ad) holder = ad_new(NULL);
    g_autoptr(GPtrArray) clauses = expr_clauses(expr);

    fuzz_check_expr(expr);
    for (guint i = 0; clauses->len > 1 && i < clauses->len; i++)
        fuzz_check_expr(clauses->pdata[i]);
    ad_set(holder, "x", expr_ref(expr));
    check_ad(holder);
    ad_set_parent(job, holder);
    check_value(expr, job, slot);
}

void fuzz_one(const char *text, gsize length G_GNUC_UNUSED)
{
    g_autoptr(Expr) expr = NULL;
    g_autoptr(Ad) ad = NULL;
    g_autoptr(GError) error = NULL;
    int result = expr_parse(text, &expr, &error);

    if (!fuzz_refused(result, error))
        check_expr(expr);
    g_clear_error(&error);
    result = ad_parse(text, &ad, &error);
    if (!fuzz_refused(result, error))
        check_ad(ad);
}
