#include "sched/core/signals.h"

#include <signal.h>

#include "conf/backport.h"
#include "sched/core/edit.h"

bool signal_parse(const char *text, int *signal)
{
    const char *name = g_ascii_strncasecmp(text, "SIG", 3) == 0 ? text + 3 : text;
    gint64 number;

    if (g_ascii_string_to_signed(text, 10, 1, NSIG - 1, &number, NULL)) {
        *signal = (int)number;
        return true;
    }
    for (*signal = 1; *signal < NSIG; ++*signal)
        if (signal_abbreviation(*signal) &&
            g_ascii_strcasecmp(name, signal_abbreviation(*signal)) == 0)
            return true;
    return false;
}

SignalName signal_name(int signal)
{
    SignalName name;

    if (signal_abbreviation(signal))
        g_snprintf(name.text, sizeof name.text, "SIG%s", signal_abbreviation(signal));
    else
        g_snprintf(name.text, sizeof name.text, "%d", signal);
    return name;
}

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
