#include "conf/datetime.h"
#include "tests/support/unit.h"

static const char *const times[][2] = {
    {"22:00", "2027-01-20 22:00:00"},
    {"9:30", "2027-01-21 09:30:00"},
    {"12AM", "2027-01-21 00:00:00"},
    {"10 pm", "2027-01-20 22:00:00"},
    {"+1h30m", "2027-01-20 13:30:00"},
    {"now+1hour", "2027-01-20 13:00:00"},
    {"now+60", "2027-01-20 12:01:00"},
    {"midnight", "2027-01-21 00:00:00"},
    {"tomorrow", "2027-01-21 00:00:00"},
    {"tomorrow 8:00", "2027-01-21 08:00:00"},
    {"friday noon", "2027-01-22 12:00:00"},
    {"2027-02-01", "2027-02-01 00:00:00"},
    {"2027-01-20T12:34", "2027-01-20 12:34:00"},
    {"2027-01-20 12:34:56", "2027-01-20 12:34:56"},
    {"", NULL},
    {"2200", NULL},
    {"24:00", NULL},
    {"13pm", NULL},
    {"+1h30", NULL},
    {"2027-02-30", NULL},
};

START_TEST(times_are_read_as_people_write_them)
{
    g_autoptr(GDateTime) now = g_date_time_new_local(2027, 1, 20, 12, 0, 0);

    for (guint i = 0; i < G_N_ELEMENTS(times); i++) {
        gint64 when;
        int result = datetime_parse(times[i][0], g_date_time_to_unix(now), &when, NULL);
        g_autofree char *text = result == 0 ? datetime_text(when) : NULL;
        ck_assert_msg(g_strcmp0(text, times[i][1]) == 0, "%s gave %s", times[i][0], text ?: "none");
    }
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, times_are_read_as_people_write_them);
}
