/* The table of attributes: its rows make sense, and agree with the manual and the store. */
#include "conf/attributes.h"
#include "conf/jobad.h"
#include "conf/submit/commands.h"
#include "tests/support/unit.h"

START_TEST(every_file_is_in_the_manual)
{
    g_autoptr(GString) missing = g_string_new(NULL);
    g_autofree char *text = NULL;

    ck_assert(g_file_get_contents("docs/jobs.md", &text, NULL, NULL));
    for (const Attribute *row = attribute_table; row->name; row++) {
        g_autofree char *quoted = g_strdup_printf("`%s`", row->name);
        if (row->kind >= KIND_MEASURED && !strstr(text, quoted))
            g_string_append_printf(missing, " %s", row->name);
    }
    ck_assert_msg(missing->len == 0, "not in docs/jobs.md:%s", missing->str);
}
END_TEST

/* A star marks those that cannot change while a job runs. */
START_TEST(the_manual_stars_what_is_fixed)
{
    g_autoptr(GRegex) starred = g_regex_new("`(\\w+)`\\*", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    g_autofree char *text = NULL;

    ck_assert(g_file_get_contents("docs/jobs.md", &text, NULL, NULL));
    for (const Attribute *const *row = attributes_with(IS_FIXED); *row; row++) {
        g_autofree char *marked = g_strdup_printf("`%s`*", (*row)->name);
        ck_assert_msg(strstr(text, marked), "%s has no star", (*row)->name);
    }
    for (g_regex_match(starred, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1);
        ck_assert_msg(attribute_flags(name) & IS_FIXED || strcmp(name, "RequestNAME") == 0,
                      "%s is not fixed", name);
    }
}
END_TEST

START_TEST(rows_are_whole)
{
    g_autoptr(Ad) defaults = jobad_new_defaults();

    for (const Attribute *row = attribute_table; row->name; row++) {
        g_autofree char *upper = g_ascii_strup(row->name, -1);
        const char *command = row->command.name;

        ck_assert_msg(attribute_find(upper) == row, "%s has two rows", row->name);
        ck_assert_msg(!row->initial || expr_is_literal(ad_get_own(defaults, row->name)), "%s",
                      row->name);
        ck_assert_msg(!row->implied || !expr_is_literal(ad_get(defaults, row->name)), "%s",
                      row->name);
        ck_assert_msg(!command || submit_command_named(command)->attribute == row->name, "%s",
                      row->name);
        ck_assert_msg(command || !(row->flags & HTCONDOR_TAKES), "%s", row->name);
        ck_assert_msg(row->kind >= KIND_MEASURED || row->flags & IS_BARE ||
                          !(row->effect || row->flags & (IS_LISTED | IS_FIXED | IS_ADMINISTERED)),
                      "%s is custom, so its writes are not checked", row->name);
    }
}
END_TEST

static char *names_with(AttributeFlag flag)
{
    GString *names = g_string_new(NULL);

    for (const Attribute *const *row = attributes_with(flag); *row; row++)
        g_string_append_printf(names, "%s ", (*row)->name);
    return g_string_free(names, FALSE);
}

/* A job that waits in a pool is taken back if a digest of these differs from the stored one. */
START_TEST(stored_digests_keep_their_order)
{
    g_autofree char *process = names_with(IS_PROCESS);
    g_autofree char *request = names_with(HTCONDOR_TAKES);

    ck_assert_str_eq(process, "Cmd Arguments Iwd In Out Err JobUniverse ContainerImage DockerImage "
                              "SingularityImage ShouldTransferFiles WhenToTransferOutput "
                              "TransferExecutable TransferInput TransferOutput "
                              "TransferOutputRemaps OutputDestination PreserveRelativePaths ");
    ck_assert_str_eq(request,
                     "x509userproxy ScitokensFile OAuthServicesNeeded "
                     "Requirements Rank JobPrio KillSig HoldKillSig RemoveKillSig KillSigTimeout "
                     "StreamOut StreamErr ContainerImage DockerImage AcctGroup AcctGroupUser "
                     "JobBatchName ConcurrencyLimits RequireGPUs GPUsMinCapability "
                     "GPUsMaxCapability GPUsMinMemory DeferralTime JobLeaseDuration "
                     "JobMaxVacateTime MaxJobRetirementTime WantGracefulRemoval "
                     "SuccessCheckpointExitCode TransferCheckpoint TransferOutputRemaps "
                     "OutputDestination PreserveRelativePaths ");
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, every_file_is_in_the_manual);
    tcase_add_test(tests, the_manual_stars_what_is_fixed);
    tcase_add_test(tests, rows_are_whole);
    tcase_add_test(tests, stored_digests_keep_their_order);
}
