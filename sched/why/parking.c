#include "sched/why/parking.h"

#include "sched/core/edit.h"
#include "sched/match/claim.h"
#include "sched/match/match.h"
#include "sched/match/parked.h"
#include "sched/match/user_limits.h"
#include "sched/policy/memory.h"
#include "sched/why/say.h"

char *parking_describe_host(const Job *job, gint64 need_mib)
{
    const Sched *sched = job_sched(job);
    const Host *host = &sched->matcher->host;

    return g_strdup_printf(
        "other programs hold %" N " of the machine's %" N " MiB of memory, jobs "
        "have %" N " and %" N " are left free, so there is no room for its %" N " MiB",
        host->others_mib, host->total_mib, sched->machine->used.of[RESOURCE_MEMORY],
        host_reserve_mib(host), need_mib);
}

static void say_host(const Job *job, gint64 need_mib, GString *out)
{
    g_autofree char *text = parking_describe_host(job, need_mib);

    say(out, "For now %s.", text);
}

bool parking_explain(const Job *job, GString *out)
{
    static const char *const causes[] = {
        [PARK_FOR_JOB] = "because the jobs together needed more memory than there is",
        [PARK_FOR_RANK] = "because its slot's Rank prefers another job",
        [PARK_FOR_OTHERS] = "because other programs needed the memory",
        [PARK_ON_REQUEST] = "on request",
        [PARK_SUSPENDED] = "on request",
    };
    ParkCause cause = park_cause(job);

    if (cause <= PARK_NONE || cause >= G_N_ELEMENTS(causes))
        return false;
    say(out, "%s, and %s %s.", job_state_name(job->state),
        job->claim->is_parked ? "parked" : "being parked", causes[cause]);
    say(out, "Its work is intact, and this time counts against no time limit.");
    if (!job->claim->is_parked || job->state != JOB_RUNNING)
        return true;

    gint64 need_mib = grow_return_mib(job, false);
    const Slot *slot = parked_slot_awaited(job);
    if (!user_limits_admit_return(job))
        say(out, "It carries on when its owner's limit on memory has room for it.");
    else if (slot)
        say(out, "It carries on when %s has room for %" N " MiB or more.", slot->name, need_mib);
    else
        say(out, "It carries on when no other job is running.");
    if (host_lacks_room(job, need_mib) || host_spare_mib(job_sched(job), 0) < need_mib)
        say_host(job, need_mib, out);
    return true;
}

static bool is_paused_for_host(const Job *job)
{
    return job->state == JOB_RUNNING &&
           (job_flag(job, NOTE_YIELDING) ||
            (job->claim->is_paused && claim_spare_mib(job) < claim_slot_spare_mib(job)));
}

bool parking_explain_pause(const Job *job, GString *out)
{
    if (!is_paused_for_host(job))
        return false;
    say(out, "It is paused, unharmed, until other programs leave it more memory.");
    say(out, "They hold %" N " MiB, and %" N " MiB are free.",
        job_sched(job)->matcher->host.others_mib, job_sched(job)->matcher->host.free_mib);
    return true;
}

bool parking_explain_idle(const Job *job, GString *out)
{
    const Job *other = queue_find(job_sched(job), (JobId)job_int(job, NOTE_RESTART_AFTER));

    if (!other)
        return false;

    g_autofree char *label = job_label(other);
    say(out, "idle, not yet started: it gave up its run to make room for job %s.", label);
    say(out, "It starts again when that has ended, so that they do not collide a second time.");
    return true;
}

const char *parking_brief(const Job *job)
{
    if (job->state == JOB_IDLE)
        return job_expr(job, NOTE_RESTART_AFTER) ? "not yet: gave way" : NULL;
    if (!job_is_active(job))
        return NULL;
    if (park_cause(job))
        return job->claim->is_parked ? "parked" : "being parked";
    return is_paused_for_host(job) ? "paused for other programs" : NULL;
}
