#include "conf/period.h"

#include <stdbool.h>
#include <time.h>

#include "conf/refusal.h"

#define HOUR_S 3600
#define AMOUNT_MAX 1000000

/* The month and the day may be past their ends. */
static gint64 midnight(int year, int month, int day)
{
    return mktime(
        &(struct tm){.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day, .tm_isdst = -1});
}

/* A day of 0 means the whole month, and a month of 0 the whole year. */
static Period of_date(int year, int month, int day)
{
    return (Period){midnight(year, MAX(month, 1), MAX(day, 1)),
                    day ? midnight(year, month, day + 1) : midnight(year, (month ?: 12) + 1, 1)};
}

Period period_around(gint64 time_s, PeriodUnit unit)
{
    struct tm date = {0};

    localtime_r(&(time_t){time_s}, &date);
    if (unit != PERIOD_HOUR)
        return of_date(date.tm_year + 1900, date.tm_mon + 1, unit == PERIOD_DAY ? date.tm_mday : 0);

    gint64 from_s = time_s - (date.tm_min * 60 + date.tm_sec);
    return (Period){from_s, from_s + HOUR_S};
}

static bool parse_date(const char *text, Period *period)
{
    if (!g_regex_match_simple("^[2-9][0-9]{3}(-(0?[1-9]|1[0-2])(-(0?[1-9]|[1-3][0-9]))?)?\\z", text,
                              G_REGEX_RAW, 0))
        return false;

    char *rest;
    int year = (int)g_ascii_strtoll(text, &rest, 10);
    int month = *rest ? (int)g_ascii_strtoll(rest + 1, &rest, 10) : 0;
    int day = *rest ? (int)g_ascii_strtoll(rest + 1, &rest, 10) : 0;

    *period = of_date(year, month, day);
    return !day || g_date_valid_dmy((GDateDay)day, (GDateMonth)month, (GDateYear)year);
}

/* As the last of a range, a length of time means the moment so long ago. */
static bool parse_length(const char *text, gint64 now_s, bool is_last, Period *period)
{
    static const char units[] = "mhdw";
    static const gint64 seconds[] = {60, HOUR_S, 24 * (gint64)HOUR_S, 168 * (gint64)HOUR_S};
    char *unit;
    guint64 amount = g_ascii_strtoull(text, &unit, 10);

    if (!g_ascii_isdigit(*text) || amount == 0 || amount > AMOUNT_MAX || strlen(unit) != 1 ||
        !strchr(units, *unit))
        return false;

    gint64 ago_s = MAX(now_s - (gint64)amount * seconds[strchr(units, *unit) - units], 0);
    *period = is_last ? (Period){0, ago_s} : (Period){ago_s, G_MAXINT64};
    return true;
}

static bool parse_one(const char *text, gint64 now_s, bool is_last, Period *period)
{
    if (!*text || strcmp(text, "all") == 0)
        *period = PERIOD_ALL;
    else if (strcmp(text, "today") == 0)
        *period = period_around(now_s, PERIOD_DAY);
    else if (strcmp(text, "yesterday") == 0)
        *period = period_around(period_around(now_s, PERIOD_DAY).from_s - 1, PERIOD_DAY);
    else
        return parse_length(text, now_s, is_last, period) || parse_date(text, period);
    return true;
}

int period_parse(const char *text, gint64 now_s, Period *period, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(text, "..", 2);
    Period last;

    if (!*text || strcmp(text, "..") == 0 || !parse_one(ends[0], now_s, false, period) ||
        (ends[1] && !parse_one(ends[1], now_s, true, &last)))
        return refuse_with_cure(error, EINVAL,
                                "write today, yesterday, 12h, 7d, 2w, 2026-03, 2026-03-14, "
                                "2026-03-01..2026-03-14 or all",
                                "\"%.80s\" is not a period", text);
    if (ends[1])
        period->to_s = last.to_s;
    if (period->to_s <= period->from_s)
        return refuse(error, EINVAL, "the period \"%.80s\" ends before it begins", text);
    return 0;
}
