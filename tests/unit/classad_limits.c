/* Expressions that would take too much time, memory or stack are refused. */
#include "conf/backport.h"
#include "conf/classad/bounds.h"
#include "conf/classad/classad.h"
#include "conf/refusal.h"
#include "tests/support/unit.h"

static char *wrapped(const char *before, const char *middle, const char *after, int times)
{
    GString *text = g_string_new(NULL);

    for (int i = 0; i < times; i++)
        g_string_append(text, before);
    g_string_append(text, middle);
    for (int i = 0; i < times; i++)
        g_string_append(text, after);
    return g_string_free(text, FALSE);
}

static Expr *parsed(const char *text)
{
    Expr *expr;

    ck_assert_int_eq(expr_parse(text, &expr, NULL), 0);
    return expr;
}

static void assert_gives(const Ad *ad, const char *text, const char *expected)
{
    g_autoptr(Expr) expr = parsed(text);
    g_auto(Value) value = expr_eval(expr, ad, NULL, 0);
    g_autoptr(GString) got = g_string_new(NULL);

    value_print(&value, got);
    ck_assert_msg(g_str_equal(got->str, expected), "%.80s gave %.80s", text, got->str);
}

static void assert_too_big(const char *text, const char *limit)
{
    g_autoptr(GError) error = NULL;
    Expr *expr;

    ck_assert_int_eq(expr_parse(text, &expr, &error), -EFBIG);
    ck_assert_ptr_nonnull(strstr(error->message, limit));
}

static const char *const nestings[][2] = {
    {"(", ")"}, {"{", "}"},  {"[a=", "]"}, {"f(", ")"},  {"!", ""},   {"a?:", ""},
    {"", ".a"}, {"", "[0]"}, {"a?1:", ""}, {"a?", ":1"}, {"a[", "]"},
};

START_TEST(nesting_is_limited_and_the_deepest_reads_back)
{
    const char *before = nestings[_i][0], *after = nestings[_i][1];
    g_autofree char *deepest = wrapped(before, "1e999", after, EXPR_MAX_NESTING);
    g_autofree char *deeper = wrapped(before, "1e999", after, EXPR_MAX_NESTING + 1);
    g_autofree char *far_deeper = wrapped(before, "1e999", after, 100000);
    g_autoptr(Ad) ad = ad_new(NULL), read = NULL;
    g_autoptr(GString) text = g_string_new(NULL);

    assert_too_big(deeper, "500 levels");
    assert_too_big(far_deeper, "500 levels");
    ad_set(ad, "x", parsed(deepest));
    ad_print(ad, text);
    ck_assert_int_eq(ad_parse(text->str, &read, NULL), 0);
    ck_assert(expr_equal(ad_get(ad, "x"), ad_get(read, "x")));
}
END_TEST

START_TEST(long_chains_are_not_deep)
{
    g_autofree char *sum = wrapped("1+", "1", "", 20000);
    g_autofree char *choice = wrapped("false||", "true", "", 20000);
    g_autofree char *longer = wrapped("1+", "1", "", EXPR_MAX_TOKENS);
    g_autofree char *wide = wrapped(" ", "1", "", EXPR_MAX_BYTES);

    assert_gives(NULL, sum, "20001");
    assert_gives(NULL, choice, "true");
    assert_too_big(longer, "50000 tokens");
    assert_too_big(wide, "524288 bytes");
}
END_TEST

/* A0 is `first`, and each later attribute is `step` with the one before it in place of @. */
static Ad *ladder(const char *first, const char *step, int rungs)
{
    Ad *ad = ad_new(NULL);

    ad_set(ad, "A0", parsed(first));
    for (int i = 1; i <= rungs; i++) {
        g_autofree char *name = g_strdup_printf("A%d", i), *below = g_strdup_printf("A%d", i - 1);
        g_autoptr(GString) text = g_string_new(step);

        string_replace(text, "@", below);
        ad_set(ad, name, parsed(text->str));
    }
    return ad;
}

static const char *const explosions[][3] = {
    {"1", "@ + @", "4"},
    {"\"x\"", "strcat(@, @)", "\"xxxx\""},
    {"1", "{@, @}", "{{1, 1}, {1, 1}}"},
    {"1", "sum({@, @})", "4"},
    {"1", "eval(\"@ + @\")", "4"},
    {"\"x\"", "replaceAll(\".\", @, \"xx\")", "\"xxxx\""},
    {"1", "sum(evalInEachContext(@ + 0, {[], []}))", "4"},
    {"1", "[a = @; b = a + a].b", "4"},
};

START_TEST(doubling_ends_in_error)
{
    g_autoptr(Ad) ad = ladder(explosions[_i][0], explosions[_i][1], 60);

    assert_gives(ad, "A2", explosions[_i][2]);
    assert_gives(ad, "{isError(A60), A60}", "error");
}
END_TEST

START_TEST(references_go_only_so_deep)
{
    g_autoptr(Ad) ad = ladder("0", "@ + 1", 5000);

    assert_gives(ad, "A700", "700");
    assert_gives(ad, "isError(A5000)", "error");
    assert_gives(NULL, "[l = {l}].l", "error");
    assert_gives(NULL, "[l = {l}].l.x", "error");
    assert_gives(NULL, "[e = eval(\"e\")].e", "error");
}
END_TEST

static const char *const costly_patterns[] = {
    "(a+)+$", "(a|aa)*c\\\\d", "a*a*a*a*[bc]x?$d", "a{60000}[xy]", "(a*)\\\\1[xy]", "(?=.*[xy])",
};

START_TEST(regular_expressions_are_limited)
{
    g_autofree char *subject = wrapped("a", "!cd", "", 120000);
    g_autofree char *call = g_strdup_printf("isError(regexp(\"%s\", S))", costly_patterns[_i]);
    g_autoptr(Ad) ad = ad_new(NULL);

    ad_set_string(ad, "S", subject);
    assert_gives(ad, call, "error");
    assert_gives(ad, "regexp(\"^a+!cd$\", S)", "true");
}
END_TEST

static const char *const mistakes[][3] = {
    {"1 + * 2", "column 5 (\"* 2\"): expected a value", NULL},
    {"(1", "the end: expected ')'", NULL},
    {"Memory > 2GB", "column 11", "no unit"},
    {"Owner = \"a\"", "column 7", "=="},
    {"a and b", "column 3", "&&"},
    {"\"a\033", "(\"\"a\\x1b\"): the quote is never closed", NULL},
};

START_TEST(syntax_errors_name_the_place_and_the_cause)
{
    g_autoptr(GError) error = NULL;
    Expr *expr;

    ck_assert_int_eq(expr_parse(mistakes[_i][0], &expr, &error), -EINVAL);
    ck_assert_msg(strstr(error->message, mistakes[_i][1]), "%s", error->message);
    if (mistakes[_i][2])
        ck_assert_ptr_nonnull(strstr(refusal_cure(error), mistakes[_i][2]));
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, nesting_is_limited_and_the_deepest_reads_back, 0,
                        G_N_ELEMENTS(nestings));
    tcase_add_test(tests, long_chains_are_not_deep);
    tcase_add_loop_test(tests, doubling_ends_in_error, 0, G_N_ELEMENTS(explosions));
    tcase_add_test(tests, references_go_only_so_deep);
    tcase_add_loop_test(tests, regular_expressions_are_limited, 0, G_N_ELEMENTS(costly_patterns));
    tcase_add_loop_test(tests, syntax_errors_name_the_place_and_the_cause, 0,
                        G_N_ELEMENTS(mistakes));
}
