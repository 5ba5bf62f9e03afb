/* Expressions against the answers of HTCondor 25.7.2. A row of the tables is: group, MY ad, TARGET
 * ad, expression, answer. */
#include "conf/classad/classad.h"
#include "tests/support/unit.h"

#include <math.h>
#include <stdio.h>

#define NOW 1700000000

static const char *const tables[] = {"tests/data/expressions.tsv",
                                     "tests/data/expressions-more.tsv"};

static void describe(const Value *value, GString *out)
{
    if (value->type == VALUE_REAL) {
        g_string_append_printf(out, "%.15g", isnan(value->real) ? NAN : value->real);
    } else if (value->type == VALUE_LIST) {
        g_string_append_c(out, '{');
        for (guint i = 0; i < value_list_length(value); i++) {
            g_string_append(out, i ? "," : "");
            describe(value_list_item(value, i), out);
        }
        g_string_append_c(out, '}');
    } else if (value->type != VALUE_AD) {
        value_print(value, out);
    }
}

static char *answer(const char *my_text, const char *target_text, const char *text)
{
    static const char *const prefixes[VALUE_RELTIME + 1] = {
        [VALUE_BOOL] = "bool:",     [VALUE_INT] = "int:",   [VALUE_REAL] = "real:",
        [VALUE_STRING] = "string:", [VALUE_LIST] = "list:", [VALUE_AD] = "ad",
    };
    g_autoptr(Ad) my = NULL, target = NULL;
    g_autoptr(Expr) expr = NULL;

    if (ad_parse(my_text, &my, NULL) || ad_parse(target_text, &target, NULL))
        return g_strdup("bad ad");
    if (expr_parse(text, &expr, NULL))
        return g_strdup("syntax");
    g_auto(Value) value = expr_eval(expr, my, target, NOW);
    GString *out = g_string_new(prefixes[value.type]);
    describe(&value, out);
    return g_string_free(out, FALSE);
}

START_TEST(answers_agree_with_htcondor)
{
    g_autofree char *table = NULL;
    guint rows = 0, wrong = 0;

    ck_assert(g_file_get_contents(tables[_i], &table, NULL, NULL));
    for (char *rest = table, *line; (line = strsep(&rest, "\n")) && *line; rows++) {
        g_auto(GStrv) row = g_strsplit(line, "\t", 5);
        g_autofree char *got = answer(row[1], row[2], row[3]);

        if (!g_str_equal(got, row[4])) {
            fprintf(stderr, "%s: %s gave %s, not %s\n", row[0], row[3], got, row[4]);
            wrong++;
        }
    }
    ck_assert_uint_gt(rows, 1000);
    ck_assert_uint_eq(wrong, 0);
}
END_TEST

/* What jobfs answers differently on purpose, and what depends on the time. */
static const char *const own_cases[][2] = {
    {"Max(500, MemoryUsage)", "int:500"},
    {"Max(500, Used)", "int:2000"},
    {"min(500, Used, 1.5)", "real:1.5"},
    {"max(Nope, Nope)", "undefined"},
    {"max(1, \"2\")", "error"},
    {"9223372036854775808", "syntax"},
    {"Nope ?: -Used", "int:-2000"},
    {"replaceAll(\"b*\", \"abc\", \"-\")", "string:\"-a--c-\""},
    {"unparse(MY.Used)", "string:\"2000\""},
    {"userHome(\"root\")", "undefined"},
    {"userHome(\"root\", \"/\")", "string:\"/\""},
    {"time() + CurrentTime", "int:3400000000"},
    {"formatTime()", "string:\"Tue Nov 14 23:13:20 2023\""},
    {"string(absTime())", "string:\"2023-11-14T23:13:20+01:00\""},
    {"string(absTime(\"2023-07-01 12:00\"))", "string:\"2023-07-01T12:00:00+02:00\""},
    {"string(dayTime())", "string:\"23:13:20\""},
    {"timeZoneOffset()", "relTime(3600.0)"},
    {"random(1) == 0 && random() < 1 && random(0.5) < 0.5", "bool:true"},
};

START_TEST(own_answers_hold)
{
    g_setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", TRUE);
    tzset();
    g_autofree char *got = answer("[Used = 2000]", "[]", own_cases[_i][0]);
    ck_assert_str_eq(got, own_cases[_i][1]);
}
END_TEST

void unit_tests(TCase *tests)
{
    g_setenv("TZ", "UTC", TRUE);
    tzset();
    tcase_add_loop_test(tests, answers_agree_with_htcondor, 0, G_N_ELEMENTS(tables));
    tcase_add_loop_test(tests, own_answers_hold, 0, G_N_ELEMENTS(own_cases));
}
