/* Getting a cgroup as `jobfs mount` does. The virtual machine sets EXPECTED_METHOD. */
#include "conf/backport.h"
#include "tests/support/execrig.h"

static void run_again_under(char **wrapper)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autoptr(GPtrArray) builder = strv_new();
    g_autofree char *output = NULL;
    int status;

    strv_add_all(builder, (const char **)wrapper);
    strv_add_many(builder, "env", "WRAPPED=1", program);
    g_auto(GStrv) words = strv_end(builder);
    ck_assert(g_spawn_sync(NULL, words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, &output, NULL,
                           &status, NULL));
    ck_assert_msg(status == 0, "%s", output);
}

START_TEST(the_best_method_is_reached_and_enforces)
{
    const char *expected = g_getenv("EXPECTED_METHOD");
    g_auto(GStrv) wrapper = executor_wrapper(&(Config){.enforce = ENFORCE_AUTO});

    if (wrapper) {
        ck_assert_msg(!g_getenv("WRAPPED"), "the wrapper did not give a cgroup of our own");
        run_again_under(wrapper);
        return;
    }
    rig_open(ENFORCE_AUTO);
    const ExecFacts *facts = EXEC(facts);
    ck_assert_msg(!expected || strcmp(facts->method, expected) == 0, "%s, because %s",
                  facts->method, facts->reason);
    ck_assert_int_eq(rig_outcome(rig_shell("hog 128 999", 32, AT_LIMIT_KILL))->cause, END_MEMORY);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, the_best_method_is_reached_and_enforces);
}
