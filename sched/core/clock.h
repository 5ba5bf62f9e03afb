/* The scheduler's steady time, sched_now_us(), in which every duration and timer is counted, stored
 * ones too. It is the time since boot plus an offset, which the store keeps. It begins equal to the
 * date, and so stays until somebody steps the wall clock. Only across a reboot, where there is
 * nothing else to go by, does it follow the wall clock. */
#pragma once

#include "sched/sched.h"

#define RECORD_CLOCK "clock" /* is loaded before RECORD_SHARE, which needs the time */

typedef struct {
    Clock source;
    gint64 offset_us;
    gint64 saved_us; /* the steady time of the last record, or 0 */
    gint64 saved_lead_us;
} SteadyClock;

SteadyClock clock_new(Clock source);
bool clock_restore(Sched *sched, const char *record);
/* A new record for the commit under way, or NULL if the last will do. */
char *clock_record(const Sched *sched);
/* That commit has succeeded. */
void clock_saved(Sched *sched);

/* Asks for one call of sched_tick(), in place of any asked for before. */
void clock_wake_at(Sched *sched, gint64 time_us);
/* The steady time of a date, by the wall clock as it is set now. */
gint64 clock_time_of(const Sched *sched, gint64 date_us);
