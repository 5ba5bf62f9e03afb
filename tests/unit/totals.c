/* The totals behind `report`, over years, and the periods that select them. */
#include "sched/run/totals.h"

#include <time.h>

#include "tests/support/unit.h"

#define HOUR_S ((gint64)3600)
#define DAY_S (24 * HOUR_S)
#define NOON_S ((gint64)1773486000) /* 2026-03-14, in central Europe */

static void set_zone(void)
{
    g_setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", TRUE);
    tzset();
}

static void add(Totals *totals, uid_t user, const char *kind, gint64 seconds, gint64 ended_s)
{
    Total run = {0, user, kind, {{[FIGURE_RUNS] = 1, [FIGURE_SECONDS] = (double)seconds}}};

    totals_add_run(totals, &run, ended_s, ended_s);
}

static Figures sum_of(const Totals *totals, const char *text, gint64 now_s, const char *kind)
{
    g_autoptr(Totals) sums = totals_new();
    Figures sum = {0};
    Period period;

    ck_assert_int_eq(period_parse(text, now_s, &period, NULL), 0);
    totals_sum(totals, period, sums);

    g_autoptr(GPtrArray) list = totals_list(sums);
    for (guint i = 0; i < list->len; i++)
        if (!kind || strcmp(((Total *)list->pdata[i])->kind, kind) == 0)
            figures_add(&sum, &((Total *)list->pdata[i])->figures);
    return sum;
}

static guint save(Totals *totals, gint64 now_s)
{
    Store *store;

    ck_assert_int_eq(store_open(&(StoreSetup){0}, &store, NULL), 0);
    store_begin(store, SYNC_SOON);
    totals_save(totals, store, now_s);
    totals_saved(totals);
    store_commit(store, NULL);
    store_close(store);

    g_autoptr(GPtrArray) list = totals_list(totals);
    return list->len;
}

START_TEST(a_long_run_is_spread_over_its_days)
{
    g_autoptr(Totals) totals = totals_new();

    set_zone();
    add(totals, 1, "long", 40 * DAY_S, NOON_S - 1);
    ck_assert_double_eq_tol(sum_of(totals, "today", NOON_S, NULL).of[FIGURE_SECONDS], 43200, 0.01);
    ck_assert_double_eq(sum_of(totals, "today", NOON_S, NULL).of[FIGURE_RUNS], 1);
    ck_assert_double_eq(sum_of(totals, "..yesterday", NOON_S, NULL).of[FIGURE_RUNS], 0);
    ck_assert_double_eq_tol(sum_of(totals, "2026-02", NOON_S, NULL).of[FIGURE_SECONDS],
                            26.5 * 86400, 0.01);
}
END_TEST

START_TEST(years_of_hours_take_few_entries)
{
    g_autoptr(Totals) totals = totals_new();
    gint64 now_s = NOON_S;

    set_zone();
    for (guint i = 0; i < 3 * 365 * 4; i++, now_s += 6 * HOUR_S)
        add(totals, 1, "often", 60, now_s + 100);
    ck_assert_uint_le(save(totals, now_s), 16 + 131 + 36);
    ck_assert_double_eq(sum_of(totals, "2027", now_s, NULL).of[FIGURE_RUNS], 365 * 4);
    ck_assert_uint_eq(save(totals, now_s + 5000 * DAY_S), 1);
    ck_assert_double_eq(sum_of(totals, "all", now_s, NULL).of[FIGURE_RUNS], 3 * 365 * 4);
}
END_TEST

START_TEST(a_flood_of_kinds_costs_only_its_own_names)
{
    g_autoptr(Totals) totals = totals_new();

    add(totals, 1, "large", 60, NOON_S + 100);
    add(totals, 2, "neighbour", 1, NOON_S);
    for (guint i = 1; i <= 12000; i++) {
        g_autofree char *kind = g_strdup_printf("tmp%u", i);
        add(totals, 1, kind, 2, NOON_S + 100);
        if (i % 1000 == 0)
            ck_assert_uint_le(save(totals, NOON_S + 100), 4001);
    }
    ck_assert_double_eq(sum_of(totals, "all", NOON_S, NULL).of[FIGURE_RUNS], 12002);
    ck_assert_double_eq(sum_of(totals, "all", NOON_S, "large").of[FIGURE_RUNS], 1);
    ck_assert_double_eq(sum_of(totals, "all", NOON_S, "neighbour").of[FIGURE_RUNS], 1);
}
END_TEST

START_TEST(a_day_follows_the_clocks_change)
{
    Period period;

    set_zone();
    ck_assert_int_eq(period_parse("2026-03-29", NOON_S, &period, NULL), 0);
    ck_assert_int_eq(period.to_s - period.from_s, 23 * HOUR_S);
    ck_assert_int_eq(period_parse("14d..7d", NOON_S, &period, NULL), 0);
    ck_assert_int_eq(period.from_s, NOON_S - 14 * DAY_S);
    ck_assert_int_eq(period.to_s, NOON_S - 7 * DAY_S);
}
END_TEST

void unit_tests(TCase *tests)
{
    tcase_add_test(tests, a_long_run_is_spread_over_its_days);
    tcase_add_test(tests, years_of_hours_take_few_entries);
    tcase_add_test(tests, a_flood_of_kinds_costs_only_its_own_names);
    tcase_add_test(tests, a_day_follows_the_clocks_change);
}
