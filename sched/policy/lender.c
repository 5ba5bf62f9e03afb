/* Giving a lender back what it has lent. */
#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/match/claim.h"
#include "sched/match/lend.h"
#include "sched/match/parked.h"
#include "sched/policy/collision.h"
#include "sched/policy/memory.h"

bool lender_is_paused(const Job *job)
{
    gint64 paused_at = job_int(job, NOTE_PAUSED_AT);

    return paused_at > job_charge_mib(job) && paused_at <= job_limit_mib(job);
}

/* Loans are made to the jobs that start later. */
static bool may_have_borrowed(const Job *other, const Job *job)
{
    return started_later(other, job);
}

void lender_reclaim(Job *job)
{
    gint64 charge = job_charge_mib(job);
    gint64 more = lend_need_mib(job, false) - charge;

    if (park_cause(job) || job_flag(job, NOTE_YIELDING))
        return;
    lend_squeeze(job, more);
    if (claim_spare_mib(job) >= more) {
        gint64 mib = MIN(lend_need_mib(job, true), charge + claim_spare_mib(job));
        job_unset(job, NOTE_PAUSED_AT);
        lend_charge(job, mib);
    } else if (job->state == JOB_RUNNING && !collision_park_for(job, more, may_have_borrowed)) {
        collision_resolve(job, more);
    }
}
