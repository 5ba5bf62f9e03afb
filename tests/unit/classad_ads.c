/* Ads as containers, and what an expression tells without being evaluated. */
#include "conf/classad/classad.h"
#include "tests/support/unit.h"

START_TEST(own_attributes_hide_inherited_ones)
{
    g_autoptr(Ad) cluster = NULL;

    ck_assert_int_eq(ad_parse("[Memory = 1; Twice = Memory * 2; Debt = -5]", &cluster, NULL), 0);
    g_autoptr(Ad) job = ad_new(cluster);
    ad_set_int(job, "MEMORY", 5000);
    g_autoptr(Ad) copy = ad_copy(job);
    ck_assert_int_eq(ad_eval(job, "twice", NULL, 0).integer, 10000);
    ck_assert_int_eq(ad_int(job, "Twice", -1), -1);
    ck_assert(ad_real(job, "Debt", 0) == -5);
    ck_assert(ad_remove(job, "memory"));
    ck_assert(!ad_remove(job, "memory"));
    ck_assert_int_eq(ad_int(job, "Memory", 0), 1);
    ck_assert_int_eq(ad_int(copy, "Memory", 0), 5000);
}
END_TEST

START_TEST(small_and_large_ads_agree_with_an_array)
{
    const int sizes[] = {5, 60, 150, 3000}, size = sizes[_i];
    g_autoptr(GRand) random = g_rand_new_with_seed(size);
    g_autofree int *model = g_new0(int, size);
    g_autoptr(Ad) ad = ad_new(NULL);

    for (int step = 1; step <= 20000; step++) {
        int key = g_rand_int_range(random, 0, size);
        g_autofree char *name = g_strdup_printf(g_rand_boolean(random) ? "key%d" : "KEY%d", key);

        ck_assert_int_eq(ad_int(ad, name, 0), model[key]);
        model[key] = step % 3 ? step : 0;
        if (model[key])
            ad_set_int(ad, name, step);
        else
            ad_remove(ad, name);
        if (step % 1000 == 0) {
            g_autoptr(Ad) original = ad;
            ad = ad_copy(original);
        }
    }
}
END_TEST

static gpointer churn(gpointer shared)
{
    gsize found = 0;

    for (int i = 0; i < 20000; i++) {
        g_autoptr(Ad) ad = ad_new(NULL);

        ad_set(ad, "ShortLived", expr_ref(shared));
        found += ad_string(ad, "ShortLived") != NULL;
    }
    return GSIZE_TO_POINTER(found);
}

START_TEST(threads_share_names_and_expressions)
{
    g_autoptr(Expr) shared = expr_new_string("text");
    GThread *other = g_thread_new("churn", churn, shared);

    ck_assert_uint_eq(GPOINTER_TO_SIZE(churn(shared)), 20000);
    ck_assert_uint_eq(GPOINTER_TO_SIZE(g_thread_join(other)), 20000);
}
END_TEST

static void note_reference(Scope scope, const char *name, void *out)
{
    g_string_append_printf(out, "%c%s ", "?MT"[scope], name);
}

static const char *const inspections[][2] = {
    {"a && (MY.b || TARGET.c) && ((d && a))", "a;MY.b || TARGET.c;d;a; ?a Mb Tc ?d ?a "},
    {"a && b || c", "a && b || c; ?a ?b ?c "},
    {"time() > L[0]", "time() > L[0]; ?L volatile "},
    {"[a = CurrentTime]", "[a = CurrentTime]; ?CurrentTime volatile "},
    {"formatTime(5)", "formatTime(5); "},
    {"formatTime()", "formatTime(); volatile "},
    {"eval(a)", "eval(a); ?a volatile opaque "},
    {"MY[a]", "MY[a]; ?MY ?a opaque "},
    {"other.a", "other.a; ?other opaque "},
    {"max({sqrt(2)})", "max({sqrt(2)}); sqrt"},
};

START_TEST(expressions_tell_what_they_depend_on)
{
    g_autoptr(Expr) expr = NULL;
    g_autoptr(GString) out = g_string_new(NULL);

    ck_assert_int_eq(expr_parse(inspections[_i][0], &expr, NULL), 0);
    g_autoptr(GPtrArray) clauses = expr_clauses(expr);
    for (guint i = 0; i < clauses->len; i++) {
        expr_print(clauses->pdata[i], out);
        g_string_append_c(out, ';');
    }
    g_string_append_c(out, ' ');
    expr_each_reference(expr, note_reference, out);
    g_string_append_printf(out, "%s%s%s", expr_is_volatile(expr) ? "volatile " : "",
                           expr_is_opaque(expr) ? "opaque " : "",
                           expr_unknown_function(expr) ?: "");
    ck_assert_str_eq(out->str, inspections[_i][1]);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, own_attributes_hide_inherited_ones);
    tcase_add_loop_test(tests, small_and_large_ads_agree_with_an_array, 0, 4);
    tcase_add_test(tests, threads_share_names_and_expressions);
    tcase_add_loop_test(tests, expressions_tell_what_they_depend_on, 0, G_N_ELEMENTS(inspections));
}
