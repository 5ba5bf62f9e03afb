#include "conf/size.h"
#include "conf/refusal.h"
#include "tests/support/unit.h"

static const struct {
    const char *text;
    gint64 mib;
} sizes[] = {
    {"2048", 2048},
    {"2G", 2048},
    {"2 GB", 2048},
    {"1.5GiB", 1536},
    {"512m", 512},
    {".5g", 512},
    {"1.1G", 1127},
    {"1k", 1},
    {"1048577B", 2},
    {"1T", 1024 * KIB},
    {"0", 0},
    {"010", 10},
    {"1.5", 2},
    {"1024P", MIB *MIB},
    {"\xef\xbb\xbf 2\xc2\xa0Gi\r\n", 2048},
};

START_TEST(sizes_are_exact_and_round_up)
{
    gint64 mib = -1;

    ck_assert_int_eq(size_parse(sizes[_i].text, MIB, &mib, NULL), 0);
    ck_assert_int_eq(mib, sizes[_i].mib);
    ck_assert_int_eq(size_parse(size_text(mib).text, MIB, &mib, NULL), 0);
    ck_assert_int_eq(mib, sizes[_i].mib);
}
END_TEST

static const char *const refusals[][2] = {
    {"", "not a size"},        {"4X", "no known unit"},
    {"2GBs", "no known unit"}, {"1,5G", "no known unit"},
    {"-1", "negative"},        {"-2G", "negative"},
    {"1025P", "limit"},        {"340282366920938463463374607431768211457", "limit"},
};

START_TEST(bad_sizes_are_refused_with_a_cure)
{
    g_autoptr(GError) error = NULL;
    Expr *expr = NULL;

    ck_assert_int_eq(size_parse_expr(refusals[_i][0], MIB, &expr, &error), -EINVAL);
    ck_assert_msg(strstr(error->message, refusals[_i][1]), "%s", error->message);
    ck_assert_ptr_nonnull(refusal_cure(error));
}
END_TEST

START_TEST(a_size_is_a_literal_and_the_rest_an_expression)
{
    g_autoptr(Expr) size = NULL;
    g_autoptr(Expr) product = NULL;
    Expr *broken = NULL;

    ck_assert_int_eq(size_parse_expr("1M", KIB, &size, NULL), 0);
    ck_assert(expr_is_literal(size));
    ck_assert_int_eq(expr_eval(size, NULL, NULL, 0).integer, 1024);
    ck_assert_int_eq(size_parse_expr("2 * 300", MIB, &product, NULL), 0);
    ck_assert_int_eq(expr_eval(product, NULL, NULL, 0).integer, 600);
    ck_assert_int_eq(size_parse_expr("bad(", MIB, &broken, NULL), -EINVAL);
    ck_assert(strcmp(size_text(1536).text, "1536M") == 0);
    ck_assert(strcmp(size_text(2048).text, "2G") == 0);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, sizes_are_exact_and_round_up, 0, G_N_ELEMENTS(sizes));
    tcase_add_loop_test(tests, bad_sizes_are_refused_with_a_cure, 0, G_N_ELEMENTS(refusals));
    tcase_add_test(tests, a_size_is_a_literal_and_the_rest_an_expression);
}
