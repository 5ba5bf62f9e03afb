#include "conf/cron.h"

#include <time.h>

#include "tests/support/unit.h"

#define NOW 1774740630 /* Sunday 29 March 2026, 00:30:30 CET; at 02:00 the clocks go forward */

static const char *const cases[][2] = {
    {"[CronMinute = \"*\"]", "2026-03-29 00:31"},
    {"[CronMinute = 30]", "2026-03-29 01:30"},
    {"[CronMinute = \"5, 10-50/20\"]", "2026-03-29 00:50"},
    {"[CronMinute = \"*/20\"; CronHour = \"2-3\"]", "2026-03-29 03:00"},
    {"[CronDayOfWeek = \"1\"]", "2026-03-30 00:00"},
    {"[CronDayOfWeek = \"7\"; CronHour = \"0\"; CronMinute = \"0\"]", "2026-04-05 00:00"},
    {"[CronDayOfWeek = \"5\"; CronDayOfMonth = \"1\"]", "2026-04-01 00:00"},
    {"[CronMonth = \"2\"; CronDayOfMonth = \"29\"]", "2028-02-29 00:00"},
    {"[CronMonth = \"2\"; CronDayOfMonth = \"30\"]", NULL},
    {"[CronMinute = \"60\"]", NULL},
    {"[CronMinute = \"5-1\"]", NULL},
    {"[CronMinute = \"*/0\"]", NULL},
    {"[CronMinute = \"1,\"]", NULL},
};

START_TEST(the_next_time_is_the_first_that_fits)
{
    g_autoptr(Ad) ad = NULL;
    gint64 next;
    char text[32];

    g_setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", TRUE);
    tzset();
    ck_assert_int_eq(ad_parse(cases[_i][0], &ad, NULL), 0);
    ck_assert_int_eq(cron_next(ad, NOW, &next, NULL), cases[_i][1] ? 0 : -EINVAL);
    if (cases[_i][1]) {
        strftime(text, sizeof text, "%F %R", localtime(&(time_t){next}));
        ck_assert_str_eq(text, cases[_i][1]);
    }
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_next_time_is_the_first_that_fits, 0, G_N_ELEMENTS(cases));
}
