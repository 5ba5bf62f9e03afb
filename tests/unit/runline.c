#include "conf/runline.h"
#include "conf/arguments.h"
#include "conf/refusal.h"
#include "tests/support/unit.h"

/* The line, its attributes, and its command. */
static const char *const lines[][3] = {
    {"RequestMemory=100 Name=big sort -S 1G", "RequestMemory=100|Name=big|", "sort -S 1G"},
    {"RANK=0 Name=x python3 x.py", "", "RANK=0 Name=x python3 x.py"},
    {"request_memory=2G N=1 x", "request_memory=2G|", "N=1 x"},
    {"+Tag='a b'\"\\\"c\\d\"\\ $e x 'y", "+Tag=a b\"c\\d $e|", "x 'y"},
    {"+Empty= x", "+Empty=|", "x"},
    {"Name=a -- Path=b x", "Name=a|", "Path=b x"},
    {"Rscript a=b", "", "Rscript a=b"},
    {"\xef\xbb\xbf Name=a\t\xc2\xa0x y \r", "Name=a|", "x y"},
    {"touch a\\ \r", "", "touch a\\ "},
    {"  # Name=a x", "", NULL},
    {"\xef\xbb\xbf\r", "", NULL},
    {"\xef\xbb\xbf \xef\xbb\xbf", "", NULL},
    {" \xef\xbb\xbfName=a \xef\xbb\xbftouch a\\ ", "Name=a|", "touch a\\ "},
};

START_TEST(a_line_parts_into_attributes_and_a_command)
{
    g_autoptr(GString) attributes = g_string_new(NULL);
    g_auto(RunLine) line = {0};

    ck_assert_int_eq(run_line_parse(lines[_i][0], &line, NULL), 0);
    for (guint i = 0; i < line.names->len; i++)
        g_string_append_printf(attributes, "%s=%s|", (char *)line.names->pdata[i],
                               (char *)line.values->pdata[i]);
    ck_assert_str_eq(attributes->str, lines[_i][1]);
    ck_assert_pstr_eq(line.command, lines[_i][2]);
}
END_TEST

static const char *const bad_lines[] = {"Argv=",         "Argv=a b", "Argv='a\\'",  "Argv='a\\t'",
                                        "Argv=\"a 'b\"", "Name=a",   "Name=a --\r", "Name=a # x",
                                        "Name='a x",     "# a\rx\r", "x\ry"};

START_TEST(a_bad_line_is_refused)
{
    g_auto(RunLine) line = {0};

    ck_assert_int_eq(run_line_parse(bad_lines[_i], &line, NULL), -EINVAL);
}
END_TEST

START_TEST(shell_words_come_one_at_a_time)
{
    const char *cursor = " 'a b'  c";
    g_autofree char *first = NULL, *second = NULL, *none = NULL;

    shell_word_next(&cursor, &first, NULL);
    ck_assert_str_eq(cursor, "c");
    shell_word_next(&cursor, &second, NULL);
    ck_assert_int_eq(shell_word_next(&cursor, &none, NULL), 0);
    ck_assert_str_eq(first, "a b");
    ck_assert_str_eq(second, "c");
    ck_assert_ptr_null(none);
}
END_TEST

START_TEST(arguments_survive_joining_and_splitting)
{
    const char *const words[] = {"a", "", "b c", "it's", "'", "\"x\"", "l\nm", "\\", NULL};
    g_autofree char *text = arguments_join(words);
    g_auto(GStrv) split = NULL;
    char **none = NULL;

    ck_assert_str_eq(text, "a '' 'b c' 'it''s' '''' \"x\" 'l\nm' \\");
    ck_assert_int_eq(arguments_split(text, &split, NULL), 0);
    ck_assert(g_strv_equal(words, (const char *const *)split));
    ck_assert_int_eq(arguments_split("a 'b", &none, NULL), -EINVAL);
}
END_TEST

START_TEST(exact_words_survive_a_line)
{
    const char *const argv[] = {" a\n",         "",  "undefined", "it's", "\"$\\$", "\\n\r",
                                "\xff\xc2\xa0", "#", NULL};
    const char *const assignments[] = {"GPUs=1", "+Tag= a 'b' \n", "Name=", NULL};
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(RunLine) line = {0};

    ck_assert_int_eq(run_line_format(argv, assignments, text, NULL), 0);
    ck_assert_ptr_eq(strpbrk(text->str, "\r\n"), text->str + text->len - 1);
    ck_assert_int_eq(run_line_parse(text->str, &line, NULL), 0);
    ck_assert(g_strv_equal(argv, (const char *const *)line.argv));
    ck_assert_ptr_null(line.command);
    ck_assert_uint_eq(line.names->len, 3);
    ck_assert_str_eq(line.names->pdata[0], "GPUs");
    ck_assert_str_eq(line.values->pdata[1], "a 'b'");
    ck_assert_int_eq(run_line_format(argv, (const char *[]){"Name=a\nrm x", NULL}, text, NULL),
                     -EINVAL);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_line_parts_into_attributes_and_a_command, 0, G_N_ELEMENTS(lines));
    tcase_add_loop_test(tests, a_bad_line_is_refused, 0, G_N_ELEMENTS(bad_lines));
    tcase_add_test(tests, exact_words_survive_a_line);
    tcase_add_test(tests, shell_words_come_one_at_a_time);
    tcase_add_test(tests, arguments_survive_joining_and_splitting);
}
