/* Whatever is printed reads back the same. The random cases are seeded by their test's number. */
#include "conf/classad/classad.h"
#include "tests/support/unit.h"

#include <jansson.h>
#include <math.h>

#define PICK(random, choices) (choices)[g_rand_int_range(random, 0, G_N_ELEMENTS(choices))]

static void assert_harmless(const char *text)
{
    const char *c = text;

    ck_assert(g_utf8_validate(text, -1, NULL));
    while (*c && !g_unichar_iscntrl(g_utf8_get_char(c)))
        c = g_utf8_next_char(c);
    ck_assert_int_eq(*c, 0);
}

static void assert_reads_back(const char *name, Expr *expr)
{
    g_autofree char *text = expr_text(expr);
    g_autoptr(Expr) again = NULL;
    g_autoptr(Ad) ad = ad_new(NULL), read = NULL;
    g_autoptr(GString) stored = g_string_new(NULL), json = g_string_new(NULL);

    ck_assert_msg(!expr_parse(text, &again, NULL) && expr_equal(expr, again), "%.300s", text);
    ad_set(ad, name, expr);
    ad_print(ad, stored);
    assert_harmless(stored->str);
    ck_assert_int_eq(ad_parse(stored->str, &read, NULL), 0);
    ck_assert(expr_equal(expr, ad_get(read, name)));
    ad_print_json(ad, json);
    json_t *object = json_loads(json->str, 0, NULL);
    ck_assert_uint_eq(json_object_size(object), 1);
    json_decref(object);
}

static void append_expression(GRand *random, int depth, GString *out)
{
    static const char *const leaves[] = {
        "0",
        "7",
        "5000",
        "-9223372036854775808",
        "9223372036854775807",
        "0.1",
        "-0.0",
        "1e999",
        "real(\"NaN\")",
        "true",
        "undefined",
        "error",
        "\"a\\n\\377\"",
        "\"(a)*,1\"",
        "\"\"",
        "x",
        "'is'",
        "'a b'",
        "MY.x",
        "TARGET",
        ".x",
        "{}",
        "[]",
        "relTime(1e14)",
        "absTime(5)",
    };
    static const char *const forms[] = {
        "@ + @",  "@ - @",  "@*@",    "@ / @",        "@ % @",     "@<@",    "@ >>> @",
        "@ << @", "@ is @", "@ != @", "@&&@",         "@||@",      "@^@",    "-@",
        "+@",     "!@",     "~@",     "(@)",          "@ ? @ : @", "@ ?: @", "@ ? : @",
        "@ .y",   "@[@]",   "{@,@}",  "[x=@;'.y'=@]", "#(@)",      "#(@,@)", "#(@,@,@)",
    };
    static const char *const functions[] = {
        "max",
        "substr",
        "quantize",
        "pow",
        "eval",
        "join",
        "split",
        "replaceAll",
        "regexp",
        "unresolved",
        "unparse",
        "countMatches",
        "evalInEachContext",
        "splitTime",
        "formatTime",
        "absTime",
        "relTime",
        "interval",
        "stringListAvg",
        "stringListSubsetMatch",
        "int",
        "mergeEnvironment",
        "listToArgs",
        "anyCompare",
        "size",
        "string",
        "'no such'",
    };

    for (const char *c = depth ? PICK(random, forms) : PICK(random, leaves); *c; c++) {
        if (*c == '@')
            append_expression(random, g_rand_int_range(random, 0, depth), out);
        else if (*c == '#')
            g_string_append(out, PICK(random, functions));
        else
            g_string_append_c(out, *c);
    }
}

static char *printed_value(const Expr *expr)
{
    g_auto(Value) value = expr_eval(expr, NULL, NULL, 0);
    GString *text = g_string_new(NULL);

    value_print(&value, text);
    return g_string_free(text, FALSE);
}

START_TEST(expressions_and_their_values_read_back)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    int accepted = 0;

    for (int i = 0; i < 1500; i++) {
        g_autoptr(GString) text = g_string_new(NULL);
        g_autoptr(Expr) literal = NULL;
        Expr *expr;

        append_expression(random, 5, text);
        if (i % 3 == 0)
            g_string_erase(text, g_rand_int_range(random, 0, (int)text->len), 1);
        if (expr_parse(text->str, &expr, NULL))
            continue;
        accepted++;
        g_autofree char *value = printed_value(expr);
        ck_assert_msg(!expr_parse(value, &literal, NULL), "%s", value);
        g_autofree char *again = printed_value(literal);
        ck_assert_str_eq(again, value);
        assert_reads_back("x", expr);
    }
    ck_assert_int_gt(accepted, 900);
}
END_TEST

static char *random_bytes(GRand *random, int length, int highest)
{
    char *bytes = g_malloc0(length + 1);

    for (int i = 0; i < length; i++)
        bytes[i] = (char)g_rand_int_range(random, 1, highest + 1);
    return bytes;
}

START_TEST(any_bytes_and_any_real_read_back)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(_i);
    g_autofree char *large = random_bytes(random, 120000, _i ? 255 : 6);

    assert_reads_back(".Slot", expr_new_string(large));
    assert_reads_back("true", expr_new_real(-INFINITY));
    assert_reads_back("", expr_new_real(-NAN));
    for (int i = 0; i < 500; i++) {
        g_autofree char *name = random_bytes(random, i % 6, 255);
        union {
            guint32 halves[2];
            double real;
        } bits = {{g_rand_int(random), g_rand_int(random)}};

        assert_reads_back(name, expr_new_real(bits.real));
    }
}
END_TEST

START_TEST(an_ad_reads_back_however_long)
{
    g_autofree char *bytes = g_strnfill(1000000, '\1');
    g_autoptr(Ad) ad = ad_new(NULL), read = NULL;
    g_autoptr(GString) text = g_string_new(NULL);

    ad_set_string(ad, "Environment", bytes);
    ad_print(ad, text);
    ck_assert_int_eq(ad_parse(text->str, &read, NULL), 0);
    ck_assert(g_str_equal(ad_string(read, "Environment"), bytes));
}
END_TEST

START_TEST(listings_are_sorted_and_include_what_is_inherited)
{
    g_autoptr(Ad) parent = NULL, ad = NULL;
    g_autoptr(GString) lines = g_string_new(NULL), json = g_string_new(NULL);

    ck_assert_int_eq(ad_parse("[c = {1.5, undefined}; B = 0; d = [e = true]]", &parent, NULL), 0);
    ck_assert_int_eq(ad_parse("[b = x+\"y\"; A = \"\\377\\t\"]", &ad, NULL), 0);
    ad_set_parent(ad, parent);
    ad_print_long(ad, lines);
    ck_assert_str_eq(lines->str,
                     "A = \"\\377\\t\"\nb = x + \"y\"\nc = {1.5, undefined}\nd = [e = true]\n");
    ad_print_json(ad, json);
    ck_assert_str_eq(json->str,
                     "{\n  \"A\": \"\\uFFFD\\t\",\n  \"b\": \"\\/Expr(x + \\\"y\\\")\\/\",\n"
                     "  \"c\": [1.5, null],\n  \"d\": {\"e\": true}\n}");
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, expressions_and_their_values_read_back, 0, 8);
    tcase_add_loop_test(tests, any_bytes_and_any_real_read_back, 0, 3);
    tcase_add_test(tests, an_ad_reads_back_however_long);
    tcase_add_test(tests, listings_are_sorted_and_include_what_is_inherited);
}
