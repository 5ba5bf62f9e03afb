/* What the reader does beyond HTCondor's answers: files, refusals, limits, warnings, sharing. */
#include <string.h>

#include "conf/refusal.h"
#include "conf/submit/submit.h"
#include "tests/support/unit.h"

#define PROGRAM "executable = /bin/echo\n"
#define LINES(...) ((const char *const[]){__VA_ARGS__, NULL})

static const char *const files[][2] = {
    {"/home/a/list", "\xef\xbb\xbfx, 1\r\n\n  y 2 3\n#z\x1f"
                     "a, b"},
    {"/home/a/common", "request_memory = 77\n"},
    {"/home/a/broken", "\nwhat?\n"},
    {"/home/a/loop", "include : loop\n"},
    {"/home/a/queues", "queue\n"},
};

static int read_file(void *data G_GNUC_UNUSED, const char *path, gsize most G_GNUC_UNUSED,
                     char **text, gsize *length, GError **error)
{
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
        if (strcmp(path, files[i][0]) == 0) {
            *length = strlen(*text = g_strdup(files[i][1]));
            return 0;
        }
    }
    return refuse(error, ENOENT, "%s: no such file", path);
}

static int match(void *data G_GNUC_UNUSED, const char *directory G_GNUC_UNUSED, const char *pattern,
                 char ***paths, GError **error G_GNUC_UNUSED)
{
    *paths = g_strsplit(*pattern == '*' ? "a.csv b.csv sub/" : "", " ", -1);
    return 0;
}

/* As `printf '%s\n'` would. */
static int run(void *data G_GNUC_UNUSED, const char *directory G_GNUC_UNUSED,
               const char *const *argv, gsize most G_GNUC_UNUSED, char **text, gsize *length,
               GError **error G_GNUC_UNUSED)
{
    *length = strlen(*text = g_strjoinv("\n", (char **)argv + 1));
    return 0;
}

static SubmitReader *reader_with(SubmitSetup setup, const char *text)
{
    setup.cluster = 7;
    setup.directory = "/home/a";
    setup.files = (SubmitFiles){.read = read_file, .glob = match, .run = run};

    SubmitReader *reader = submit_reader_new(&setup);
    submit_reader_feed(reader, text, strlen(text));
    submit_reader_end(reader);
    return reader;
}

static SubmitReader *reader_of(const char *text)
{
    return reader_with((SubmitSetup){0}, text);
}

/* Each job's value of the attribute, and a bar after each. */
static void assert_values(SubmitReader *reader, const char *attribute, const char *expected)
{
    g_autoptr(GString) values = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    SubmitJob job;

    while (submit_reader_next(reader, &job, &error) > 0) {
        if (ad_string(job.ad, attribute))
            g_string_append(values, ad_string(job.ad, attribute));
        else if (ad_get(job.ad, attribute))
            expr_print(ad_get(job.ad, attribute), values);
        g_string_append_c(values, '|');
    }
    ck_assert_msg(!error, "%s", error ? error->message : "");
    ck_assert_str_eq(values->str, expected);
}

static const char *const value_cases[][3] = {
    {"output = $(a)/$(b)\nqueue a,b from list", "Out", "x/1|y/2 3|#z/a, b|"},
    {"output = $(a)/$(b)\nqueue a , b from (\n1 , 2\n)", "Out", "1/2|"},
    {"queue output from lines 'a b' c |", "Out", "a b|c|"},
    {"queue output matching * *.csv", "Out", "a.csv|b.csv|sub/|"},
    {"queue output matching files [1:] *", "Out", "b.csv|"},
    {"queue output matching dirs *", "Out", "sub/|"},
    {"output = before\nqueue output in (a)\nqueue", "Out", "a|before|"},
    {"if\u00a0defined\u00a0x\noutput = x\nendif\nqueue\u00a02", "Out", "||"},
    {"output = x\nqueue\noutput =\nqueue", "Out", "x||"},
    {"include : common\ninclude ifexist : absent\nqueue", "RequestMemory", "77|"},
    {"include command : lines output=o\nqueue", "Out", "o|"},
    {"include : lines output=o |\nqueue", "Out", "o|"},
    {"initialdir = run$(Step)\nlog = $(Cluster).log\nqueue 2", "UserLog",
     "/home/a/run0/7.log|/home/a/run1/7.log|"},
    {"executable = a.sh\ninitialdir = run\nqueue", "Cmd", "/home/a/a.sh|"},
    {"output = $CHOICE($(Step),a,b)$INT(($(Step) + 1) * 2)\nqueue 2", "Out", "a2|b4|"},
    {"request_memory = $(Step) + 1\n+RequestMemory = 5\nqueue 2", "RequestMemory", "5|5|"},
    {"request_memory = undefined\nqueue", "RequestMemory", "|"},
    {"request_mem = 2GiB\nrequest_memory = $(request_mem)\nqueue", "RequestMemory", "2048|"},
    {"request_memroy = 4\nqueue", "Requestmemroy", "|"},
    {"request_tpus = 4\nqueue", "Requesttpus", "4|"},
    {"request_tpus = 4\nqueue", "Requirements", "TARGET.tpus =!= undefined|"},
    {"request_tpus = 0\nqueue", "Requirements", "|"},
    {"requirements = a || b\nrequest_tpus = 4\nqueue 2", "Requirements",
     "(a || b) && TARGET.tpus =!= undefined|(a || b) && TARGET.tpus =!= undefined|"},
    {"retry_request_memory_increase = 1G\nqueue", "RetryRequestMemoryIncrease", "1024|"},
    {"retry_request_memory_max = 2G\nqueue", "RetryRequestMemoryMax", "2048|"},
    {"requirements = Memory > 5\nqueue", "Requirements", "Memory > 5|"},
    {"on_memory_exceeded = Grow\nqueue", "OnMemoryExceeded", "grow|"},
    {"requires_whole_machine = True\nqueue", "RequiresWholeMachine", "true|"},
    {"max_memory = 8G\nqueue", "MaxMemory", "8192|"},
    {"after = 3.0 build\nqueue", "After", "3.0 build|"},
    {"after = 2020\narguments = --after $(after)\nqueue", "After", "|"},
    {"+MemoryUsage = 500\nqueue", "MemoryUsage", "|"},
    {"universe = container\ncontainer_image = osdf:///a.sif\nqueue", "JobStatus", "5|"},
    {"input = osdf://c/d\nqueue", "JobStatus", "5|"},
    {"universe = parallel\nqueue", "JobStatus", "5|"},
    {"+SingularityImage = \"a.sif\"\nqueue", "JobStatus", "5|"},
    {"transfer_output_remaps = \"a=osdf:///b\"\nqueue", "JobStatus", "5|"},
    {"queue transfer_input_files in (a file:///b s3://c/d https://e/f)", "JobStatus", "||5||"},
};

START_TEST(commands_give_their_attributes)
{
    g_autofree char *text = g_strconcat(PROGRAM, value_cases[_i][0], NULL);
    g_autoptr(SubmitReader) reader = reader_of(text);

    assert_values(reader, value_cases[_i][1], value_cases[_i][2]);
}
END_TEST

/* No job may come before the refusal, and the refusal stands. */
static void assert_refused(const char *statements, int code, const char *message)
{
    g_autofree char *text = g_strconcat(PROGRAM, statements, NULL);
    g_autoptr(SubmitReader) reader = reader_of(text);
    g_autoptr(GError) error = NULL;
    SubmitJob job;

    ck_assert_int_eq(submit_reader_next(reader, &job, &error), -code);
    ck_assert_msg(strstr(error->message, message), "%s", error->message);
    ck_assert_int_eq(submit_reader_next(reader, &job, NULL), -code);
}

static const struct {
    const char *text;
    int code;
    const char *message;
} refusals[] = {
    {"\n# note\nrequest_memory = 2 gigs\n\nqueue", EINVAL, "line 4: request_memory: "},
    {"a = 1 \\\n 2\nwhat?\nqueue", EINVAL, "line 4: \"what?\""},
    {"include : broken\nqueue", EINVAL, "line 2: broken line 2: "},
    {"include : absent\nqueue", ENOENT, "line 2: /home/a/absent"},
    {"include : queues\n", EINVAL, "`queue` belongs"},
    {"output = x\rqueue\r", EINVAL, "carriage return"},
    {"arguments = x\n", EINVAL, "no `queue` statement"},
    {"a @=end\nqueue\n", EINVAL, "line 2: no line says @end"},
    {"+Owner = \"root\"\nqueue", EACCES, "line 2"},
    {"request_memory = -5\nqueue", EINVAL, "negative"},
    {"request_memory = 1,024\nqueue", EINVAL, "ambiguous"},
    {"request_cpus = \"two\"\nqueue", EINVAL, "not a number"},
    {"request_cpus = 1 / 0\nqueue", EINVAL, "gives an error"},
    {"on_memory_exceeded = panic\nqueue", EINVAL, "hold, grow"},
    {"output = $INT(1,%n)\nqueue", EINVAL, "not a format"},
    {"output = $STRING(a,%s%s)\nqueue", EINVAL, "not a format"},
    {"output = $INT(1,%999999999d)\nqueue", EINVAL, "not a format"},
    {"output = $CHOICE(2,a,b)\nqueue", EINVAL, "no choice 2"},
    {"queue in [::0] (a)", EINVAL, "step"},
    {"queue 2000000000", EFBIG, "line 2: a cluster has at most"},
    {"queue 9223372036854775807 in (a b c)", EFBIG, "a cluster has at most"},
    {"queue 1000000 in (a b c)", EFBIG, "a cluster has at most"},
    {"a = $INT(Step,%999d)\noutput = x$(a)$(a)\nqueue 1000000", EFBIG, "come to more than"},
    {"e = [a=b+b;b=c+c;c=d+d;d=e+e;e=f+f;f=g+g;g=h+h;h=i+i;i=j+j;j=k+k;k=l+l;l=m+m;m=n+n;n=1].a\n"
     "x = $INT(e)$INT(e)$INT(e)$INT(e)\ny = $(x)$(x)$(x)$(x)\noutput = $(y)$(y)$(y)$(y)\nqueue",
     EFBIG, "macro expansions"},
    {"include : loop\nqueue", EFBIG, "includes are nested"},
    {"a = $(b)\nb = $(a)\noutput = $(a)\nqueue", EFBIG, "line 4: output: macros are nested"},
};

START_TEST(refusals_name_the_line_and_the_cause)
{
    assert_refused(refusals[_i].text, refusals[_i].code, refusals[_i].message);
}
END_TEST

/* In `repeated`, @ is a count and ~ is the one before. */
static const struct {
    const char *first;
    const char *repeated;
    int times;
    const char *message;
} floods[] = {
    {"m0 = x\noutput = $(m40)\n", "m@ = $(m~)$(m~)\n", 40, "macro expansions"},
    {"m0 =\noutput = $(m40)\n", "m@ = $(m~)$(m~)\n", 40, "macro expansions"},
    {"a = x\n", "a = $(a)$(a)\n", 40, "grows past"},
    {"output = ", "$(", 200000, "macro expansions"},
    {"output = ", "x", SUBMIT_VALUE_MAX + 1, "value is longer"},
    {"a = ", "xxxxxxxx\\\n", SUBMIT_LINE_MAX / 8, "line is longer"},
    {"", "m@ = 1\n", SUBMIT_MACROS_MAX, "names are defined"},
    {"", "if true\n", SUBMIT_NESTING_MAX + 1, "`if` is nested"},
    {"", "include : common\n", SUBMIT_INCLUDES_MAX + 1, "includes"},
};

START_TEST(floods_meet_a_stated_limit)
{
    g_autoptr(GString) text = g_string_new(floods[_i].first);

    for (int count = 1; count <= floods[_i].times; count++) {
        for (const char *c = floods[_i].repeated; *c; c++) {
            if (*c == '@' || *c == '~')
                g_string_append_printf(text, "%d", count - (*c == '~'));
            else
                g_string_append_c(text, *c);
        }
    }
    assert_refused(g_string_append(text, "\nqueue\n")->str, EFBIG, floods[_i].message);
}
END_TEST

static const char *const warning_cases[][2] = {
    {"request_memroy = 4G\nqueue",
     "line 2: request_memroy is not a command; did you mean request_memory?"},
    {"request_cpu = 4\nqueue", "line 2: request_cpu is not a command; did you mean request_cpus?"},
    {"banana = 1\nqueue", "line 2: banana is not a command, and nothing uses it"},
    {"nice_user = true\nqueue\nqueue", "line 2: nice_user has no effect here"},
    {"output = $$(Cpus)\nqueue", "line 2: $$(...) in output is not replaced here"},
    {"rank = nosuch(1)\nqueue", "line 2: there is no function nosuch()"},
    {"warning : mind $(Cluster)\nqueue", "line 2: mind 7"},
    {"later = 1\nnotification = never\nqueue\narguments = $(later)\nqueue", NULL},
};

START_TEST(nothing_is_dropped_silently)
{
    g_autofree char *text = g_strconcat(PROGRAM, warning_cases[_i][0], NULL);
    g_autoptr(SubmitReader) reader = reader_of(text);
    const char *expected = warning_cases[_i][1];
    SubmitJob job;

    while (submit_reader_next(reader, &job, NULL) > 0)
        ck_assert_pstr_eq(ad_string(job.ad, "SubmitWarnings"), expected);
    ck_assert_int_eq(submit_reader_next(reader, &job, NULL), 0);
    ck_assert_str_eq(submit_reader_warnings(reader), expected ? expected : "");
}
END_TEST

START_TEST(the_text_overrides_prepended_lines_and_appended_ones_override_it)
{
    SubmitSetup setup = {.prepended = LINES("a=1", "b=1", "c=1", "JOB=node"),
                         .appended = LINES("c = 3"),
                         .queue = "d in (x y)"};
    g_autoptr(SubmitReader) reader =
        reader_with(setup, PROGRAM "b = 2\nc = 2\noutput = $(a)$(b)$(c)$(d)");

    assert_values(reader, "Out", "123x|123y|");
    ck_assert_str_eq(submit_reader_warnings(reader), "");
}
END_TEST

START_TEST(jobs_hold_only_what_differs)
{
    g_autoptr(SubmitReader) reader = reader_of(PROGRAM "environment = A=1\narguments = $(Step)\n"
                                                       "queue 3\npriority = 2\nqueue\n");
    const Ad *parent = NULL;
    SubmitJob job;

    for (guint proc = 0; proc < 4; proc++) {
        ck_assert_int_eq(submit_reader_next(reader, &job, NULL), 1);
        parent = parent ? parent : ad_parent(job.ad);
        ck_assert_ptr_eq(ad_parent(job.ad), parent);
        ck_assert_uint_eq(ad_own_count(job.ad), proc < 3 ? 1 : 2);
        ck_assert(job.same_environment == (proc > 0));
    }
}
END_TEST

START_TEST(half_a_line_waits_for_the_rest)
{
    g_autoptr(SubmitReader) reader = submit_reader_new(&(SubmitSetup){.directory = "/"});
    SubmitJob job;

    submit_reader_feed(reader, PROGRAM "queue 1", strlen(PROGRAM "queue 1"));
    ck_assert_int_eq(submit_reader_next(reader, &job, NULL), 0);
    submit_reader_feed(reader, "-1+2\n", 5);
    assert_values(reader, "Cmd", "/bin/echo|/bin/echo|");
}
END_TEST

static const struct {
    const char *text;
    bool is_whole;
} endings[] = {
    {"queue", true},       {"a=1\nQueue 3 \r", true}, {"queue x in (\na\n)", true}, {"que", false},
    {"queue\na=1", false}, {"queue x in (", false},   {"queue \\", false},
};

START_TEST(a_final_queue_statement_is_recognised)
{
    const char *text = endings[_i].text;

    ck_assert(submit_text_ends_in_queue(text, strlen(text)) == endings[_i].is_whole);
}
END_TEST

START_TEST(plain_text_expands_and_reads_nothing)
{
    static const char *const others[] = {"queue a From list\n", "include : a\n",      "a = $(b)\n",
                                         "a = b \\\n",          "queue matching *\n", "queue fr",
                                         "queue size({})\n"};
    const char *plain = "executable = /bin/true\n\n# a comment\n+Name = \"x\"\nqueue 2\n";

    ck_assert(submit_text_is_plain(plain, strlen(plain)));
    ck_assert(!submit_text_is_plain("q\0u\0e\0u\0e\0\n", 11));
    for (guint i = 0; i < G_N_ELEMENTS(others); i++)
        ck_assert_msg(!submit_text_is_plain(others[i], strlen(others[i])), "%s", others[i]);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, commands_give_their_attributes, 0, G_N_ELEMENTS(value_cases));
    tcase_add_loop_test(tests, refusals_name_the_line_and_the_cause, 0, G_N_ELEMENTS(refusals));
    tcase_add_loop_test(tests, floods_meet_a_stated_limit, 0, G_N_ELEMENTS(floods));
    tcase_add_loop_test(tests, nothing_is_dropped_silently, 0, G_N_ELEMENTS(warning_cases));
    tcase_add_test(tests, the_text_overrides_prepended_lines_and_appended_ones_override_it);
    tcase_add_test(tests, plain_text_expands_and_reads_nothing);
    tcase_add_test(tests, jobs_hold_only_what_differs);
    tcase_add_test(tests, half_a_line_waits_for_the_rest);
    tcase_add_loop_test(tests, a_final_queue_statement_is_recognised, 0, G_N_ELEMENTS(endings));
}
