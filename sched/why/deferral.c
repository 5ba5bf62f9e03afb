#include "sched/why/deferral.h"

#include "conf/attributes.h"
#include "conf/cron.h"
#include "sched/core/edit.h"
#include "sched/policy/start.h"
#include "sched/why/say.h"

void deferral_say_cure(const Job *job, GString *out)
{
    say(out, "To have it start without regard to the time:");
    for (guint i = 0; i <= CRON_FIELDS; i++) {
        const char *name = i < CRON_FIELDS ? cron_attribute(i) : ATTR_DeferralTime;
        g_autofree char *line = g_strconcat(name, " = undefined", NULL);
        g_autofree char *command = job_echo(job, line, "ad");
        if (job_expr(job, name))
            say(out, "  %s", command);
    }
}

bool deferral_explain_wait(const Job *job, GString *out)
{
    if (!start_is_deferred(job))
        return false;

    g_autofree char *date = start_date_text(job_int(job, NOTE_DEFERRED_TO));
    say(out, "idle, not yet started: it waits until %s, by %s.", date,
        ad_string(job->ad, NOTE_DEFERRED_BY));
    deferral_say_cure(job, out);
    return true;
}
