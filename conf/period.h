/* Periods of time as people write them, in the local time zone. */
#pragma once

#include <glib.h>

/* In seconds since 1970. `to_s` is the first second that is not in it. */
typedef struct {
    gint64 from_s;
    gint64 to_s;
} Period;

#define PERIOD_ALL ((Period){0, G_MAXINT64})

typedef enum {
    PERIOD_HOUR,
    PERIOD_DAY,
    PERIOD_MONTH,
} PeriodUnit;

/* The hour, day or month that has that time in it. */
Period period_around(gint64 time_s, PeriodUnit unit);

/* all, today, yesterday, 90m, 12h, 7d, 2w, 2026, 2026-03 or 2026-03-14; or FIRST..LAST, where
 * either may be left out. */
int period_parse(const char *text, gint64 now_s, Period *period, GError **error);
