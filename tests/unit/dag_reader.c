#include "conf/dag/dag.h"
#include "conf/refusal.h"
#include "tests/support/unit.h"

static const char *const other_files[][2] = {
    {"/w/pair.dag", "JOB X x\nJOB Y y\nPARENT X CHILD Y\nCATEGORY X c\nCATEGORY Y +c\nMAXJOBS c 1"},
    {"/w/sub/own.dag", "JOB X x DIR deeper\nRETRY ALL_NODES 1"},
    {"/w/final.dag", "FINAL Z z"},
    {"/w/bad.inc", "\n\nRETRY nobody 1"},
    {"/w/rescue", "DONE A\nDONE gone\n"},
};

static int read_file(void *text, const char *path, gsize most G_GNUC_UNUSED, char **copy,
                     gsize *length, GError **error)
{
    const char *found = strcmp(path, "/w/a.dag") == 0 ? text : NULL;

    for (guint i = 0; i < G_N_ELEMENTS(other_files); i++)
        if (strcmp(path, other_files[i][0]) == 0)
            found = other_files[i][1];
    if (!found)
        return refuse(error, ENOENT, "no %s", path);
    *copy = g_strdup(found);
    *length = strlen(found);
    return 0;
}

static int read_plan(const char *text, const char *rescue, DagPlan **plan, GError **error)
{
    return dag_plan_read(&(DagSource){"/w/a.dag", "/w", rescue},
                         &(SubmitFiles){.read = read_file, .data = (void *)text}, plan, error);
}

static void print_number(GString *out, const char *name, int number, int usual)
{
    if (number != usual)
        g_string_append_printf(out, " %s=%d", name, number);
}

static void print_lines(GString *out, const char *mark, const GPtrArray *lines)
{
    for (guint i = 0; lines && i < lines->len; i++)
        g_string_append_printf(out, " %s(%s)", mark, (const char *)lines->pdata[i]);
}

static void print_script(GString *out, const char *mark, const DagScript *script)
{
    g_autofree char *words = script ? g_strjoinv(",", script->words) : NULL;

    if (script)
        g_string_append_printf(out, " %s(%s)", mark, words);
    print_number(out, "defer", script ? script->defer_s : 0, 0);
}

static void print_node(GString *out, const DagNode *node)
{
    g_string_append_printf(out, "%s:%s%s%s%s%s%s", node->name, node->text ? node->text : node->file,
                           node->directory + strlen("/w"), node->is_subdag ? " subdag" : "",
                           node->is_noop ? " noop" : "", node->is_done ? " done" : "",
                           node->is_rescued ? " rescued" : "");
    print_lines(out, "vars", node->prepended);
    print_lines(out, "append", node->appended);
    print_script(out, "pre", node->pre);
    print_script(out, "post", node->post);
    print_number(out, "priority", node->priority, 0);
    print_number(out, "retry", node->retries, 0);
    print_number(out, "unless", node->unless_exit, DAG_NO_VALUE);
    print_number(out, "skip", node->pre_skip, DAG_NO_VALUE);
    print_number(out, "abort", node->abort_on, DAG_NO_VALUE);
    print_number(out, "return", node->abort_return, DAG_NO_VALUE);
    if (node->category)
        print_number(out, node->category->name, node->category->most, 0);
    for (guint i = 0; node->below && i < node->below->len; i++) {
        const GPtrArray *children = ((const DagLink *)node->below->pdata[i])->children;
        for (guint j = 0; j < children->len; j++)
            g_string_append_printf(out, " >%s", ((const DagNode *)children->pdata[j])->name);
    }
    g_string_append_c(out, '|');
}

static void assert_plan(const DagPlan *plan, const char *expected)
{
    g_autoptr(GString) out = g_string_new(NULL);

    for (guint i = 0; i < plan->nodes->len; i++)
        print_node(out, plan->nodes->pdata[i]);
    g_string_append(out, plan->warnings->str);
    ck_assert_str_eq(out->str, expected);
}

static const char *const plans[][2] = {
    {"# nothing\n", ""},
    {"JOB\u00a0A\u00a0\"a\u00a0b\"", "A:a\u00a0b|"},
    {"\xef\xbb\xbfjob A a dir d noop\r\n\tJoB  B\tb Done \r\nparent A child B",
     "A:a/d noop >B|B:b done|"},
    {"PARENT A \\\n# why\n  CHILD B\nJOB A a\nNODE B \"b c\"", "A:a >B|B:b c|"},
    {"JOB A a\nVARS A x=\"1 \\\"2\\\" \\\\\" +y = \"\"\nVARS A APPEND z=\"$(JOB)\"",
     "A:a vars(x = 1 \"2\" \\) vars(+y = ) append(z = $(JOB))|"},
    {"JOB A a\nJOB B b\nFINAL Z z\nRETRY A 1\nRETRY all_nodes 2 unless-exit -3\nRETRY B 4",
     "A:a retry=2 unless=-3|B:b retry=4|Z:z|"},
    {"JOB A a\nSCRIPT DEFER 4 30 PRE A p $JOB\nscript post A q\nPRE_SKIP A 2",
     "A:a pre(p,$JOB) defer=30 post(q) skip=2|"},
    {"JOB A a\nPRIORITY A -5\nABORT-DAG-ON A 3 RETURN 0\nMAXJOBS c 2\nCATEGORY A c",
     "A:a priority=-5 abort=3 return=0 c=2|"},
    {"JOB A {\r\n x = 1\r\n} DIR d\nJOB B s\nSUBMIT-DESCRIPTION s @=end\n}\n@end",
     "A:x = 1\n/d|B:}\n|"},
    {"SUBDAG EXTERNAL S s.dag DIR /w/d", "S:s.dag/d subdag|"},
    {"JOB A a\nSPLICE s pair.dag\nPARENT A CHILD s\nJOB B b\nPARENT s CHILD B\nMAXJOBS +c 3\n"
     "MAXJOBS s+c 2\nPRIORITY ALL_NODES 1",
     "A:a priority=1 >s+X|s+X:x s+c=2 >s+Y|s+Y:y +c=3 >B|B:b priority=1|"},
    {"JOB A a\nSPLICE s own.dag DIR sub", "A:a|s+X:x/sub/deeper retry=1|"},
    {"INCLUDE final.dag\nPRIORITY Z 1", "Z:z priority=1|"},
    {"JOB A a\nSCRIPT PRE A s $RETURN $JOB",
     "A:a pre(s,$RETURN,$JOB)|/w/a.dag, line 2: $RETURN stands for nothing in a PRE script, which "
     "gets it as it is\n"},
};

START_TEST(a_plan_is_read_and_comes_back_from_the_store)
{
    g_autoptr(DagPlan) plan = NULL;
    g_autoptr(DagPlan) again = NULL;
    g_autoptr(GError) error = NULL;

    ck_assert_msg(read_plan(plans[_i][0], NULL, &plan, &error) == 0, "%s", error->message);
    assert_plan(plan, plans[_i][1]);

    g_autoptr(GBytes) stored = g_bytes_ref(plan->encoded);
    ck_assert_int_eq(dag_plan_decode(stored, &again, NULL), 0);
    assert_plan(again, plans[_i][1]);
}
END_TEST

static const struct {
    const char *text;
    int code;
    const char *message;
} refusals[] = {
    {"JOB A a\n\nJOBS B b", EINVAL, "/w/a.dag, line 3: \"JOBS\" is no DAG command"},
    {"JOB A", EINVAL, "line 1: cannot make sense"},
    {"JOB A a DIR", EINVAL, "cannot make sense"},
    {"JOB A a # why", EINVAL, "cannot make sense"},
    {"JOB A a\nJOB A b", EINVAL, "line 2: there is a node or splice called A"},
    {"JOB child a", EINVAL, "cannot be a name"},
    {"JOB .. a", EINVAL, "cannot be a name"},
    {"JOB a\x1b a", EINVAL, "control character"},
    {"JOB A a\nPARENT A CHILD a", EINVAL, "no node \"a\""},
    {"JOB A a\nPARENT A", EINVAL, "cannot make sense"},
    {"JOB A a\nPARENT A CHILD A", EINVAL, "cycle: A -> A"},
    {"JOB T t\nJOB A a\nJOB B b\nJOB C c\nPARENT A CHILD B\nPARENT B CHILD C\nPARENT C CHILD A T",
     EINVAL, "cycle: C -> A -> B -> C"},
    {"JOB A a\nVARS A x=1", EINVAL, "cannot make sense"},
    {"JOB A a\nVARS A x=\"1\\", EINVAL, "no closing quote"},
    {"JOB A a\nVARS A queue=\"1\"", EINVAL, "cannot be called queue"},
    {"JOB A a\nRETRY A -1", EINVAL, "from 0 up"},
    {"JOB A a\nRETRY A 99999999999", EINVAL, "whole number"},
    {"JOB A a\nSCRIPT PRE A", EINVAL, "cannot make sense"},
    {"JOB A a\nSCRIPT SOON A x", EINVAL, "cannot make sense"},
    {"JOB A {\nx = 1", EINVAL, "line 1: no line with }"},
    {"JOB A a\nFINAL Z z\nPARENT A CHILD Z", EINVAL, "FINAL node Z cannot"},
    {"FINAL Y y\nFINAL Z z", EINVAL, "at most one FINAL"},
    {"SPLICE s final.dag", EINVAL, "line 1: /w/final.dag, line 1: a splice cannot"},
    {"SPLICE s pair.dag\nRETRY s 1", EINVAL, "s is a splice"},
    {"INCLUDE bad.inc", EINVAL, "/w/bad.inc, line 3: there is no node"},
    {"INCLUDE gone", ENOENT, "line 1: no /w/gone"},
    {"INCLUDE a.dag", EFBIG, "nested"},
    {"SPLICE s a.dag", EFBIG, "nested"},
    {"REJECT", EINVAL, "must not be run"},
};

START_TEST(a_refusal_names_its_cause)
{
    g_autoptr(DagPlan) plan = NULL;
    g_autoptr(GError) error = NULL;

    ck_assert_int_eq(read_plan(refusals[_i].text, NULL, &plan, &error), -refusals[_i].code);
    ck_assert_msg(strstr(error->message, refusals[_i].message), "%s", error->message);
}
END_TEST

START_TEST(a_rescue_file_marks_nodes)
{
    g_autoptr(DagPlan) plan = NULL;

    ck_assert_int_eq(read_plan("JOB A a\nJOB B b", "/w/rescue", &plan, NULL), 0);
    assert_plan(plan, "A:a rescued|B:b|/w/rescue, line 2: the DAG no longer has a node gone\n");
}
END_TEST

START_TEST(all_nodes_cannot_multiply_without_bound)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(DagPlan) plan = NULL;

    for (guint i = 0; i < 4000; i++)
        g_string_append_printf(text, "JOB n%u a\nPRIORITY ALL_NODES 1\n", i);
    ck_assert_int_eq(read_plan(text->str, NULL, &plan, NULL), -EFBIG);
}
END_TEST

START_TEST(short_statements_count_for_more_than_their_bytes)
{
    g_autofree char *text = g_strnfill(DAG_TEXT_MAX - 1000, '#');
    g_autoptr(DagPlan) plan = NULL;
    g_autoptr(GError) error = NULL;

    for (guint i = 0; i < 400; i++)
        text[i] = "DOT\n"[i % 4];
    ck_assert_int_eq(read_plan(text, NULL, &plan, &error), -EFBIG);
    ck_assert_msg(strstr(error->message, "bytes or more a line"), "%s", error->message);
}
END_TEST

/* A start, a piece and how often it follows, and an end. */
static const struct {
    const char *start;
    const char *piece;
    guint count;
    const char *end;
} wasteful[] = {
    {"JOB A a\nSCRIPT PRE A", " x", 3000000, ""},
    {"JOB A a\nJOB B b\n", "PARENT A CHILD B\n", 700000, ""},
    {"JOB A ", "0123456789", 3000000, ""},
    {"JOB A \\\n", "0123456789012345678901234567890123456789\\\n", 600000, ""},
    {"JOB A {\n", "0123456789012345678901234567890123456789\n", 600000, "}"},
};

START_TEST(reading_stops_at_its_share_of_memory)
{
    g_autoptr(GString) text = g_string_new(wasteful[_i].start);
    g_autoptr(DagPlan) plan = NULL;
    g_autoptr(GError) error = NULL;

    for (guint i = 0; i < wasteful[_i].count; i++)
        g_string_append(text, wasteful[_i].piece);
    g_string_append(text, wasteful[_i].end);
    ck_assert_int_eq(read_plan(text->str, NULL, &plan, &error), -EFBIG);
    ck_assert_msg(strstr(error->message, "MiB of memory"), "%s", error->message);
}
END_TEST

START_TEST(a_long_directory_cannot_multiply_without_bound)
{
    g_autofree char *directory = g_strnfill(DAG_DIRECTORIES_MAX / 1000, '/');
    g_autoptr(GString) text = g_string_new(NULL);
    g_autoptr(DagPlan) plan = NULL;

    memset(directory + 1, 'd', strlen(directory) - 1);
    for (guint i = 0; i < 1001; i++)
        g_string_append_printf(text, "JOB n%u a DIR d\n", i);

    SubmitFiles files = {.read = read_file, .data = text->str};
    ck_assert_int_eq(dag_plan_read(&(DagSource){"/w/a.dag", directory, NULL}, &files, &plan, NULL),
                     -EFBIG);
}
END_TEST

START_TEST(options_come_before_the_path)
{
    g_auto(DagRequest) request = {0};

    ck_assert_int_eq(dag_request_parse("-f x.dag", "/w", &request, NULL), -EINVAL);
    ck_assert_int_eq(dag_request_parse("-force", "/w", &request, NULL), -EINVAL);
    ck_assert_int_eq(
        dag_request_parse(" -Force  -maxjobs 3 -usedagdir d/my x.dag\r", "/w", &request, NULL), 0);
    ck_assert_str_eq(request.path, "/w/d/my x.dag");
    ck_assert_str_eq(request.directory, "/w/d");
    ck_assert(request.force && request.max_jobs == 3);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_plan_is_read_and_comes_back_from_the_store, 0,
                        G_N_ELEMENTS(plans));
    tcase_add_loop_test(tests, a_refusal_names_its_cause, 0, G_N_ELEMENTS(refusals));
    tcase_add_test(tests, a_rescue_file_marks_nodes);
    tcase_add_test(tests, all_nodes_cannot_multiply_without_bound);
    tcase_add_test(tests, short_statements_count_for_more_than_their_bytes);
    tcase_add_loop_test(tests, reading_stops_at_its_share_of_memory, 0, G_N_ELEMENTS(wasteful));
    tcase_add_test(tests, a_long_directory_cannot_multiply_without_bound);
    tcase_add_test(tests, options_come_before_the_path);
}
