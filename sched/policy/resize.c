/* Changes what a running job has to what it requests. */
#include "sched/core/edit.h"
#include "sched/core/placement.h"
#include "sched/match/claim.h"
#include "sched/match/fit.h"
#include "sched/match/user_limits.h"
#include "sched/policy/memory.h"
#include "sched/run/run.h"

#define N G_GINT64_FORMAT

/* A Start that is false for other reasons is about new jobs, not this one. */
static bool start_forbids_request(const Job *job)
{
    return job->claim->slot &&
           references_contain(&job_sched(job)->machine->referenced, ATTR_RequestMemory) &&
           fit_judge(job, job->claim->slot, VIEW_EMPTY, NULL) == FIT_START;
}

int resize_in_place(Job *job, gint64 wanted, GError **error)
{
    gint64 given = job_limit_mib(job);
    gint64 peak = MAX(job->run ? run_peak_mib(job) : 0, job_int(job, NOTE_PAUSED_AT));
    gint64 room = claim_room_mib(job);

    if (wanted < peak && (wanted < given || job->claim->is_paused))
        return refuse_with_cure(error, EBUSY, "ask for more than that",
                                "RequestMemory: job %s has already used %" N " MiB in this run",
                                job_id_text(job->id).text, peak);
    if (wanted > user_limits_room_mib(job))
        return refuse_with_cure(
            error, EBUSY, "ask for less, or wait for the user's other jobs to end",
            "RequestMemory: the limit on the memory of user %s leaves job %s %" N " MiB, not %" N,
            job->owner->name, job_id_text(job->id).text, user_limits_room_mib(job), wanted);
    if (wanted > room) {
        g_autofree char *hold = job_echo(job, "hold", "ctl");
        g_autofree char *cure = g_strdup_printf(
            "ask for less, wait for other jobs to end, or give up this run first: %s", hold);
        return refuse_with_cure(error, EBUSY, cure,
                                "RequestMemory: job %s is running, and its slot has room for %" N
                                " MiB, not %" N,
                                job_id_text(job->id).text, room, wanted);
    }
    if (wanted > given && start_forbids_request(job))
        return refuse_with_cure(error, EBUSY, "ask for less",
                                "RequestMemory: the Start of %s refuses a job of %" N " MiB",
                                job->claim->slot->name, wanted);
    claim_resize(job, wanted, "resized");
    return 0;
}

int resize_to_request(Job *job, GError **error)
{
    gint64 wanted = request_memory_mib(job, NULL);

    if (job->claim->is_whole || wanted == job_limit_mib(job))
        return 0;
    return placement_of(job)->resize(job, wanted, error);
}
