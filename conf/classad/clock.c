/* Absolute and relative times, and their text. */
#include "conf/classad/clock.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#define START_OF_YEAR_1 (-62135596800)
#define END_OF_YEAR_9999 253402300799

Value clock_absolute(gint64 seconds, gint64 zone)
{
    if (seconds < START_OF_YEAR_1 || seconds > END_OF_YEAR_9999 || zone <= -DAY || zone >= DAY)
        return ERROR_VALUE;
    return (Value){.type = VALUE_ABSTIME, .zone = (gint32)zone, .integer = seconds};
}

Value clock_relative(double seconds)
{
    return fabs(seconds) < 1e15 ? (Value){.type = VALUE_RELTIME, .real = seconds} : ERROR_VALUE;
}

struct tm clock_calendar(const Value *time)
{
    struct tm calendar;

    gmtime_r(&(time_t){time->integer + time->zone}, &calendar);
    return calendar;
}

static void print_absolute(const Value *time, GString *out)
{
    struct tm date = clock_calendar(time);
    int zone_minutes = abs(time->zone) / 60;

    g_string_append_printf(out, "%04d-%02d-%02dT%02d:%02d:%02d%c%02d:%02d", date.tm_year + 1900,
                           date.tm_mon + 1, date.tm_mday, date.tm_hour, date.tm_min, date.tm_sec,
                           time->zone <= 0 ? '-' : '+', zone_minutes / 60, zone_minutes % 60);
}

void clock_print_interval(gint64 span, int first_digits, GString *out)
{
    unsigned long long seconds = span < 0 ? 0 - (guint64)span : (guint64)span;

    if (span < 0)
        g_string_append_c(out, '-');
    if (seconds >= DAY)
        g_string_append_printf(out, "%llu+", seconds / DAY);
    if (seconds >= 3600)
        g_string_append_printf(out, "%0*llu:", seconds >= DAY ? 2 : first_digits,
                               seconds % DAY / 3600);
    if (seconds >= 60)
        g_string_append_printf(out, "%0*llu:", seconds >= 3600 ? 2 : first_digits,
                               seconds % 3600 / 60);
    g_string_append_printf(out, "%0*llu", seconds >= 60 ? 2 : first_digits, seconds % 60);
}

static void print_relative(double span, GString *out)
{
    long long milliseconds = llround(fabs(span) * 1000);

    if (span < 0)
        g_string_append_c(out, '-');
    clock_print_interval(milliseconds / 1000, 2, out);
    if (milliseconds % 1000)
        g_string_append_printf(out, ".%03lld", milliseconds % 1000);
}

void clock_print(const Value *time, GString *out)
{
    if (time->type == VALUE_ABSTIME)
        print_absolute(time, out);
    else
        print_relative(time->real, out);
}
