#include "sched/why/figures.h"

#include "conf/size.h"
#include "sched/core/edit.h"
#include "sched/policy/advice.h"
#include "sched/run/run.h"
#include "sched/why/say.h"

void figures_say_peak(const Job *job, GString *out)
{
    gint64 suggested = job_int(job, ATTR_SuggestedMemory);
    gint64 used = job_int(job, ATTR_MemoryUsage);
    gint64 files = job_int(job, NOTE_FILES_MIB);
    bool advises = job->state == JOB_COMPLETED || suggested > job_limit_mib(job);
    g_autofree char *advice = g_strdup_printf(" Next time, ask for %" N " MiB.", suggested);

    if (!job_expr(job, ATTR_MemoryUsage))
        return;
    say(out, "Its peak was %" N " MiB of memory, of the %" N " MiB it had.%s", used,
        job_limit_mib(job), advises ? advice : "");
    if (advises && job_int(job, NOTE_RUNTIME_MIB) > used + files)
        say(out, "That allows for its runtime, which takes only a part of the limit for its heap.");
    else if (advises && files > 0)
        say(out, "That allows for the %" N " MiB of files that it maps or rereads.", files);
}

static void warn_of_thrashing(const Job *job, GString *out)
{
    RunFindings now = run_status(job).findings;
    bool is_running = job_is_active(job);
    gint64 mib = is_running ? kib_to_mib(now.thrashed_kib) : job_int(job, NOTE_THRASHED_MIB);

    if (mib == 0 || !job_expr(job, ATTR_MemoryUsage))
        return;
    say(out,
        "Warning: it %s thrashing. Its request %s no room to cache its files, so it read %" N
        " MiB from disk again.",
        is_running ? "is" : "was", is_running ? "leaves" : "left", mib);
    if (!is_running)
        return;

    gint64 wanted = advice_for(job, job_int(job, ATTR_MemoryUsage), kib_to_mib(now.files_kib));
    if (wanted > job_limit_mib(job))
        say_command(out, "To give it that room:",
                    job_echo(job, size_text(wanted).text, ATTR_RequestMemory));
}

void figures_warn(const Job *job, GString *out)
{
    warn_of_thrashing(job, out);
    if (!job_expr(job, NOTE_LEFT_BEHIND))
        return;
    say(out, "Warning: %s.", ad_string_or_empty(job->ad, NOTE_LEFT_BEHIND));
    say(out, "It stays in use until you delete it, with rm or ipcrm -m.");
}
