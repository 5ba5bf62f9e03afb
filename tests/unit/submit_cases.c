/* Each tests/data/submit/NAME.sub against NAME.expected, which holds what HTCondor 25.7.2's
 * `condor_submit -dry-run` made of it as cluster 1: `rejected`, or proc, attribute and value.
 * Every case is read whole, a byte at a time, and as Windows would save it. */
#include <glob.h>
#include <jansson.h>
#include <string.h>

#include "conf/arguments.h"
#include "conf/backport.h"
#include "conf/submit/submit.h"
#include "tests/support/unit.h"

static glob_t cases;

typedef struct {
    GPtrArray *ads;
    json_t *environments;
    bool rejected;
} Outcome;

static json_t *environment_json(const char *const *entries)
{
    json_t *object = json_object();

    for (; *entries; entries++) {
        g_auto(GStrv) parts = g_strsplit(*entries, "=", 2);
        json_object_set_new(object, parts[0], json_string(parts[1]));
    }
    return object;
}

static Outcome read_in_pieces(const char *text, gsize piece)
{
    static const char *const environment[] = {"SAMPLE_NAME=alice", "SAMPLE_MEM=2GB",
                                              "SAMPLE_MODE=fast", "OTHER=1", NULL};
    g_autoptr(SubmitReader) reader = submit_reader_new(
        &(SubmitSetup){.cluster = 1, .directory = "/home/a", .environment = environment});
    Outcome outcome = {g_ptr_array_new_with_free_func((GDestroyNotify)ad_unref), json_array(), 0};

    for (gsize length = 1; length > 0 && !outcome.rejected; text += length) {
        SubmitJob job;
        int result;

        length = MIN(piece, strlen(text));
        submit_reader_feed(reader, text, length);
        if (length == 0)
            submit_reader_end(reader);
        while ((result = submit_reader_next(reader, &job, NULL)) > 0) {
            ck_assert_uint_eq(job.proc, outcome.ads->len);
            g_ptr_array_add(outcome.ads, ad_ref(job.ad));
            json_array_append_new(outcome.environments, environment_json(job.environment));
        }
        outcome.rejected = result < 0;
    }
    return outcome;
}

/* What does not depend on the job is compared by value, so 3 * 1024 is 3072. */
static char *canonical(const Expr *expr)
{
    if (!submit_expr_is_fixed(expr))
        return expr_text(expr);

    GString *text = g_string_new(NULL);
    g_auto(Value) value = expr_eval(expr, NULL, NULL, 0);
    value_print(&value, text);
    return g_string_free(text, FALSE);
}

static bool attribute_agrees(const Ad *ad, const char *name, const char *expected)
{
    g_autoptr(Expr) wanted = NULL;

    ck_assert_int_eq(expr_parse(expected, &wanted, NULL), 0);
    if (!ad_get(ad, name))
        return strcmp(name, "JobPrio") == 0 && strcmp(expected, "0") == 0;

    g_autofree char *ours = canonical(ad_get(ad, name));
    g_autofree char *theirs = canonical(wanted);
    return strcmp(ours, theirs) == 0;
}

static bool agrees(const Outcome *outcome, guint proc, const char *name, const char *expected)
{
    const Ad *ad = outcome->ads->pdata[proc];
    json_auto_t *wanted = json_loads(expected, 0, NULL);
    json_auto_t *argv = json_array();
    g_auto(GStrv) words = NULL;

    if (strcmp(name, "env") == 0)
        return json_equal(wanted, json_array_get(outcome->environments, proc));
    if (strcmp(name, "argv") != 0)
        return attribute_agrees(ad, name, expected);
    ck_assert_int_eq(arguments_split(ad_string(ad, "Arguments"), &words, NULL), 0);
    for (char **word = words; *word; word++)
        json_array_append_new(argv, json_string(*word));
    return json_equal(wanted, argv);
}

static void check_case(const char *path, const char *text, gsize piece)
{
    g_autofree char *answers = g_strdup_printf("%.*sexpected", (int)strlen(path) - 3, path);
    g_autofree char *expected = NULL;
    Outcome outcome = read_in_pieces(text, piece);
    guint proc = 0;

    ck_assert(g_file_get_contents(answers, &expected, NULL, NULL));
    ck_assert_msg(outcome.rejected == !strcmp(expected, "rejected\n"), "%s: verdict", path);

    g_auto(GStrv) lines = g_strsplit(g_strchomp(expected), "\n", -1);
    for (char **line = lines; !outcome.rejected && *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, "\t", 3);

        proc = (guint)g_ascii_strtoull(fields[0], NULL, 10);
        ck_assert_msg(proc < outcome.ads->len && agrees(&outcome, proc, fields[1], fields[2]),
                      "%s: %s", path, *line);
    }
    ck_assert_msg(outcome.rejected || outcome.ads->len == proc + 1, "%s: too many jobs", path);
    g_ptr_array_unref(outcome.ads);
    json_decref(outcome.environments);
}

START_TEST(a_description_gives_what_htcondor_gives)
{
    const char *path = cases.gl_pathv[_i];
    g_autofree char *text = NULL;

    ck_assert(g_file_get_contents(path, &text, NULL, NULL));
    check_case(path, text, G_MAXSIZE);
    check_case(path, text, 1);

    g_autoptr(GString) windows = g_string_new("\xef\xbb\xbf");
    g_string_append(windows, g_strchomp(text));
    string_replace(windows, "\n", " \r\n");
    check_case(path, windows->str, 7);
}
END_TEST

START_TEST(the_cases_are_found)
{
    ck_assert_uint_gt(cases.gl_pathc, 0);
}
END_TEST

void unit_tests(TCase *tests)
{
    glob("tests/data/submit/*.sub", 0, NULL, &cases);
    tcase_add_test(tests, the_cases_are_found);
    tcase_add_loop_test(tests, a_description_gives_what_htcondor_gives, 0, (int)cases.gl_pathc);
}
