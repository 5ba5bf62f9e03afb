#include "conf/cron.h"

#include <time.h>

#include "conf/attributes.h"
#include "conf/refusal.h"

/* From one 29 February to the next, at worst. */
#define DAYS_AHEAD (8 * 366)

enum {
    MINUTE,
    HOUR,
    DAY,
    MONTH,
    WEEKDAY
};

static const struct {
    const char *attribute;
    guint64 least, most;
} fields[CRON_FIELDS] = {{ATTR_CronMinute, 0, 59},
                         {ATTR_CronHour, 0, 23},
                         {ATTR_CronDayOfMonth, 1, 31},
                         {ATTR_CronMonth, 1, 12},
                         {ATTR_CronDayOfWeek, 0, 7}};

const char *cron_attribute(guint field)
{
    return fields[field].attribute;
}

static bool read_number(char *text, guint64 least, guint64 most, guint64 *number)
{
    return g_ascii_string_to_unsigned(g_strstrip(text), 10, least, most, number, NULL);
}

/* A star, N or N-M, with an optional step after a slash. */
static bool add_range(guint field, char *text, guint64 *set)
{
    guint64 first = fields[field].least;
    guint64 last = fields[field].most;
    guint64 step = 1;
    char *to = g_strstrip(strsep(&text, "/"));

    if (text && !read_number(text, 1, last + 1, &step))
        return false;
    if (strcmp(to, "*") != 0) {
        char *from = strsep(&to, "-");
        if (!read_number(from, first, last, &first) || (to && !read_number(to, first, last, &last)))
            return false;
        last = to || text ? last : first;
    }
    for (; first <= last; first += step)
        *set |= (guint64)1 << first;
    return true;
}

/* A field that leaves everything open has every bit. */
static int read_field(const Ad *job, guint field, guint64 *set, GError **error)
{
    const Expr *expr = ad_get(job, fields[field].attribute);
    g_autofree char *text = !expr               ? g_strdup("*")
                            : expr_string(expr) ? g_strdup(expr_string(expr))
                                                : expr_text(expr);
    bool is_open = strcmp(text, "*") == 0 || strcmp(text, "undefined") == 0;

    *set = is_open ? G_MAXUINT64 : 0;
    for (char *rest = text; rest && !is_open;)
        if (!add_range(field, strsep(&rest, ","), set))
            return refuse(
                error, EINVAL, "%s takes *, or numbers and ranges from %d to %d, as in 1,3-5,*/2",
                fields[field].attribute, (int)fields[field].least, (int)fields[field].most);
    return 0;
}

static bool has(guint64 set, int number)
{
    return set >> number & 1;
}

/* As in crontab, either kind of day will do if both are given. Sunday is 0 or 7. */
static bool is_the_day(const guint64 *sets, const struct tm *date)
{
    bool by_month = has(sets[DAY], date->tm_mday);
    bool by_week =
        has(sets[WEEKDAY], date->tm_wday) || (date->tm_wday == 0 && has(sets[WEEKDAY], 7));
    bool has_both = sets[DAY] != G_MAXUINT64 && sets[WEEKDAY] != G_MAXUINT64;

    return has(sets[MONTH], date->tm_mon + 1) &&
           (has_both ? by_month || by_week : by_month && by_week);
}

int cron_next(const Ad *job, gint64 now, gint64 *next, GError **error)
{
    guint64 sets[CRON_FIELDS];
    struct tm date;

    for (guint field = 0; field < CRON_FIELDS; field++)
        if (read_field(job, field, &sets[field], error) < 0)
            return -EINVAL;
    /* No step can pass the time sought, even on a day of 23 hours. */
    for (*next = now - now % 60 + 60; *next < now + DAYS_AHEAD * 86400;) {
        localtime_r(&(time_t){*next}, &date);
        if (!is_the_day(sets, &date))
            *next += (MAX(23 - date.tm_hour, 1) * 60 - date.tm_min) * (gint64)60;
        else if (!has(sets[HOUR], date.tm_hour))
            *next += (60 - date.tm_min) * (gint64)60;
        else if (!has(sets[MINUTE], date.tm_min))
            *next += 60;
        else
            return 0;
    }
    return refuse(error, EINVAL, "no date has that CronDayOfMonth and CronMonth");
}
