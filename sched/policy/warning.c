#include "sched/policy/warning.h"

#include "conf/signals.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/index.h"
#include "sched/core/runtime.h"
#include "sched/run/run.h"

void warning_settle(Job *job, gint64 deadline_us)
{
    const char *name = ad_string(job->ad, ATTR_WarningSignal);
    gint64 run = job_int(job, ATTR_NumJobMatches);
    int signal;

    if (!name || job_int(job, NOTE_WARNED) == run || !signal_parse_with_target(name, &signal))
        return;

    gint64 limit_s = runtime_limit(job).seconds;
    gint64 ahead_s = CLAMP(job_int(job, ATTR_WarningSeconds), 0, G_MAXINT32);
    /* Sent at the very start, it would kill a program that has yet to set its handler. */
    gint64 due_us = deadline_us - (ahead_s < limit_s ? ahead_s : limit_s / 2) * G_USEC_PER_SEC;
    if (sched_now_us(job_sched(job)) < due_us) {
        job_wake_at(job, due_us);
        return;
    }
    job_set_int(job, NOTE_WARNED, run);
    events_add(job, "signalled", signal_name(signal).text);
    run_queue_signal(job, signal);
}
