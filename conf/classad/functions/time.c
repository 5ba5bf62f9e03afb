/* Functions of time. The present is the evaluation's `now`, never the system's clock. */
#include "conf/classad/clock.h"
#include "conf/classad/functions/function.h"

#include <math.h>
#include <time.h>

#define MAX_FORMATTED_BYTES 1024
#define STEPS_PER_DATE 40

static Value local_time(const Call *call, gint64 seconds)
{
    struct tm date;

    spend(call->evaluation, STEPS_PER_DATE);
    return localtime_r(&(time_t){seconds}, &date) ? clock_absolute(seconds, date.tm_gmtoff)
                                                  : ERROR_VALUE;
}

static Value epoch_time(const Call *call)
{
    return value_int(call->evaluation->now);
}

static Value present(const Call *call)
{
    return local_time(call, call->evaluation->now);
}

static Value zone_offset(const Call *call)
{
    return clock_relative(present(call).zone);
}

static Value time_of_day(const Call *call)
{
    return clock_relative((double)((call->evaluation->now + present(call).zone) % DAY));
}

/* Cuts a final Z, +hhmm or -hh:mm off `text`. */
static bool cut_zone(char *text, int *zone)
{
    gsize length = strlen(text);

    *zone = 0;
    if (length > 0 && g_ascii_toupper(text[length - 1]) == 'Z') {
        text[length - 1] = '\0';
        return true;
    }
    for (gsize size = 5; size <= 6 && size < length; size++) {
        char *sign = text + length - size;
        struct tm offset = {0};
        const char *end = strptime(sign, "%z", &offset);

        if (strchr("+-", *sign) && end && !*end) {
            *zone = (int)offset.tm_gmtoff;
            *sign = '\0';
            return true;
        }
    }
    return false;
}

/* Year, month, day, hours, minutes and seconds, in UTC. */
static gint64 seconds_of_date(const int *fields)
{
    struct tm date = {.tm_year = fields[0] - 1900,
                      .tm_mon = fields[1] - 1,
                      .tm_mday = fields[2],
                      .tm_hour = fields[3],
                      .tm_min = fields[4],
                      .tm_sec = fields[5]};

    return timegm(&date);
}

/* yyyy mm dd hh mm ss, with anything but digits between them, and any of the last left out. */
static Value parse_absolute(const Call *call, char *text)
{
    int fields[] = {0, 1, 1, 0, 0, 0}, zone;
    bool has_zone = cut_zone(g_strstrip(text), &zone);
    guint count = 0;

    for (; *(text += strcspn(text, "0123456789")); count++) {
        gsize width = count == 0 ? 4 : 2;

        if (count == G_N_ELEMENTS(fields) || strspn(text, "0123456789") < width)
            return ERROR_VALUE;
        for (fields[count] = 0; width > 0; width--)
            fields[count] = fields[count] * 10 + *text++ - '0';
    }
    if (count == 0)
        return ERROR_VALUE;
    gint64 seconds = seconds_of_date(fields);
    if (!has_zone) /* the second round corrects for a change of the clocks */
        zone = local_time(call, seconds - local_time(call, seconds).zone).zone;
    return clock_absolute(seconds - zone, zone);
}

static bool as_seconds(const Value *value, double *seconds)
{
    return value->type != VALUE_BOOL && convert_to_real(value, seconds);
}

static Value absolute_time(const Call *call)
{
    double seconds, zone = 0;

    if (call->count == 0)
        return present(call);
    if (call->args[0].type == VALUE_STRING)
        return call->count == 1 ? parse_absolute(call, call->args[0].string) : ERROR_VALUE;
    if (call->count == 2 && !as_seconds(&call->args[1], &zone))
        return ERROR_VALUE;
    if (call->args[0].type == VALUE_ABSTIME || call->args[0].type == VALUE_UNDEFINED)
        return call->args[0];
    if (!as_seconds(call->args, &seconds))
        return ERROR_VALUE;
    if (call->count == 1)
        return local_time(call, integer_of_real(seconds));
    return clock_absolute(integer_of_real(seconds), integer_of_real(zone));
}

/* [-]days+hh:mm:ss.fff or 1d 2h 3m 4.5s, with any part left out. NaN if it is neither. */
static double parse_relative(char *text)
{
    double sign = *g_strstrip(text) == '-' ? -1 : 1, total = 0, clock = 0;

    for (text += sign < 0; *text; text += strspn(text, " \t")) {
        if (!g_ascii_isdigit(*text) && *text != '.')
            return NAN;
        double number = g_ascii_strtod(text, &text);
        text += strspn(text, " \t");
        int unit = *text ? g_ascii_tolower(*text++) : 's';

        if (unit == ':')
            clock = (clock + number) * 60;
        else if (strchr("+dhms", unit))
            total += number * (unit == 's' ? 1 : unit == 'm' ? 60 : unit == 'h' ? 3600 : DAY);
        else
            return NAN;
    }
    return sign * (total + clock);
}

static Value relative_time(const Call *call)
{
    double seconds;

    if (call->args[0].type == VALUE_STRING)
        seconds = parse_relative(call->args[0].string);
    else if (!as_seconds(call->args, &seconds))
        return ERROR_VALUE;
    /* HTCondor reads relTime("1h") as a plain number, and policies compare seconds with it. */
    if (expr_string(operand(call->expr, 0)) && !isnan(seconds))
        return value_real(seconds);
    return clock_relative(seconds);
}

typedef enum {
    YEAR,
    MONTH,
    DAY_OF_MONTH,
    HOURS,
    MINUTES,
    SECONDS,
    DAYS,
    DAY_OF_YEAR,
    DAY_OF_WEEK
} Field;

static Value field_of(const Value *time, Field field)
{
    if (time->type == VALUE_ABSTIME && field != DAYS) {
        struct tm date = clock_calendar(time);
        int fields[] = {date.tm_year + 1900,
                        date.tm_mon + 1,
                        date.tm_mday,
                        date.tm_hour,
                        date.tm_min,
                        date.tm_sec,
                        0,
                        date.tm_yday,
                        date.tm_wday};
        return value_int(fields[field]);
    }
    if (time->type != VALUE_RELTIME || field < HOURS || field > DAYS)
        return ERROR_VALUE;
    gint64 span = (gint64)time->real;
    gint64 fields[] = {span % DAY / 3600, span % 3600 / 60, span % 60, span / DAY};
    return value_int(fields[field - HOURS]);
}

static Value get_field(const Call *call)
{
    return field_of(call->args, (Field)call->variant);
}

/* The first argument, with a number read as seconds since 1970. */
static Value time_argument(const Call *call)
{
    const Value *value = call->args;
    double seconds;

    if (call->count == 0)
        return present(call);
    if (value->type == VALUE_ABSTIME || value->type == VALUE_RELTIME)
        return *value;
    if (value->type == VALUE_BOOL || !value_as_real(value, &seconds))
        return ERROR_VALUE;
    return local_time(call, integer_of_real(seconds));
}

static const char *const field_names[] = {"Year",    "Month",   "Day", "Hours",
                                          "Minutes", "Seconds", "Days"};

/* Only the largest part of a negative span has the sign. */
static void split_span(double span, Ad *ad)
{
    static const Field parts[] = {DAYS, HOURS, MINUTES};
    Value length = clock_relative(fabs(span));
    int sign = span < 0 ? -1 : 1;

    for (guint i = 0; i < G_N_ELEMENTS(parts); i++) {
        gint64 part = field_of(&length, parts[i]).integer;
        ad_set_int(ad, field_names[parts[i]], sign * part);
        sign = part ? 1 : sign;
    }
    ad_set_real(ad, "Seconds", sign * fmod(length.real, 60));
}

static Value split_time(const Call *call)
{
    Value time = time_argument(call);

    if (time.type == VALUE_ERROR)
        return time;
    g_autoptr(Ad) ad = ad_new(NULL);
    for (Field field = YEAR; time.type == VALUE_ABSTIME && field <= SECONDS; field++)
        ad_set_int(ad, field_names[field], field_of(&time, field).integer);
    ad_set_string(ad, "Type", time.type == VALUE_ABSTIME ? "AbsoluteTime" : "RelativeTime");
    if (time.type == VALUE_ABSTIME)
        ad_set_int(ad, "Offset", time.zone);
    else
        split_span(time.real, ad);
    spend(call->evaluation, STEPS_PER_ATTRIBUTE * (gsize)ad_own_count(ad));
    return value_take_ad(ad_new_nested(ad, call->scope));
}

/* From an ad such as splitTime() gives. A field that is no integer counts as the least there is. */
static Value join_time(const Call *call, const Ad *ad)
{
    int fields[] = {1900, 1, 1, 0, 0, 0, 0};

    for (guint i = 0; i < G_N_ELEMENTS(fields); i++) {
        const Expr *expr = ad_get(ad, i <= SECONDS ? field_names[i] : "Offset");
        g_auto(Value) value = expr ? evaluate(call->evaluation, expr, ad) : UNDEFINED_VALUE;
        if (value.type == VALUE_INT)
            fields[i] = (int)CLAMP(value.integer, -G_MAXINT / 2, G_MAXINT / 2);
    }
    return clock_absolute(seconds_of_date(fields) - fields[SECONDS + 1], fields[SECONDS + 1]);
}

static Value format_time(const Call *call)
{
    const char *format = optional_string(call, 1, call->count < 2 ? "%c" : NULL);
    bool is_split = call->count > 0 && call->args[0].type == VALUE_AD;
    Value time = is_split ? join_time(call, call->args[0].ad) : time_argument(call);
    char text[MAX_FORMATTED_BYTES];
    struct tm date;

    if (time.type != VALUE_ABSTIME || !format)
        return ERROR_VALUE;
    if (!localtime_r(&(time_t){time.integer}, &date) || date.tm_gmtoff != time.zone)
        date = clock_calendar(&time);
    date.tm_gmtoff = time.zone;
    gsize length = strftime(text, sizeof text, format, &date);
    spend(call->evaluation, length ? length : sizeof text);
    return value_take_string(g_strndup(text, length));
}

static Value interval(const Call *call)
{
    double seconds;

    if (!convert_to_real(call->args, &seconds) || !isfinite(seconds))
        return ERROR_VALUE;
    GString *text = g_string_new(NULL);
    clock_print_interval(integer_of_real(seconds), 1, text);
    spend(call->evaluation, STEPS_PER_PRINTED_BYTE * text->len);
    return value_take_string(g_string_free(text, FALSE));
}

const Function time_functions[] = {
    {"time", epoch_time, 0, 0, VOLATILE, 0},
    {"currentTime", present, 0, 0, VOLATILE, 0},
    {"timeZoneOffset", zone_offset, 0, 0, VOLATILE, 0},
    {"dayTime", time_of_day, 0, 0, VOLATILE, 0},
    {"absTime", absolute_time, 0, 2, DEFAULTS_TO_NOW, 0},
    {"relTime", relative_time, 1, 1, STRICT, 0},
    {"getYear", get_field, 1, 1, 0, YEAR},
    {"getMonth", get_field, 1, 1, 0, MONTH},
    {"getDayOfYear", get_field, 1, 1, 0, DAY_OF_YEAR},
    {"getDayOfMonth", get_field, 1, 1, 0, DAY_OF_MONTH},
    {"getDayOfWeek", get_field, 1, 1, 0, DAY_OF_WEEK},
    {"getDays", get_field, 1, 1, 0, DAYS},
    {"getHours", get_field, 1, 1, 0, HOURS},
    {"getMinutes", get_field, 1, 1, 0, MINUTES},
    {"getSeconds", get_field, 1, 1, 0, SECONDS},
    {"splitTime", split_time, 1, 1, STRICT, 0},
    {"formatTime", format_time, 0, 2, DEFAULTS_TO_NOW, 0},
    {"interval", interval, 1, 1, 0, 0},
    {0},
};
