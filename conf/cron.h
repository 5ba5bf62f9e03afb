/* A job's CronMinute, CronHour, CronDayOfMonth, CronMonth and CronDayOfWeek. */
#pragma once

#include "conf/classad/classad.h"

#define CRON_FIELDS 5

const char *cron_attribute(guint field);
/* The first minute after `now` that fits, in local time and as seconds since 1970. EINVAL if a
 * field is malformed, or no date fits. */
int cron_next(const Ad *job, gint64 now, gint64 *next, GError **error);
