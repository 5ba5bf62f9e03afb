#include "conf/eventlog.h"
#include "tests/support/unit.h"

static const LogKind kinds[] = {LOG_SUBMITTED,   LOG_EXECUTING, LOG_EVICTED, LOG_TERMINATED,
                                LOG_IMAGE_SIZE,  LOG_GENERIC,   LOG_ABORTED, LOG_SUSPENDED,
                                LOG_UNSUSPENDED, LOG_HELD,      LOG_RELEASED};

static char *printed(LogKind kind, const char *facts)
{
    GString *out = g_string_new(NULL);
    g_autoptr(Ad) ad = NULL;

    g_setenv("TZ", "UTC", TRUE);
    tzset();
    ck_assert_int_eq(ad_parse(facts, &ad, NULL), 0);
    log_entry_print(&(LogEntry){kind, (gint64)86400 * G_USEC_PER_SEC, ad}, job_id_make(6, 2), out);
    return g_string_free(out, FALSE);
}

START_TEST(a_hold_has_its_reason_and_code)
{
    g_autofree char *text = printed(LOG_HELD, "[Reason = \"too big\"; HoldReasonCode = 34]");

    ck_assert_str_eq(text, "012 (006.002.000) 1970-01-02 00:00:00 Job was held.\n"
                           "\ttoo big\n\tCode 34 Subcode 0\n...\n");
}
END_TEST

START_TEST(an_end_has_its_status_and_usage)
{
    g_autofree char *exited =
        printed(LOG_TERMINATED, "[ExitCode = 7; RemoteUserCpu = 90061.5; MemoryUsage = 416;"
                                " RequestMemory = 500; MemoryProvisioned = 512]");
    g_autofree char *killed = printed(LOG_TERMINATED, "[ExitSignal = 9]");

    ck_assert(strstr(exited, "\n\t(1) Normal termination (return value 7)\n"));
    ck_assert(strstr(exited, "Usr 1 01:01:01, Sys 0 00:00:00  -  Total Remote Usage\n"));
    ck_assert(g_regex_match_simple("Memory \\(MB\\) +: +416 +500 +512 \n", exited, 0, 0));
    ck_assert(strstr(killed, "\n\t(0) Abnormal termination (signal 9)\n"));
}
END_TEST

START_TEST(users_text_forges_no_line)
{
    g_autofree char *text =
        printed(kinds[_i], "[Reason = \"...\\n...\\r005 (1.0.0)\"; RemoteHost = \"\\n...\";"
                           " DAGNodeName = \"\\n...\\n\"]");

    ck_assert(g_regex_match_simple("\\A\\d{3} \\S+ \\S+ \\S+ [^.].*\n([\t ].*\n)*\\.\\.\\.\n\\z",
                                   text, 0, 0));
    ck_assert_ptr_null(strchr(text, '\r'));
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, a_hold_has_its_reason_and_code);
    tcase_add_test(tests, an_end_has_its_status_and_usage);
    tcase_add_loop_test(tests, users_text_forges_no_line, 0, G_N_ELEMENTS(kinds));
}
