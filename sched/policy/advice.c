#include "sched/policy/advice.h"

#include "conf/text.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/placement.h"
#include "sched/policy/request.h"
#include "sched/run/run.h"

/* A program and its libraries, for which there is room above any limit. */
#define ORDINARY_FILES_KIB (16 * 1024)

static void note_size(Job *job, const char *note, gint64 kib)
{
    if (kib > 0)
        job_set_int(job, note, kib_to_mib(kib));
    else
        job_unset(job, note);
}

static void note_left_behind(Job *job, const RunFindings *findings)
{
    g_autofree char *raw = g_strndup(findings->left, sizeof findings->left);
    g_autofree char *names = text_safe(raw);
    g_autofree char *text = g_strdup_printf(
        "Attempt %" G_GINT64_FORMAT " left %" G_GINT64_FORMAT " MiB of shared memory behind, %s%s",
        job_int(job, ATTR_NumJobStarts), kib_to_mib(findings->left_kib),
        *names ? "probably " : "in tmpfs or System V segments", names);

    job_set_string(job, NOTE_LEFT_BEHIND, text);
    job_log_add(job, LOG_GENERIC, text);
}

void advice_take_findings(Job *job, const RunFindings *findings)
{
    note_size(job, NOTE_FILES_MIB,
              findings->files_kib > ORDINARY_FILES_KIB ? findings->files_kib : 0);
    note_size(job, NOTE_THRASHED_MIB, findings->thrashed_kib);
    note_size(job, NOTE_RUNTIME_MIB, findings->runtime_request_kib);
    if (findings->left_kib > 0)
        note_left_behind(job, findings);
}

/* Up to two leading binary digits after the first, such as 384, 448 or 512. */
static gint64 rounded_up(gint64 mib)
{
    gint64 step = MAX((gint64)1 << g_bit_storage((gulong)mib) >> 4, 1);

    return (mib + step - 1) / step * step;
}

static gint64 with_margin(gint64 mib)
{
    return mib + MAX(mib / 10, 8);
}

gint64 advice_for(const Job *job, gint64 used_mib, gint64 files_mib)
{
    return request_within_reach(job, rounded_up(with_margin(used_mib + files_mib)));
}

/* For its files and its runtime's heap. A fixed limit under which it ran well had room for them. */
static gint64 wanted_to_run_well(const Job *job, gint64 used_mib)
{
    gint64 mib = rounded_up(
        MAX(with_margin(used_mib + job_int(job, NOTE_FILES_MIB)), job_int(job, NOTE_RUNTIME_MIB)));
    OnExceeded action = request_action(job);
    bool was_fixed = action == ON_EXCEEDED_HOLD || action == ON_EXCEEDED_REMOVE;

    return was_fixed && job->state == JOB_COMPLETED && !job_expr(job, NOTE_THRASHED_MIB) &&
                   run_enforcement(job_sched(job)) == ENFORCE_CGROUP
               ? MIN(mib, job_limit_mib(job))
               : mib;
}

void advice_update(Job *job)
{
    gint64 used = ad_int(job->ad, ATTR_MemoryUsage, -1);

    if (used < 0)
        return;

    /* A run that was cut short would have gone on growing. */
    gint64 wanted = job_flag(job, NOTE_LOWER_BOUND) ? used * 2 : with_margin(used);
    wanted += placement_of(job)->headroom_mib;
    if (job_expr(job, NOTE_ADDRESS_LIMIT))
        wanted = MAX(wanted, job_int(job, NOTE_ADDRESS_LIMIT) * (job->state == JOB_FAILED ? 2 : 1));
    wanted = MAX(rounded_up(wanted), wanted_to_run_well(job, used));
    /* Any other run may have ended before its peak, or for want of memory. */
    if (job->state != JOB_COMPLETED)
        wanted = MAX(wanted, job_limit_mib(job));

    gint64 reachable = request_within_reach(job, wanted);
    job_set_int(job, ATTR_SuggestedMemory, reachable >= used ? reachable : wanted);
}
