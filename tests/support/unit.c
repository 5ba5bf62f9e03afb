#include "tests/support/unit.h"

#include <errno.h>
#include <glib.h>

int main(void)
{
    Suite *suite = suite_create(program_invocation_short_name);
    TCase *tests = tcase_create("unit");

    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    tcase_set_timeout(tests, 120);
    unit_tests(tests);
    suite_add_tcase(suite, tests);

    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed != 0;
}
