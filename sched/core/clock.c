#include "sched/core/clock.h"

#include "sched/core/model.h"

#define RECORD_LIFETIME_US (60 * G_USEC_PER_SEC)

SteadyClock clock_new(Clock source)
{
    return (SteadyClock){source,
                         .offset_us = source.date_us(source.data) - source.uptime_us(source.data)};
}

gint64 sched_now_us(const Sched *sched)
{
    return sched->clock.source.uptime_us(sched->clock.source.data) + sched->clock.offset_us;
}

gint64 sched_date_us(const Sched *sched)
{
    return sched->clock.source.date_us(sched->clock.source.data);
}

/* Over the wall clock. That is read first, so that a timer for a date is never early. */
static gint64 lead_us(const Sched *sched)
{
    gint64 date_us = sched_date_us(sched);

    return sched_now_us(sched) - date_us;
}

gint64 clock_time_of(const Sched *sched, gint64 date_us)
{
    return date_us + lead_us(sched);
}

void clock_wake_at(Sched *sched, gint64 time_us)
{
    const SteadyClock *clock = &sched->clock;

    if (time_us != SCHED_NEVER)
        time_us = time_us > 0 ? time_us - clock->offset_us : 0;
    clock->source.wake_at(clock->source.data, time_us);
}

bool clock_restore(Sched *sched, const char *record)
{
    SteadyClock *clock = &sched->clock;
    g_auto(GStrv) words = g_strsplit(record, " ", -1);
    gint64 numbers[3];

    for (guint i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (g_strv_length(words) < 4 ||
            !g_ascii_string_to_signed(words[i + 1], 10, G_MININT64 / 4, G_MAXINT64 / 4, &numbers[i],
                                      NULL))
            return false;

    gint64 offset_us = numbers[0], time_us = numbers[1], old_lead_us = numbers[2];
    if (strcmp(words[0], clock->source.boot) == 0) {
        clock->offset_us = offset_us;
        clock->saved_us = time_us;
        clock->saved_lead_us = old_lead_us;
    } else {
        /* A machine may boot with its clock far behind. */
        gint64 now_us = sched_now_us(sched);
        clock->offset_us += MAX(now_us + old_lead_us, time_us) - now_us;
    }
    return true;
}

char *clock_record(const Sched *sched)
{
    const SteadyClock *clock = &sched->clock;
    gint64 now_us = sched_now_us(sched);
    gint64 lead = lead_us(sched);

    if (clock->saved_us && now_us - clock->saved_us < RECORD_LIFETIME_US &&
        ABS(lead - clock->saved_lead_us) < G_USEC_PER_SEC)
        return NULL;
    return g_strdup_printf("%s %" G_GINT64_FORMAT " %" G_GINT64_FORMAT " %" G_GINT64_FORMAT,
                           clock->source.boot, clock->offset_us, now_us, lead);
}

void clock_saved(Sched *sched)
{
    sched->clock.saved_us = sched_now_us(sched);
    sched->clock.saved_lead_us = lead_us(sched);
}
