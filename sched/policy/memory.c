#include "sched/policy/memory.h"

#include "conf/size.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/index.h"
#include "sched/core/placement.h"
#include "sched/core/runtime.h"
#include "sched/core/state.h"
#include "sched/core/user_config.h"
#include "sched/match/claim.h"
#include "sched/match/fit.h"
#include "sched/match/parked.h"
#include "sched/policy/advice.h"
#include "sched/policy/periodic.h"
#include "sched/policy/request.h"
#include "sched/policy/restart.h"
#include "sched/run/run.h"

#define N G_GINT64_FORMAT

/* What the job would get at its next start. */
static gint64 allowance_mib(const Job *job)
{
    if (job_flag(job, ATTR_RequiresWholeMachine))
        return placement_of(job)->largest_machine_mib(job);
    return request_memory_mib(job, NULL);
}

static bool is_overdrawn(const Job *job)
{
    gint64 used = job_int(job, ATTR_MemoryUsage);

    if (used == 0 || used > allowance_mib(job))
        return used > 0;
    /* Such a request always covers the usage, also where nothing could grant it. */
    return request_action(job) == ON_EXCEEDED_GROW && request_follows_usage(job->ad) &&
           used > fit_memory_ceiling(job);
}

static char *describe_overrun(const Job *job)
{
    gint64 used = job_int(job, ATTR_MemoryUsage);
    gint64 most = job_int(job, ATTR_MaxMemory);
    gint64 ceiling = fit_memory_ceiling(job);

    if (request_action(job) == ON_EXCEEDED_GROW && used > ceiling)
        return g_strdup_printf(
            "it used %" N " MiB of memory, more than the %" N " MiB of %s", used, ceiling,
            most == ceiling                                   ? ATTR_MaxMemory
            : ceiling == owner_config(job->owner)->memory_mib ? "its user's limit"
                                                              : "the largest slot");
    return g_strdup_printf("it used %" N " MiB of memory, more than the %" N " MiB it requested",
                           used, job_is_active(job) ? job_limit_mib(job) : allowance_mib(job));
}

static void hold_for_memory(Job *job, const char *reason)
{
    job_apply(job, EVENT_HOLD, (Cause){reason, HOLD_MEMORY, HOLD_SUBCODE_MEMORY, true});
    advice_update(job);
}

static void raise_or_hold(Job *job)
{
    gint64 next = grow_next_request(job);

    if (next == 0 || (job_is_active(job) && !restart_is_allowed(job))) {
        g_autofree char *overrun = describe_overrun(job);
        g_autofree char *reason =
            g_strconcat(overrun, next ? ", and Restartable forbids a restart" : NULL, NULL);
        hold_for_memory(job, reason);
        return;
    }

    g_autofree char *reason =
        g_strdup_printf("it used %" N " MiB of memory, so its request rises to %" N " MiB",
                        job_int(job, ATTR_MemoryUsage), next);
    if (job_is_active(job))
        job_apply(job, EVENT_EVICT,
                  (Cause){.reason = reason, .hold_code = HOLD_MEMORY, .kill = true});
    else
        events_add(job, "raised", reason);
    request_raise(job, next);
}

void memory_give_up_run(Job *job)
{
    job_set_bool(job, NOTE_LOWER_BOUND, true);
    if (request_action(job) == ON_EXCEEDED_REMOVE) {
        g_autofree char *reason = describe_overrun(job);
        job_apply(job, EVENT_REMOVE, (Cause){.reason = reason, .kill = true});
    } else {
        raise_or_hold(job);
    }
}

static void settle_suspension(Job *job)
{
    const Sched *sched = job_sched(job);
    g_autofree char *overrun = describe_overrun(job);

    if (job_apply(job, EVENT_SUSPEND, (Cause){.reason = overrun}) == STEP_TAKEN)
        job_set_bool(job, NOTE_MEMORY_SUSPENDED, true);
    if (!job_flag(job, NOTE_MEMORY_SUSPENDED))
        return;

    gint64 timeout_s = sched->config->suspend_timeout_s;
    gint64 deadline_us = job_int(job, NOTE_ENTERED_US) + timeout_s * G_USEC_PER_SEC;
    if (sched_now_us(sched) < deadline_us) {
        job_wake_at(job, deadline_us);
        return;
    }
    g_autofree char *reason =
        g_strdup_printf("%s, and was left suspended for %" N " s", overrun, timeout_s);
    job_set_bool(job, NOTE_LOWER_BOUND, true);
    hold_for_memory(job, reason);
}

static void settle_pause(Job *job)
{
    OnExceeded action = request_action(job);

    /* A request that is an expression can rise without being written. */
    if (action == ON_EXCEEDED_SUSPEND)
        resize_to_request(job, NULL);

    bool has_room = job_limit_mib(job) >= job_int(job, NOTE_PAUSED_AT);

    if (job_flag(job, NOTE_MEMORY_SUSPENDED) && (has_room || action == ON_EXCEEDED_GROW))
        job_apply(job, EVENT_CONTINUE, (Cause){.reason = "it may have more memory now"});
    if (lender_is_paused(job)) {
        lender_reclaim(job);
    } else if (has_room) {
        job_unset(job, NOTE_PAUSED_AT);
        job_reindex(job);
    } else if (action == ON_EXCEEDED_GROW) {
        grow_paused(job);
    } else if (action == ON_EXCEEDED_SUSPEND &&
               job_int(job, NOTE_PAUSED_AT) <= claim_capacity_mib(job)) {
        settle_suspension(job);
    } else {
        memory_give_up_run(job);
    }
}

void memory_settle(Job *job)
{
    park_settle(job);
    if (job_is_active(job) && job->claim->is_paused)
        settle_pause(job);
    else if (job->state == JOB_IDLE && is_overdrawn(job))
        raise_or_hold(job);
    restart_settle(job);
    if (job->claim)
        runtime_note_waiting(job, job->claim->is_paused || park_cause(job) ||
                                      job_flag(job, NOTE_YIELDING));
}

static void unsettle_if_paused(gpointer name G_GNUC_UNUSED, gpointer job,
                               gpointer data G_GNUC_UNUSED)
{
    if (((Job *)job)->claim->is_paused)
        job_unsettle(job);
}

void memory_unsettle_paused(Sched *sched)
{
    if (sched->machine->paused_count > 0)
        g_hash_table_foreach(sched->machine->claims, unsettle_if_paused, NULL);
}

void memory_run_paused(Job *job)
{
    gint64 limit = job_limit_mib(job);
    gint64 peak = run_peak_mib(job);

    gint64 now_mib = kib_to_mib(job->run->usage.memory_kib);

    if (job_is_active(job) && job_charge_mib(job) < limit && now_mib <= limit) {
        job_set_int(job, NOTE_PAUSED_AT, MAX(now_mib, job_charge_mib(job) + 1));
        job_reindex(job);
        return;
    }
    /* Well under the limit, the report has crossed with a raise that will resume the job. */
    if (!job_is_active(job) || peak < limit - limit / 16)
        return;
    peak = MAX(peak, limit + 1);
    job_set_int(job, ATTR_MemoryUsage, MAX(peak, job_int(job, ATTR_MemoryUsage)));
    job_set_int(job, NOTE_PAUSED_AT, peak);
    job_reindex(job);
}

void memory_run_killed(Job *job)
{
    if (run_peak_mib(job) > job_limit_mib(job))
        memory_give_up_run(job);
    else
        periodic_evict(job, "it lost a process for want of memory, though within its request");
}

/* Where nothing is enforced, jobs overrun freely until together they use what the machine has. */
static void relieve_shortage(Sched *sched)
{
    const Ad *host = sched->executor->ops->facts(sched->executor)->machine;
    gint64 host_mib = ad_int(host, ATTR_TotalMemory, G_MAXINT32);
    gint64 most_mib = MIN(sched->machine->total.of[RESOURCE_MEMORY], host_mib - host_mib / 10);
    gint64 spare_mib = most_mib;
    g_autoptr(GPtrArray) jobs = claim_holders(sched);
    Job *worst = NULL;
    gint64 worst_excess = 0;

    for (guint i = 0; i < jobs->len; i++) {
        Job *job = jobs->pdata[i];
        if (!job_is_active(job) || park_cause(job) || placement_of(job)->is_remote)
            continue;
        gint64 used = job_int(job, ATTR_CurrentMemoryUsage);
        spare_mib -= used;
        if (used - job_limit_mib(job) > worst_excess) {
            worst = job;
            worst_excess = used - job_limit_mib(job);
        }
    }
    if (spare_mib >= 0 || !worst)
        return;

    gint64 used = job_limit_mib(worst) + worst_excess;
    if (request_action(worst) != ON_EXCEEDED_GROW || used <= claim_room_mib(worst) ||
        !park_is_possible(worst) || used > MIN(most_mib, fit_memory_ceiling(worst))) {
        memory_give_up_run(worst);
        return;
    }
    job_set_int(worst, NOTE_PAUSED_AT, used);
    job_reindex(worst);
    park_begin(worst, PARK_FOR_JOB, "the jobs together use all of the machine's memory");
}

void memory_usage_changed(Job *job)
{
    Sched *sched = job_sched(job);

    if (run_enforcement(sched) != ENFORCE_NONE || placement_of(job)->is_remote)
        return;
    if (job_is_active(job) && request_action(job) == ON_EXCEEDED_GROW &&
        run_peak_mib(job) > job_limit_mib(job))
        grow_in_place(job, run_peak_mib(job));
    relieve_shortage(sched);
}

static void lift_memory_hold(Job *job, const char *reason)
{
    if (job->state == JOB_HELD && job_int(job, ATTR_HoldReasonCode) == HOLD_MEMORY &&
        memory_check_release(job, NULL) == 0)
        job_apply(job, EVENT_RELEASE, (Cause){.reason = reason});
}

int memory_request_written(Job *job, GError **error)
{
    request_settle(job);
    if (job_is_active(job))
        return job_flag(job, NOTE_GUESSED) ? 0 : resize_to_request(job, error);
    lift_memory_hold(job, "its request was changed");
    return 0;
}

void memory_ceiling_written(Job *job)
{
    lift_memory_hold(job, "it may have more memory now");
}

char *memory_cure(const Job *job)
{
    gint64 used = job_int(job, ATTR_MemoryUsage);
    gint64 wanted = MAX(job_int(job, ATTR_SuggestedMemory), used + used / 8 + 1);
    gint64 largest = placement_of(job)->largest_slot_mib(job);
    gint64 most = job_int(job, ATTR_MaxMemory);

    if (job_is_active(job)) {
        gint64 room = claim_room_mib(job);
        wanted = MIN(used * 2, room >= used ? room : claim_capacity_mib(job));
        return job_echo(job, size_text(wanted).text, ATTR_RequestMemory);
    }
    if (used > largest && used <= placement_of(job)->largest_machine_mib(job))
        return job_echo(job, "true", ATTR_RequiresWholeMachine);
    if (used <= largest)
        wanted = MIN(wanted, largest);
    bool capped = request_action(job) == ON_EXCEEDED_GROW && most > 0 && used > most;
    return job_echo(job, size_text(wanted).text, capped ? ATTR_MaxMemory : ATTR_RequestMemory);
}

int memory_check_release(const Job *job, GError **error)
{
    if (!is_overdrawn(job) || grow_next_request(job) > 0)
        return 0;

    g_autofree char *overrun = describe_overrun(job);
    g_autofree char *raise = memory_cure(job);
    g_autofree char *cure =
        g_strdup_printf("%s (or, to forget what it used, write rerun instead)", raise);
    return refuse_with_cure(error, EBUSY, cure, "job %s would only be held again: %s",
                            job_id_text(job->id).text, overrun);
}
