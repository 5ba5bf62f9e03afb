#include "fs/view/usage.h"
#include "tests/support/unit.h"

#define SECOND ((gint64)G_USEC_PER_SEC)

static GArray *samples, *entries;
static GString *out;

static void clear_entry(void *entry)
{
    ad_unref(((LogEntry *)entry)->facts);
}

static void set_up(void)
{
    samples = g_array_new(FALSE, FALSE, sizeof(Sample));
    entries = g_array_new(FALSE, FALSE, sizeof(LogEntry));
    g_array_set_clear_func(entries, clear_entry);
    out = g_string_new(NULL);
}

static void tear_down(void)
{
    g_array_unref(samples);
    g_array_unref(entries);
    g_string_free(out, TRUE);
}

static void add_entry(gint64 second, LogKind kind, const char *facts)
{
    LogEntry entry = {kind, second * SECOND, NULL};

    ck_assert_int_eq(ad_parse(facts, &entry.facts, NULL), 0);
    g_array_append_val(entries, entry);
}

static void add_sample(gint64 second, guint attempt, gint64 mib, gint64 limit, gint64 cpu_seconds)
{
    Sample sample = {second * SECOND, attempt, mib * 1024, 100, limit, cpu_seconds * SECOND};

    g_array_append_val(samples, sample);
}

static void assert_plot_is_sound(void)
{
    g_autoptr(GMarkupParseContext) xml = g_markup_parse_context_new(&(GMarkupParser){0}, 0, 0, 0);

    ck_assert(g_markup_parse_context_parse(xml, out->str, -1, NULL));
    ck_assert(g_markup_parse_context_end_parse(xml, NULL));
    ck_assert(!strstr(out->str, "nan") && !strstr(out->str, "inf"));
}

START_TEST(the_table_has_a_row_for_each_sample)
{
    add_sample(10, 1, 5, 100, 0);
    add_sample(12, 1, 120, 150, 3);
    add_sample(20, 2, 1, 150, 0);
    usage_print_table(samples, out);
    ck_assert_str_eq(strchr(out->str, '\n'), "\n10.000\t1\t5.0\t100\t100\t0.00\t0.00\n"
                                             "12.000\t1\t120.0\t100\t150\t3.00\t1.50\n"
                                             "20.000\t2\t1.0\t100\t150\t0.00\t0.00\n");
}
END_TEST

START_TEST(each_attempt_has_one_record)
{
    add_entry(0, LOG_SUBMITTED, "[]");
    add_entry(1, LOG_EXECUTING, "[RequestMemory = 64; MemoryProvisioned = 64; RemoteHost = \"s\"]");
    add_entry(3, LOG_EVICTED, "[MemoryUsage = 65; RemoteUserCpu = 1.5; Reason = \"a\\tb\\nc\"]");
    add_entry(4, LOG_EXECUTING, "[RequestMemory = 99; MemoryProvisioned = 99]");
    add_entry(9, LOG_TERMINATED, "[MemoryUsage = 120; MemoryProvisioned = 150; ExitCode = 0]");
    add_entry(10, LOG_EXECUTING, "[RequestMemory = 150]");
    usage_print_attempts(entries, out);
    ck_assert_str_eq(strchr(out->str, '\n'),
                     "\n1\t1970-01-01T00:00:01Z\t2.00\t1.50\t65\t64\t64\ts\tstopped\ta\\tb\\nc\n"
                     "2\t1970-01-01T00:00:04Z\t5.00\t0.00\t120\t99\t150\t-\texit 0\t-\n"
                     "3\t1970-01-01T00:00:10Z\t-\t-\t-\t150\t-\t-\trunning\t-\n");
}
END_TEST

START_TEST(a_plot_of_little_or_nothing_is_sound)
{
    for (int i = 0; i < _i; i++)
        add_sample(5, 1, 0, 0, 0);
    usage_print_plot("</text><script>\033\xff&", samples, entries, out);
    assert_plot_is_sound();
    ck_assert(!strstr(out->str, "<script>") && !strchr(out->str, '\033'));
    ck_assert_int_eq(strstr(out->str, "No usage") != NULL, _i == 0);
}
END_TEST

START_TEST(a_plot_of_a_month_stays_small)
{
    g_autofree char *reason = g_strnfill(2000, '<');
    g_autofree char *facts = g_strdup_printf("[Reason = \"%s\"]", reason);

    for (int i = 0; i < JOB_SAMPLES_MAX; i++)
        add_sample(i * 5000, 1 + i / 3, 3000 + i * 37 % 2000, 6000, i % 3 * 4000);
    for (int i = 0; i < 5000; i++)
        add_entry(i * 512, i % 2 ? LOG_HELD : LOG_EXECUTING, facts);
    usage_print_plot("long", samples, entries, out);
    assert_plot_is_sound();
    ck_assert(strstr(out->str, ">held +") && strstr(out->str, ">25 d<"));
    ck_assert_int_lt(out->len, 150000);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, the_table_has_a_row_for_each_sample);
    tcase_add_test(tests, each_attempt_has_one_record);
    tcase_add_loop_test(tests, a_plot_of_little_or_nothing_is_sound, 0, 3);
    tcase_add_test(tests, a_plot_of_a_month_stays_small);
}
