#include "sched/core/signals.h"

#include <signal.h>

#include "sched/core/edit.h"

static int signal_in(const Job *job, const char *attribute, int fallback)
{
    const char *name = ad_string(job->ad, attribute);
    gint64 number = job_int(job, attribute);
    int signal;

    if (name && signal_parse(name, &signal))
        return signal;
    return number > 0 && number < NSIG ? (int)number : fallback;
}

int job_stop_signal(const Job *job, JobState next)
{
    int usual = signal_in(job, ATTR_KillSig, SIGTERM);

    if (next == JOB_HELD)
        return signal_in(job, ATTR_HoldKillSig, usual);
    return next == JOB_REMOVED ? signal_in(job, ATTR_RemoveKillSig, usual) : usual;
}
