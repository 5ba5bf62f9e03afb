#include "sched/match/lend.h"

#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/core/job_kind.h"
#include "sched/core/placement.h"
#include "sched/match/claim.h"
#include "sched/match/fit.h"
#include "sched/match/host.h"
#include "sched/match/match.h"
#include "sched/match/parked.h"

/* About what parking takes. A loan that would not last as long as that is not worth making. */
#define PARKING_US_PER_MIB 2000
#define LEAST_LOAN_MIB 16

bool lend_applies(const Job *job, Lend lend)
{
    const Sched *sched = job_sched(job);
    Enforcement enforcement = sched->executor->ops->facts(sched->executor)->enforcement;

    return (lend == LEND_ALL ||
            (lend == LEND_GROWING && request_action(job) == ON_EXCEEDED_GROW)) &&
           (enforcement == ENFORCE_CGROUP || enforcement == ENFORCE_POLL) &&
           !job_flag(job, ATTR_RequiresWholeMachine) && !job_flag(job, NOTE_WHOLE) &&
           !(run_is_current(job) && job->run->has_old_keeper) &&
           /* If its borrower were like it, one of them would have to restart. */
           (sched->config->lend_limit_mib >= 0 || !park_is_ruled_out(job));
}

static bool is_in_force(const Sched *sched)
{
    const Config *config = sched->config;

    return config->lend != LEND_NONE &&
           (config->lend_limit_mib < 0 ? park_is_in_force(sched) : config->lend_limit_mib > 0);
}

static bool lends(const Job *job)
{
    return is_in_force(job_sched(job)) && lend_applies(job, job_sched(job)->config->lend);
}

gint64 lend_most_mib(const Sched *sched)
{
    Executor *executor = sched->executor;

    if (sched->config->lend_limit_mib >= 0)
        return sched->config->lend_limit_mib;
    return park_is_in_force(sched) && executor->ops->parkable_mib
               ? executor->ops->parkable_mib(executor)
               : 0;
}

/* How much more may be lent. */
static gint64 allowance_mib(const Sched *sched)
{
    const GPtrArray *slots = sched->machine->slots;

    /* Once it has failed, parking cannot be counted on to take a loan back. */
    for (guint i = 0; sched->config->lend_limit_mib < 0 && i < slots->len; i++) {
        const GPtrArray *jobs = ((Slot *)slots->pdata[i])->jobs;
        for (guint j = 0; j < jobs->len; j++)
            if (job_expr(jobs->pdata[j], NOTE_UNPARKABLE))
                return 0;
    }
    return MAX(lend_most_mib(sched) - sched->matcher->lent_mib, 0);
}

void lend_charge(Job *job, gint64 mib)
{
    if (mib < job_limit_mib(job))
        job_set_int(job, NOTE_CHARGE, mib);
    else
        job_unset(job, NOTE_CHARGE);
    job_reindex(job);
}

static gint64 with_margin(gint64 mib)
{
    return mib + mib / 64 + 2 * LEND_OVERRUN_MIB;
}

static guint share_of_like(const Job *job)
{
    const Sched *sched = job_sched(job);
    g_autofree char *key = sched->config->learn ? job_kind_key(job->ad) : NULL;

    return key ? estimator_used_share(sched->estimator, job->owner->uid, key) : 0;
}

static gint64 usual_mib(gint64 limit_mib, guint share)
{
    return limit_mib * share / 1000;
}

gint64 lend_start_mib(const Job *job, gint64 limit_mib, gint64 room_mib)
{
    if (limit_mib <= room_mib || !lends(job))
        return limit_mib;

    guint share = share_of_like(job);
    gint64 mib = with_margin(MAX(usual_mib(limit_mib, share), job_int(job, ATTR_MemoryUsage)));
    return share && mib <= room_mib && limit_mib - mib <= allowance_mib(job_sched(job)) ? mib
                                                                                        : limit_mib;
}

static gint64 age_us(const Job *job)
{
    return job->run->use.counted_us + sched_now_us(job_sched(job)) - job->run->use.reported_us;
}

static gint64 trial_us(const Job *job)
{
    return MAX(job_limit_mib(job) * PARKING_US_PER_MIB, G_USEC_PER_SEC);
}

static gint64 recent_until_us(const Job *job)
{
    return job->run->use.recent_us + job->run->use.recent_mib * PARKING_US_PER_MIB;
}

/* The least that it can be charged. */
static gint64 least_mib(const Job *job)
{
    gint64 used = MAX(job->run->use.mib, job_int(job, NOTE_PAUSED_AT));

    return MIN(with_margin(used), job_limit_mib(job));
}

/* What it is likely to need for a while. */
static gint64 expected_mib(const Job *job)
{
    Use *use = &job->run->use;
    gint64 limit = job_limit_mib(job);
    gint64 now_us = sched_now_us(job_sched(job));
    gint64 mib = now_us < recent_until_us(job) ? use->recent_mib : use->mib;

    if (!use->like_share && now_us >= use->next_lookup_us) {
        use->like_share = share_of_like(job);
        use->next_lookup_us = now_us + trial_us(job);
    }
    /* Once its own use shows, its like count for less: they use less than their average at times.
     */
    if (age_us(job) >= trial_us(job))
        mib = MAX(mib, usual_mib(limit, use->like_share) * 2 / 3);
    else
        mib = MAX(mib, use->like_share ? usual_mib(limit, use->like_share) : limit);
    return MIN(MAX(with_margin(mib), least_mib(job)), limit);
}

/* False until it has reported to this daemon, and while it is on its way out. */
static bool is_known(const Job *job)
{
    return job_is_active(job) && run_is_current(job) && job->run->use.mib > 0 && !park_cause(job) &&
           !job->claim->is_outer;
}

gint64 lend_need_mib(const Job *job, bool is_ample)
{
    gint64 limit = job_limit_mib(job);
    gint64 least = MAX(job_charge_mib(job), with_margin(job_int(job, NOTE_PAUSED_AT)));

    if (!lends(job))
        return limit;
    return MIN(is_ample ? least + least / 8 : least, limit);
}

gint64 lend_unused_mib(const Job *job)
{
    gint64 used = ad_int(job->ad, ATTR_CurrentMemoryUsage, job_limit_mib(job));

    if (!job_is_active(job) || job->claim->is_paused)
        return 0;
    return MAX(job->claim->held.of[RESOURCE_MEMORY] - with_margin(used), 0);
}

/* What it could lend besides what it has lent. */
static gint64 lendable_mib(const Job *job)
{
    if (!is_known(job) || job->claim->is_paused)
        return 0;

    gint64 expected = expected_mib(job);
    gint64 unused = job_charge_mib(job) - expected;
    return unused >= MAX(expected / 32, LEAST_LOAN_MIB) ? unused : 0;
}

static void repay(Job *job, gint64 wanted_mib)
{
    gint64 charge = job_charge_mib(job);

    if (wanted_mib > charge && claim_spare_mib(job) > 0)
        lend_charge(job, MIN(wanted_mib, charge + claim_spare_mib(job)));
}

/* A copy, since a new charge reorders the slot's own list. */
static GPtrArray *jobs_of(const Slot *slot)
{
    return g_ptr_array_copy(slot->jobs, NULL, NULL);
}

static void repay_slot(const Slot *slot, bool in_full)
{
    g_autoptr(GPtrArray) jobs = jobs_of(slot);

    for (guint i = 0; i < jobs->len; i++) {
        Job *job = jobs->pdata[i];
        if (job->claim->lent_mib == 0 || job->claim->is_paused || job->claim->is_outer ||
            park_cause(job))
            continue;
        if (in_full || !lends(job))
            repay(job, job_limit_mib(job));
        else if (is_known(job))
            repay(job, expected_mib(job));
    }
}

static bool has_paused_job(const Slot *slot)
{
    for (guint i = 0; i < slot->jobs->len; i++) {
        const Job *job = slot->jobs->pdata[i];
        if (job->claim->is_paused && job->state == JOB_RUNNING)
            return true;
    }
    return false;
}

void lend_repay(Sched *sched)
{
    const Machine *machine = sched->machine;

    for (guint i = 0; sched->matcher->lent_mib > 0 && i < machine->slots->len; i++)
        if (!has_paused_job(machine->slots->pdata[i]))
            repay_slot(machine->slots->pdata[i], false);
}

bool lend_could_start(const Job *job, Slot *slot)
{
    Resources room = slot_room(job_sched(job)->machine, slot, VIEW_FREE);
    Resources need;

    if (room.of[RESOURCE_CPUS] == 0 || job_flag(job, ATTR_RequiresWholeMachine))
        return false;
    /* It is paused or parked, or else it waits to start. */
    if (job->claim)
        return true;
    if (fit_judge(job, slot, VIEW_EMPTY, &need) != FIT_YES)
        return false;
    need.of[RESOURCE_MEMORY] = 0;
    return resources_fit(&need, &room);
}

/* What a job is expected to need changes with time alone. */
static void review_again(const Job *job)
{
    Matcher *matcher = job_sched(job)->matcher;
    gint64 now_us = sched_now_us(job_sched(job));
    const Use *use = &job->run->use;

    if (age_us(job) < trial_us(job))
        matcher->again_us = MIN(matcher->again_us, now_us + trial_us(job) - age_us(job));
    else if (use->recent_mib > with_margin(use->mib) && now_us < recent_until_us(job))
        matcher->again_us = MIN(matcher->again_us, recent_until_us(job));
}

static void collect(const Sched *sched, const Slot *slot)
{
    g_autoptr(GPtrArray) jobs = jobs_of(slot);
    gint64 allowed = -1;

    for (guint i = 0; i < jobs->len; i++) {
        Job *job = jobs->pdata[i];
        if (!is_known(job) || !lends(job))
            continue;

        gint64 mib = lendable_mib(job);
        review_again(job);
        if (mib > 0 && allowed < 0)
            allowed = allowance_mib(sched);
        mib = MIN(mib, allowed);
        if (mib >= LEAST_LOAN_MIB) {
            lend_charge(job, job_charge_mib(job) - mib);
            allowed -= mib;
        }
    }
}

void lend_review(Sched *sched)
{
    const Machine *machine = sched->machine;

    sched->matcher->lacks_memory = false;
    for (guint i = 0;
         (sched->matcher->lent_mib > 0 || is_in_force(sched)) && i < machine->slots->len; i++) {
        Slot *slot = machine->slots->pdata[i];
        const Job *next = slot->reserved_for ? queue_find(sched, slot->reserved_for) : NULL;
        if (next && is_in_force(sched) && lend_could_start(next, slot)) {
            sched->matcher->lacks_memory = true;
            collect(sched, slot);
        } else if (!slot->reserved_for && sched->matcher->lent_mib > 0 && !has_paused_job(slot)) {
            repay_slot(slot, true);
        }
    }
}

void lend_squeeze(const Job *job, gint64 mib)
{
    const Sched *sched = job_sched(job);

    /* For any other job, lend_review() would give it back, and so on for ever. */
    if (!is_in_force(sched) || job->state != JOB_RUNNING || claim_spare_mib(job) >= mib)
        return;

    g_autoptr(GPtrArray) others = claim_neighbours(job);
    gint64 allowed = allowance_mib(sched);
    for (guint i = 0; i < others->len && claim_spare_mib(job) < mib; i++) {
        Job *other = others->pdata[i];
        if (!is_known(other) || other->claim->is_paused || !lends(other))
            continue;

        gint64 cut = MIN(job_charge_mib(other) - least_mib(other), allowed);
        if (cut >= LEAST_LOAN_MIB) {
            lend_charge(other, job_charge_mib(other) - cut);
            allowed -= cut;
        }
    }
}

static void count_time(Use *use, gint64 now_us)
{
    if (use->mib > 0) {
        use->counted_us += now_us - use->reported_us;
        use->mib_us += (double)use->mib * (double)(now_us - use->reported_us);
    }
    use->reported_us = now_us;
}

void lend_note_usage(Job *job, gint64 memory_kib)
{
    Sched *sched = job_sched(job);
    Use *use = &job->run->use;
    gint64 now_us = sched_now_us(sched);

    if (memory_kib <= 0 || park_cause(job))
        return;
    count_time(use, now_us);
    if (use->mib >= use->recent_mib)
        use->recent_us = now_us;
    use->mib = kib_to_mib(memory_kib);
    if (use->mib >= use->recent_mib || now_us >= recent_until_us(job)) {
        use->recent_mib = use->mib;
        use->recent_us = now_us;
    }
    if (sched->matcher->lacks_memory && is_known(job) && lends(job)) {
        review_again(job);
        sched->matcher->is_due |= lendable_mib(job) > 0;
    }
    if (job->claim->lent_mib > 0 && least_mib(job) > job_charge_mib(job) &&
        claim_spare_mib(job) > 0)
        sched->matcher->is_due = true;
}

void lend_note_return(Job *job)
{
    job->run->use.reported_us = sched_now_us(job_sched(job));
}

guint lend_used_share(const Job *job)
{
    Use use = job->run->use;
    gint64 limit = job_limit_mib(job);

    count_time(&use, sched_now_us(job_sched(job)));
    if (use.counted_us < G_USEC_PER_SEC / 10 || limit <= 2 * LEAST_LOAN_MIB)
        return 0;
    return (guint)CLAMP(use.mib_us / (double)use.counted_us * 1000 / (double)limit, 1, 1000);
}
