#include "exec/pool/htcondor/htcondor.h"
#include "tests/support/unit.h"

static Ad *parsed(const char *text)
{
    Ad *ad = NULL;

    ck_assert_int_eq(ad_parse(text, &ad, NULL), 0);
    return ad;
}

static void status_clear(EngineStatus *status)
{
    g_free(status->reason);
    g_free(status->machine);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(EngineStatus, status_clear)

static const char *const spellings[][2] = {
    {"Name == \"say \\\"hi\\\"\"", "Name == \"say \\\"hi\\\"\""},
    {"\"$$(x)\"", "eval(\"\\\"\\044\\044(x)\\\"\")"},
    {"\"a\\nqueue\\\\\"", "eval(\"\\\"a\\012queue\\134\\\"\")"},
};

START_TEST(strings_are_spelt_in_the_older_syntax)
{
    g_autoptr(Expr) expr = NULL;

    ck_assert_int_eq(expr_parse(spellings[_i][0], &expr, NULL), 0);
    g_autofree char *text = htcondor_expr_text(expr);
    ck_assert_str_eq(text, spellings[_i][1]);
    ck_assert(htcondor_can_spell(text));
}
END_TEST

static const char *const unspellable[] = {"a\nqueue", "a\rb", "$$(Memory)", "$(dollar)",
                                          "ends\\",   " a",   "a "};

START_TEST(what_cannot_be_spelt_is_refused)
{
    g_autoptr(Ad) ad = ad_new(NULL);
    g_autoptr(GString) out = g_string_new(NULL);
    EngineJob job = {.ad = ad, .custom = (const char *const[]){NULL}, .memory_mib = 1};

    ad_set_string(ad, "TransferInput", unspellable[_i]);
    ck_assert_int_eq(htcondor_describe(&job, NULL, out, NULL), -EINVAL);
}
END_TEST

START_TEST(a_listing_is_read_in_the_older_syntax)
{
    g_autofree char *text = g_strdup("A = \"x\\y\\\"z\\\"\nBad = (\nB = 2\n\n\nA = 3\n");
    g_autoptr(GPtrArray) ads = ads_new();

    htcondor_parse_ads(text, ads);
    ck_assert_uint_eq(ads->len, 2);
    ck_assert_str_eq(ad_string(ads->pdata[0], "A"), "x\\y\"z\\");
    ck_assert_int_eq(ad_int(ads->pdata[0], "B", 0), 2);
    ck_assert_int_eq(ad_int(ads->pdata[1], "A", 0), 3);
}
END_TEST

static const struct {
    const char *attributes;
    EngineState state;
    EndCause cause;
} holds[] = {
    {"HoldReasonCode = 34; HoldReasonSubCode = 0", ENGINE_ENDED, END_MEMORY},
    {"HoldReasonCode = 34; HoldReasonSubCode = 102", ENGINE_ENDED, END_MEMORY},
    {"HoldReasonCode = 21; HoldReasonSubCode = 102", ENGINE_ENDED, END_MEMORY},
    {"HoldReasonCode = 26; HoldReason = \"Memory\"; ResidentSetSize = 200000", ENGINE_ENDED,
     END_MEMORY},
    {"HoldReasonCode = 26; HoldReason = \"memory wasted\"; ResidentSetSize = 9", ENGINE_HELD, 0},
    {"HoldReasonCode = 1; HoldReason = \"memory\"; HoldReasonSubCode = 102", ENGINE_HELD, 0},
    {"HoldReasonCode = 34; HoldReasonSubCode = 104", ENGINE_ENDED, END_DISK},
    {"HoldReasonCode = 34; HoldReason = \"Job has exceeded request_disk\"", ENGINE_ENDED, END_DISK},
    {"HoldReasonCode = 13", ENGINE_ENDED, END_SETUP_FAILED},
};

START_TEST(holds_are_told_apart)
{
    g_autofree char *text =
        g_strdup_printf("[JobStatus = 5; RequestMemory = 100; %s]", holds[_i].attributes);
    g_autoptr(Ad) job = parsed(text);
    g_auto(EngineStatus) status = {0};

    htcondor_judge(job, &status);
    ck_assert_int_eq(status.state, holds[_i].state);
    ck_assert_int_eq(status.outcome.cause, holds[_i].cause);
    ck_assert((status.outcome.usage.peak_memory_kib > 102400) == (holds[_i].cause == END_MEMORY));
}
END_TEST

START_TEST(an_earlier_runs_signal_is_not_the_end)
{
    g_autoptr(Ad) job =
        parsed("[JobStatus = 4; ExitBySignal = false; ExitCode = 0; ExitSignal = 15]");
    g_auto(EngineStatus) status = {0};

    htcondor_judge(job, &status);
    ck_assert_int_eq(status.outcome.exit_code, 0);
    ck_assert_int_eq(status.outcome.exit_signal, 0);
    ck_assert_ptr_nonnull(strstr(htcondor_queue_attributes, "ExitBySignal"));
}
END_TEST

static const char events[] =
    "001 (007.000.000) 2026-01-02 03:04:05Z Job executing on host: <127.0.0.1:1>\n"
    "\tSlotName: slot1_1@node\n...\n"
    "006 (007.000.000) 01/02 03:04:06 Image size of job updated: 9000\n"
    "\t5  -  MemoryUsage of job (MB)\n\t4520  -  ResidentSetSize of job (KB)\n...\n"
    "005 (007.000.000) 2026-01-02 03:04:07 Job terminated.\n"
    "\t(0) Abnormal termination (signal 9)\n"
    "\t\tUsr 1 00:01:02, Sys 0 00:00:03  -  Run Remote Usage\n...\n"
    "012 (007.001.000) 2026-01-02 03:04:07 Job was held.\n\ttoo big\n\tCode 34 Subcode 102\n...\n"
    "009 (007.001.000) 2026-01-02 03:04:08 Job was aborted.\n\tvia condor_rm\n...\n"
    "012 (007.002.000) 2026-01-02 03:04:07 Job was held.\n\tby hand\n\tCode 1 Subcode 0\n...\n"
    "009 (007.002.000) 2026-01-02 03:04:08 Job was aborted.\n\tvia condor_rm\n...\n"
    "001 (007.003.000) 2026-01-02 03:04:05 Job executing on host: <127.0.0.1:1>\n...\n"
    "005 (007.003.000) 2026-01-02 03:04:07 Job terminated.\n\t(1) Normal";

static EngineStatus logged(guint index)
{
    g_autoptr(GHashTable) jobs = g_hash_table_new(NULL, NULL);
    g_autofree char *text = g_strdup(events);
    g_autoptr(Ad) job = ad_new(NULL);
    EngineStatus status = {0};

    g_hash_table_insert(jobs, GUINT_TO_POINTER(index), job);
    htcondor_parse_log(text, jobs);
    htcondor_judge(job, &status);
    return status;
}

START_TEST(the_log_tells_how_each_job_ended)
{
    g_auto(EngineStatus) killed = logged(0);
    g_auto(EngineStatus) outgrown = logged(1);
    g_auto(EngineStatus) removed = logged(2);
    g_auto(EngineStatus) half_written = logged(3);

    ck_assert_int_eq(killed.state, ENGINE_ENDED);
    ck_assert_int_eq(killed.outcome.exit_signal, 9);
    ck_assert_int_eq(killed.outcome.usage.peak_memory_kib, 4520);
    ck_assert_int_eq(killed.outcome.usage.user_cpu_us, (gint64)86462 * G_USEC_PER_SEC);
    ck_assert_int_eq(killed.started_us, (gint64)1767323045 * G_USEC_PER_SEC);
    ck_assert_str_eq(killed.machine, "node");
    ck_assert_int_eq(outgrown.outcome.cause, END_MEMORY);
    ck_assert_int_eq(removed.state, ENGINE_REMOVED);
    ck_assert_int_eq(half_written.state, ENGINE_RUNNING);
}
END_TEST

START_TEST(a_slot_shows_its_whole_and_what_is_free)
{
    g_autoptr(Ad) slot = parsed("[State = \"Claimed\"; Cpus = 1; Memory = 512; TotalMemory = 2048;"
                                "TotalSlotMemory = 512; Start = false; HasAvx = true]");
    g_autoptr(Ad) machine = htcondor_slot_as_machine(slot);

    ck_assert_int_eq(ad_int(machine, "TotalMemory", -1), 512);
    ck_assert_int_eq(ad_int(machine, "Memory", -1), 0);
    ck_assert_str_eq(ad_string(machine, "State"), "Claimed");
    ck_assert(ad_bool(machine, "HasAvx", false));
    ck_assert_ptr_null(ad_get(machine, "Start"));
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, strings_are_spelt_in_the_older_syntax, 0, G_N_ELEMENTS(spellings));
    tcase_add_loop_test(tests, what_cannot_be_spelt_is_refused, 0, G_N_ELEMENTS(unspellable));
    tcase_add_test(tests, a_listing_is_read_in_the_older_syntax);
    tcase_add_test(tests, an_earlier_runs_signal_is_not_the_end);
    tcase_add_loop_test(tests, holds_are_told_apart, 0, G_N_ELEMENTS(holds));
    tcase_add_test(tests, the_log_tells_how_each_job_ended);
    tcase_add_test(tests, a_slot_shows_its_whole_and_what_is_free);
}
