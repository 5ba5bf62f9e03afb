#include "conf/datetime.h"

#include <stdbool.h>

#include "conf/refusal.h"

#define CURE "write one such as 22:00, +2h, tomorrow 8:00, friday or 2027-01-20T12:30"
#define TIME_MAX_S 253402214400 /* in the year 9999 */
#define DAY_S 86400

#define CALENDAR                                                                                   \
    "\\A(?:(?<year>\\d{4})-(?<month>\\d\\d?)-(?<day>\\d\\d?)|(?<near>today|tomorrow)|"             \
    "(?<weekday>(?:mon|tue(?:s)?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?))?"            \
    "(?:(?:\\A|t| +(?:at +)?)(?:(?<named>midnight|noon|elevenses|fika|teatime)|"                   \
    "(?<hour>\\d\\d?)(?=:| *[ap]m)(?::(?<minute>\\d\\d)(?::(?<second>\\d\\d))?)? "                 \
    "*(?<half>[ap]m)?))?\\z"

/* The length of the unit that `word` spells or begins to spell, in seconds; or 0. */
static gint64 unit_seconds(const char *word)
{
    static const char *const names[] = {"seconds", "secs", "minutes", "mins",
                                        "hours",   "hrs",  "days",    "weeks"};
    static const gint64 seconds[] = {1, 1, 60, 60, 3600, 3600, DAY_S, 7LL * DAY_S};

    for (guint i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_str_has_prefix(names[i], word))
            return seconds[i];
    return 0;
}

/* Such as 90, 2h, 1.5 hours or 1h30m. Below 0 if it is none. */
static double span_seconds(const char *at)
{
    double total = 0;

    for (guint parts = 0; *(at += strspn(at, " ")) || parts == 0; parts++) {
        g_autofree char *digits = g_strndup(at, strspn(at, G_CSET_DIGITS "."));
        char *end;
        double number = g_ascii_strtod(digits, &end);

        at += strlen(digits);
        at += strspn(at, " ");
        g_autofree char *unit = g_strndup(at, strspn(at, G_CSET_a_2_z));
        at += strlen(unit);
        /* 1h30 could mean seconds or minutes. */
        if (!*digits || *end || !unit_seconds(unit) || (!*unit && (parts > 0 || *at)))
            return -1;
        total += number * (double)unit_seconds(unit);
    }
    return total;
}

/* The first letters of a named part, which are empty if it is missing. */
typedef struct {
    char text[12];
} Part;

static Part part_of(const GMatchInfo *match, const char *name)
{
    g_autofree char *text = g_match_info_fetch_named(match, name);
    Part part;

    g_strlcpy(part.text, text ?: "", sizeof part.text);
    return part;
}

static int number_of(const GMatchInfo *match, const char *name)
{
    return (int)g_ascii_strtoll(part_of(match, name).text, NULL, 10);
}

/* 24 or more if there is no such hour. */
static int hour_of(const GMatchInfo *match)
{
    static const int named[128] = {['n'] = 12, ['e'] = 11, ['f'] = 15, ['t'] = 16};
    int hour = number_of(match, "hour");
    char half = part_of(match, "half").text[0];

    if (!half)
        return hour + named[(guchar)part_of(match, "named").text[0]];
    return hour < 1 || hour > 12 ? 24 : hour % 12 + (half == 'p' ? 12 : 0);
}

static gint64 on_day(const GMatchInfo *match, int year, int month, int day)
{
    g_autoptr(GDateTime) date = g_date_time_new_local(
        year, month, day, hour_of(match), number_of(match, "minute"), number_of(match, "second"));

    return date ? g_date_time_to_unix(date) : -1;
}

static gint64 by_calendar(const char *text, gint64 now)
{
    static const char *const weekdays[] = {"mon", "tue", "wed", "thu", "fri", "sat", "sun"};
    g_autoptr(GRegex) regex = g_regex_new(CALENDAR, G_REGEX_RAW, 0, NULL);
    g_autoptr(GDateTime) today = g_date_time_new_from_unix_local(now);
    g_autoptr(GMatchInfo) match = NULL;

    if (!*text || !g_regex_match(regex, text, 0, &match))
        return -1;
    if (*part_of(match, "year").text)
        return on_day(match, number_of(match, "year"), number_of(match, "month"),
                      number_of(match, "day"));

    Part near = part_of(match, "near"), weekday = part_of(match, "weekday");
    for (int days = strcmp(near.text, "tomorrow") == 0; days <= 7; days++) {
        g_autoptr(GDateTime) day = g_date_time_add_days(today, days);
        gint64 when = on_day(match, g_date_time_get_year(day), g_date_time_get_month(day),
                             g_date_time_get_day_of_month(day));
        bool is_the_day =
            !*weekday.text ||
            g_str_has_prefix(weekday.text, weekdays[g_date_time_get_day_of_week(day) - 1]);
        if (*near.text || (is_the_day && when >= now))
            return when;
    }
    return -1;
}

static gint64 time_of(const char *text, gint64 now)
{
    const char *offset = g_str_has_prefix(text, "now") ? text + 3 + strspn(text + 3, " ") : text;
    guint64 number;

    if (strcmp(text, "now") == 0)
        return now;
    if (*offset == '+' || g_str_has_prefix(text, "in ")) {
        double span = span_seconds(offset + (*offset == '+' ? 1 : 3));
        return span < 0 || span > TIME_MAX_S ? -1 : now + (gint64)span;
    }
    /* A smaller number is more likely 2200 or 20270120 than a moment of the 1970s. */
    if (g_ascii_string_to_unsigned(text + (*text == '@'), 10, *text == '@' ? 0 : 1000000000,
                                   TIME_MAX_S, &number, NULL))
        return (gint64)number;

    g_autofree char *upper = g_ascii_strup(text, -1);
    g_autoptr(GDateTime) zoned = g_date_time_new_from_iso8601(upper, NULL);
    return zoned ? g_date_time_to_unix(zoned) : by_calendar(text, now);
}

int datetime_parse(const char *text, gint64 now, gint64 *when, GError **error)
{
    g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));

    *when = time_of(lower, now);
    if (*when < 0 || *when > TIME_MAX_S)
        return refuse_with_cure(error, EINVAL, CURE, "\"%.100s\" is no time", text);
    return 0;
}

char *datetime_text(gint64 when)
{
    g_autoptr(GDateTime) date = g_date_time_new_from_unix_local(CLAMP(when, 0, TIME_MAX_S));

    return g_date_time_format(date, "%F %T");
}
