#include "sched/policy/request.h"
#include "sched/match/lend.h"

#include "sched/core/edit.h"
#include "sched/core/job_kind.h"
#include "sched/core/placement.h"
#include "sched/core/references.h"
#include "sched/match/fit.h"
#include "sched/policy/restart.h"
#include "sched/run/run.h"

/* A smaller change is not worth regrouping the job for. */
#define REFRESH_RATIO 1.125

bool request_follows_usage(const Ad *ad)
{
    g_auto(References) references = {0};

    references_add_expr(&references, ad, ad_get(ad, ATTR_RequestMemory));
    return references_contain(&references, ATTR_MemoryUsage) ||
           references_contain(&references, ATTR_ResidentSetSize);
}

OnExceeded request_default_action(const Sched *sched, const Ad *ad)
{
    if (ad_bool(ad, NOTE_GUESSED, false) || request_follows_usage(ad))
        return ON_EXCEEDED_GROW;
    return sched->config->on_exceeded;
}

gint64 request_predict(const Job *job)
{
    const Sched *sched = job_sched(job);

    /* What a job uses says little about the address space that it needs. */
    if (!sched->config->learn || !job_expr(job, ATTR_Cmd) ||
        run_enforcement(sched) == ENFORCE_RLIMIT)
        return 0;

    g_autofree char *command = job_kind_key(job->ad);
    gint64 mib = estimator_predict(sched->estimator, job->owner->uid, command);
    const Placement *placement = placement_of(job);
    return mib > 0 ? mib + mib * placement->headroom_percent / 100 + placement->headroom_mib : mib;
}

/* A guess must never be what keeps a job from running. */
gint64 request_within_reach(const Job *job, gint64 mib)
{
    gint64 ceiling = fit_memory_ceiling(job);

    return ceiling > 0 ? MIN(mib, ceiling) : mib;
}

static void guess(Job *job)
{
    Expr *standard = job_sched(job)->config->default_request;
    gint64 learned = request_predict(job);
    gint64 mib = learned > 0 ? learned : request_default_mib(job);
    gint64 reachable = request_within_reach(job, mib);

    job_set_bool(job, NOTE_GUESSED, true);
    if (learned == 0 && reachable == mib && !expr_is_literal(standard))
        job_set(job, ATTR_RequestMemory, expr_ref(standard));
    else
        job_set_int(job, ATTR_RequestMemory, reachable);
}

void request_settle(Job *job)
{
    if (!job_expr(job, ATTR_RequestMemory))
        guess(job);
    if (!job_flag(job, NOTE_ACTION_CHOSEN) && !job_state_is_finished(job->state))
        job_set_string(job, ATTR_OnMemoryExceeded,
                       on_exceeded_name(request_default_action(job_sched(job), job->ad)));
}

void request_forget_guess(Job *job)
{
    if (job_flag(job, NOTE_GUESSED) && !job_flag(job, NOTE_PINNED)) {
        job_unset(job, ATTR_RequestMemory);
        job_unset(job, NOTE_REQUEST_GIVEN);
    }
}

bool request_refresh(Job *job)
{
    if (!job_flag(job, NOTE_GUESSED) || job_expr(job, ATTR_MemoryUsage))
        return false;

    gint64 learned = request_predict(job);
    /* While its like are growing and none has ended, few should start. */
    if (learned == 0 && job_sched(job)->config->learn && !placement_of(job)->is_remote)
        learned = restart_like_peak_mib(job) * 2;
    if (learned == 0)
        return false;

    gint64 fresh = request_within_reach(job, learned);
    gint64 stale = request_memory_mib(job, NULL);
    if ((double)MAX(fresh, stale) <= (double)MIN(fresh, stale) * REFRESH_RATIO)
        return false;
    job_set_int(job, ATTR_RequestMemory, fresh);
    return true;
}

void request_raise(Job *job, gint64 mib)
{
    if (!job_expr(job, NOTE_REQUEST_GIVEN))
        job_set(job, NOTE_REQUEST_GIVEN, expr_ref(ad_get(job->ad, ATTR_RequestMemory)));

    const Expr *given = ad_get(job->ad, NOTE_REQUEST_GIVEN);
    g_autofree char *given_text = expr_text(given);
    g_autofree char *text = g_strdup_printf("max({%s, %" G_GINT64_FORMAT "})", given_text, mib);
    Expr *floored;

    if (!expr_is_literal(given) && expr_parse(text, &floored, NULL) == 0)
        job_set(job, ATTR_RequestMemory, floored);
    if (expr_is_literal(given) || job_number(job, ATTR_RequestMemory, NULL, 0) < mib)
        job_set_int(job, ATTR_RequestMemory, mib);
}

void request_learn(Job *job)
{
    const Sched *sched = job_sched(job);

    /* A foreign job is sampled too seldom, if at all. */
    if (!sched->config->learn || job_is_foreign(job) || job->run->usage.peak_memory_kib < 0)
        return;

    gint64 peak_kib = job->run->usage.peak_memory_kib;
    guint share = lend_used_share(job);
    /* What an engine killed an earlier run for may be more, by its way of counting. */
    if (placement_of(job)->is_remote)
        peak_kib = MAX(peak_kib, job_int(job, ATTR_MemoryUsage) * 1024);

    g_autofree char *command = job_kind_key(job->ad);
    estimator_observe(sched->estimator, job->owner->uid, command, MAX(kib_to_mib(peak_kib), 1));
    if (share > 0 && !placement_of(job)->is_remote)
        estimator_observe_share(sched->estimator, job->owner->uid, command, share);
}

void request_learn_from_cancelled(Job *job)
{
    if (job_expr(job, ATTR_SlurmJobName) &&
        job->run->usage.peak_memory_kib > (request_predict(job) ?: request_default_mib(job)) * 1024)
        request_learn(job);
}
