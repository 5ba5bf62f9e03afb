#include "conf/text.h"
#include "conf/jobid.h"
#include "conf/refusal.h"
#include "tests/support/unit.h"

static const char *const safe_cases[][2] = {
    {"plain é", "plain é"},     {"a\nb\tc", "a\\nb\\tc"}, {"\033[2J", "\\x1b[2J"},
    {"\xc2\x9b", "\\xc2\\x9b"}, {"bad\xff", "bad\\xff"},
};

START_TEST(control_characters_are_escaped)
{
    g_autofree char *safe = text_safe(safe_cases[_i][0]);
    ck_assert_str_eq(safe, safe_cases[_i][1]);
}
END_TEST

START_TEST(marks_and_blanks_are_trimmed)
{
    g_autofree char *trimmed = text_trimmed("\xef\xbb\xbf \t2 G\xc2\xa0\r\n");
    ck_assert_str_eq(trimmed, "2 G");
}
END_TEST

START_TEST(the_nearest_name_is_found)
{
    Nearest close = {.typed = "request_memroy"};
    Nearest far = {.typed = "Banana"};

    nearest_offer(&close, "RequestDisk");
    nearest_offer(&close, "RequestMemory");
    nearest_offer(&far, "Rank");
    ck_assert_str_eq(close.best, "RequestMemory");
    ck_assert_ptr_null(far.best);
}
END_TEST

START_TEST(an_id_has_one_spelling)
{
    const char *wrong[] = {"012.3", "12.03", "12", "12.", "0.0", "12.3x", " 12.3", "4294967297.0"};
    JobId id;

    ck_assert(job_id_parse("12.3", &id));
    ck_assert(id == job_id_make(12, 3));
    for (guint i = 0; i < G_N_ELEMENTS(wrong); i++)
        ck_assert_msg(!job_id_parse(wrong[i], &id), "%s", wrong[i]);
}
END_TEST

START_TEST(a_cure_survives_a_prefix_and_a_copy)
{
    g_autoptr(GError) error = NULL;

    ck_assert_int_eq(refuse_with_cure(&error, EINVAL, "try 2G", "bad %s", "unit"), -EINVAL);
    g_prefix_error(&error, "line 1: ");
    g_autoptr(GError) copy = g_error_copy(error);
    ck_assert_str_eq(copy->message, "line 1: bad unit");
    ck_assert_str_eq(refusal_cure(copy), "try 2G");
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, control_characters_are_escaped, 0, G_N_ELEMENTS(safe_cases));
    tcase_add_test(tests, marks_and_blanks_are_trimmed);
    tcase_add_test(tests, the_nearest_name_is_found);
    tcase_add_test(tests, an_id_has_one_spelling);
    tcase_add_test(tests, a_cure_survives_a_prefix_and_a_copy);
}
