#include "sched/policy/periodic.h"

#include "conf/jobad.h"
#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/core/placement.h"
#include "sched/core/references.h"
#include "sched/core/runtime.h"
#include "sched/core/state.h"
#include "sched/match/claim.h"
#include "sched/match/fit.h"
#include "sched/policy/memory.h"
#include "sched/policy/restart.h"
#include "sched/policy/warning.h"
#include "sched/run/run.h"

/* With more timers than this, each job is looked at less often than once a second. */
#define CHECKS_PER_SECOND 1000
#define PROMPT_RELEASES 10
#define RELEASE_DELAY_MAX_S 3600

char *periodic_reason(const Job *job, const char *policy, const Expr *expr, const Expr *reason)
{
    if (reason) {
        g_auto(Value) value = job_eval(job, reason, NULL);
        if (value.type == VALUE_STRING && *value.string)
            return g_strndup(value.string, MIN(strlen(value.string), 1000));
    }

    g_autofree char *text = expr_text(expr);
    return g_strdup_printf("%s became true: %.1000s", policy, text);
}

static void evict(Job *job, int code, const char *reason)
{
    const Sched *sched = job_sched(job);
    gint64 count = job_int(job, NOTE_EVICTIONS) + 1;

    if (!restart_is_allowed(job)) {
        g_autofree char *text = g_strconcat(reason, ", and Restartable forbids a restart", NULL);
        job_apply(job, EVENT_HOLD, (Cause){.reason = text, .hold_code = HOLD_JOB_POLICY});
        return;
    }
    job_set_int(job, NOTE_EVICTIONS, count);
    if (count >= sched->config->max_evictions) {
        g_autofree char *text = g_strdup_printf(
            "it was evicted %" G_GINT64_FORMAT " times, the last time because %s", count, reason);
        job_apply(job, EVENT_HOLD, (Cause){.reason = text, .hold_code = HOLD_SYSTEM_POLICY});
        return;
    }
    job_apply(job, EVENT_EVICT, (Cause){.reason = reason, .hold_code = code});
    if (count > 1)
        job_set_int(job, NOTE_NOT_BEFORE_US, sched_now_us(sched) + (count - 1) * G_USEC_PER_SEC);
}

void periodic_evict(Job *job, const char *reason)
{
    evict(job, 0, reason);
}

void periodic_hold_for_time(Job *job)
{
    TimeLimit limit = runtime_limit(job);
    g_autofree char *reason =
        limit.seconds ? g_strdup_printf("it ran for longer than the %" G_GINT64_FORMAT " s of %s",
                                        limit.seconds, limit.attribute)
                      : g_strdup("it reached its time limit just before that was lifted");

    job_apply(job, EVENT_HOLD, (Cause){.reason = reason, .hold_code = (int)limit.code});
}

static bool hold_past_limit(Job *job)
{
    gint64 deadline_us = run_deadline_us(job);

    if (!deadline_us)
        return false;
    if (sched_now_us(job_sched(job)) < deadline_us) {
        job_wake_at(job, deadline_us);
        warning_settle(job, deadline_us);
        return false;
    }
    /* It may have ended in time, unheard. Its outcome will tell. */
    if (!run_status(job).has_ended)
        periodic_hold_for_time(job);
    return true;
}

/* Evaluates a policy, and notes what it depends on. */
static bool is_met(const Job *job, const Expr *policy, References *references)
{
    references_add_expr(references, job->ad, policy);
    return job_holds(job, policy);
}

static bool apply_hold(Job *job, References *references)
{
    const Config *config = job_sched(job)->config;
    const Expr *own = job_expr(job, ATTR_PeriodicHold);
    g_autofree char *reason = NULL;
    Cause cause = {0};

    if (is_met(job, own, references)) {
        reason =
            periodic_reason(job, ATTR_PeriodicHold, own, job_expr(job, ATTR_PeriodicHoldReason));
        cause.hold_code = HOLD_JOB_POLICY;
        cause.hold_subcode = (int)job_number(job, ATTR_PeriodicHoldSubCode, NULL, 0);
    } else if (is_met(job, config->system_periodic_hold, references)) {
        reason = periodic_reason(job, "system_periodic_hold", config->system_periodic_hold,
                                 config->system_periodic_hold_reason);
        cause.hold_code = HOLD_SYSTEM_POLICY;
    }
    cause.reason = reason;
    return reason && job_apply(job, EVENT_HOLD, cause) == STEP_TAKEN;
}

static bool apply_remove(Job *job, References *references)
{
    const Config *config = job_sched(job)->config;
    const Expr *own = job_expr(job, ATTR_PeriodicRemove);
    g_autofree char *reason = NULL;

    if (is_met(job, own, references))
        reason = periodic_reason(job, ATTR_PeriodicRemove, own,
                                 job_expr(job, ATTR_PeriodicRemoveReason));
    else if (is_met(job, config->system_periodic_remove, references))
        reason = periodic_reason(job, "system_periodic_remove", config->system_periodic_remove,
                                 config->system_periodic_remove_reason);
    return reason && job_apply(job, EVENT_REMOVE, (Cause){.reason = reason}) == STEP_TAKEN;
}

/* A hold and a release that are both true would chase each other, so the wait doubles each time
 * that the job is held again without having run, and after the first few times in any case. */
static gint64 release_delay_s(const Job *job)
{
    gint64 count = job_int(job, NOTE_AUTO_RELEASES);

    if (job_int(job, ATTR_NumJobStarts) != job_int(job, NOTE_RELEASED_START))
        count -= PROMPT_RELEASES;
    return count <= 0 ? 0 : MIN((gint64)1 << MIN(count - 1, 20), RELEASE_DELAY_MAX_S);
}

static bool apply_release(Job *job, References *references)
{
    const Sched *sched = job_sched(job);
    const Expr *own = job_expr(job, ATTR_PeriodicRelease);
    gint64 code = job_int(job, ATTR_HoldReasonCode);
    g_autofree char *reason = NULL;

    /* Its last figures come with the end of its processes. */
    if (code == HOLD_BY_USER || code == HOLD_SUBMITTED || code == HOLD_AFTER || job->claim)
        return false;
    if (is_met(job, own, references))
        reason = periodic_reason(job, ATTR_PeriodicRelease, own, NULL);
    else if (is_met(job, sched->config->system_periodic_release, references))
        reason = periodic_reason(job, "system_periodic_release",
                                 sched->config->system_periodic_release, NULL);
    if (!reason || memory_check_release(job, NULL) < 0)
        return false;

    gint64 due_us = job_int(job, NOTE_ENTERED_US) + release_delay_s(job) * G_USEC_PER_SEC;
    if (sched_now_us(sched) < due_us) {
        job_wake_at(job, due_us);
        return false;
    }
    job_count(job, NOTE_AUTO_RELEASES);
    job_set_int(job, NOTE_RELEASED_START, job_int(job, ATTR_NumJobStarts));
    job_apply(job, EVENT_RELEASE, (Cause){.reason = reason});
    return true;
}

static bool apply_preempt(Job *job, References *references)
{
    const Slot *slot = job->claim->slot;
    const Expr *preempt = slot ? ad_get(slot->edits, ATTR_Preempt) : NULL;

    if (!preempt || (expr_is_literal(preempt) && !job_holds(job, preempt)))
        return false;

    g_autoptr(Ad) claimed = placement_of(job)->slot_ad(job);
    g_auto(References) of_slot = {0};
    references_add_expr(&of_slot, claimed, preempt);
    references->is_volatile |= of_slot.is_volatile || of_slot.is_opaque;
    for (guint i = 0; i < references_count(&of_slot); i++)
        references_add_name(references, job->ad, of_slot.names->pdata[i]);

    g_autoptr(Ad) current = job_current_ad(job);
    if (!expr_holds(preempt, claimed, current, sched_date_s(job_sched(job))))
        return false;

    g_autofree char *policy = g_strdup_printf("Preempt of %s", slot->name);
    g_autofree char *reason = periodic_reason(job, policy, preempt, NULL);
    evict(job, VACATE_SLOT_POLICY, reason);
    return true;
}

/* These are evaluated again and again, on the loop that every user shares. */
const char *periodic_find_costly(const Job *job)
{
    const Sched *sched = job_sched(job);

    for (const Attribute *const *row = attributes_with(IS_REPEATED); *row; row++) {
        const Expr *expr = ad_get(job->ad, (*row)->name);
        gsize steps = 0;
        if (!expr || expr_is_literal(expr))
            continue;

        const Ad *slot = slot_view(sched->machine, sched->machine->slots->pdata[0], VIEW_EMPTY);
        Value value = expr_eval_counted(expr, job->ad, slot, sched_date_s(sched), &steps);
        value_clear(&value);
        if (steps > STEPS_PER_JOB_MAX)
            return (*row)->name;
    }
    return NULL;
}

static bool hold_if_costly(Job *job)
{
    const char *costly = periodic_find_costly(job);

    if (!costly)
        return false;

    g_autofree char *reason =
        g_strdup_printf("its %s takes more than %d steps to evaluate", costly, STEPS_PER_JOB_MAX);
    job_apply(job, EVENT_HOLD, (Cause){.reason = reason, .hold_code = HOLD_JOB_POLICY});
    return true;
}

static bool apply_vacate(Job *job, References *references)
{
    const Expr *own = job_expr(job, ATTR_PeriodicVacate);

    if (!is_met(job, own, references))
        return false;

    g_autofree char *reason = periodic_reason(job, ATTR_PeriodicVacate, own, NULL);
    evict(job, VACATE_JOB_POLICY, reason);
    return true;
}

static bool apply_any(Job *job, bool at_start, References *references)
{
    bool active = job_is_active(job);

    /* A stored job has passed this already. */
    if (!at_start && hold_if_costly(job))
        return true;
    /* A run that ended while no daemon ran is not judged by the time that has passed since. */
    if (hold_past_limit(job) || (at_start && run_status(job).has_ended))
        return true;
    if (job->state == JOB_HELD ? apply_release(job, references) : apply_hold(job, references))
        return true;
    return apply_remove(job, references) ||
           (active && (apply_vacate(job, references) || apply_preempt(job, references)));
}

void periodic_settle(Job *job, bool at_start)
{
    const Sched *sched = job_sched(job);
    g_auto(References) references = {0};

    if (job->state == JOB_DRAFT || job_state_is_finished(job->state) ||
        apply_any(job, at_start, &references))
        return;
    if (references.is_volatile || references.is_opaque || runtime_is_read_by(job, &references)) {
        gint64 crowding = job->claim ? 0 : timers_count(sched) / CHECKS_PER_SECOND;
        job_wake_at(job,
                    clock_time_of(sched, (sched_date_s(sched) + 1 + crowding) * G_USEC_PER_SEC));
    }
}

GPtrArray *periodic_unkept_attributes(const Job *job)
{
    const Config *config = job_sched(job)->config;
    GPtrArray *names = g_ptr_array_new();
    g_auto(References) references = {0};

    for (const Attribute *const *row = attributes_with(IS_POLICY); *row; row++)
        references_add_name(&references, job->ad, (*row)->name);
    references_add_expr(&references, job->ad, config->system_periodic_hold);
    references_add_expr(&references, job->ad, config->system_periodic_release);
    references_add_expr(&references, job->ad, config->system_periodic_remove);
    for (guint i = 0; i < references_count(&references); i++) {
        const char *name = jobad_unkept(references.names->pdata[i]);
        if (name && !job_expr(job, name))
            g_ptr_array_add(names, (char *)name);
    }
    return names;
}
