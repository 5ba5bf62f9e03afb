/* The text that a pool's machine runs, run here. */
#include "exec/pool/shell.h"
#include "tests/support/unit.h"

static bool is_none(const EngineJob *job G_GNUC_UNUSED, const char *variable G_GNUC_UNUSED)
{
    return false;
}

/* The line, whether it is for a container, and what it prints. */
static const struct {
    const char *line;
    bool is_contained;
    const char *output;
} cases[] = {
    {"echo {1..3} \"it's\" |& cat", false, "1 2 3 it's\n"},
    {"echo {1..3} \"it's\" |& cat", true, "1 2 3 it's\n"},
    {"module load", false, "module load\n"},
    {"printenv PWD", false, "/\n"},
};

START_TEST(a_command_line_runs_in_bash)
{
    g_autoptr(Ad) ad = ad_new(NULL);
    g_autoptr(GString) script = g_string_new(NULL);
    g_autofree char *output = NULL;
    EngineJob job = {.ad = ad,
                     .argv = (const char *[]){"/bin/sh", "-c", cases[_i].line, NULL},
                     .environment = (const char *[]){
                         "PWD=/elsewhere", "BASH_FUNC_module%%=() { echo module $1; }", NULL}};

    ad_set_bool(ad, "UsesBash", true);
    shell_append_command(script, &job, cases[_i].is_contained);
    shell_append_environment(script, &job, is_none);
    g_string_append(script, "take_environment; execute \"$program\" \"$@\"");
    ck_assert(g_spawn_sync("/", (char *[]){"/bin/sh", "-c", script->str, NULL}, NULL, 0, NULL, NULL,
                           &output, NULL, NULL, NULL));
    ck_assert_str_eq(output, cases[_i].output);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_command_line_runs_in_bash, 0, G_N_ELEMENTS(cases));
}
