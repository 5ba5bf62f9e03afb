/* A point in time as people write it: 22:00, 10pm, +2h, now+1hour, tomorrow 8:00, friday, midnight,
 * 2027-01-20, 2027-01-20T12:34:00, or seconds since 1970. */
#pragma once

#include <glib.h>

/* Both times are in seconds since 1970. Text without a zone is in local time, and a time of day or
 * a weekday means the next such. */
int datetime_parse(const char *text, gint64 now, gint64 *when, GError **error);
/* In local time, and in a form that datetime_parse() takes. */
char *datetime_text(gint64 when);
