/* Giving a job more memory: in place if possible, else at its next start. */

#include "sched/core/edit.h"
#include "sched/core/placement.h"
#include "sched/match/claim.h"
#include "sched/match/fit.h"
#include "sched/match/lend.h"
#include "sched/match/parked.h"
#include "sched/match/user_limits.h"
#include "sched/policy/collision.h"
#include "sched/policy/memory.h"
#include "sched/policy/request.h"
#include "sched/policy/restart.h"

static gint64 ceiling_in_place(const Job *job)
{
    gint64 most = job_int(job, ATTR_MaxMemory);
    gint64 slot_mib = claim_capacity_mib(job);

    return most > 0 ? MIN(most, slot_mib) : slot_mib;
}

/* Less than this would only pause it again at once. */
static gint64 least_worth_giving(const Job *job, gint64 used_mib)
{
    return MIN(used_mib + MAX(used_mib / 16, 4), ceiling_in_place(job));
}

bool grow_in_place(Job *job, gint64 used_mib)
{
    gint64 given = job_limit_mib(job);
    gint64 wanted = MAX(estimator_grown(given, used_mib), least_worth_giving(job, used_mib));
    gint64 granted = MIN(MIN(wanted, ceiling_in_place(job)), claim_room_mib(job));

    if (granted < used_mib || granted < least_worth_giving(job, used_mib))
        return false;
    job_unset(job, NOTE_PAUSED_AT);
    job_unset(job, NOTE_CHARGE);
    claim_resize(job, granted, "grew");
    return true;
}

static bool is_parked_sooner(const Job *job, const Job *than)
{
    if (!than || job->state != than->state)
        return !than || job->state == JOB_SUSPENDED;
    return started_later(job, than);
}

/* It waits while another of its owner's jobs may yet end. If none can, one is parked, or else the
 * youngest that is paused restarts. No other user's job is touched. */
static void await_owners_jobs(Job *job)
{
    g_autoptr(GPtrArray) holders = claim_holders(job_sched(job));
    Job *loser = job;
    Job *parkable = NULL;
    guint stopped = 0;

    for (guint i = 0; i < holders->len; i++) {
        Job *other = holders->pdata[i];
        if (other->owner != job->owner || other->claim->is_parked ||
            (other->claim->is_outer && other->state == JOB_RUNNING))
            continue;
        if (!job_is_active(other) || park_cause(other) ||
            (other->state == JOB_RUNNING && !other->claim->is_paused))
            return;
        stopped++;
        if (park_is_possible(other) && is_parked_sooner(other, parkable))
            parkable = other;
        if (other->state == JOB_SUSPENDED)
            continue;
        if (restart_is_allowed(other) == restart_is_allowed(loser) ? started_later(other, loser)
                                                                   : restart_is_allowed(other))
            loser = other;
    }
    if (parkable && stopped > 1)
        park_begin(parkable, PARK_FOR_JOB, "its owner's jobs need more than the limit on memory");
    else
        restart_for(loser, job);
}

void grow_paused(Job *job)
{
    gint64 used = job_int(job, NOTE_PAUSED_AT);

    if (park_cause(job) || job_flag(job, NOTE_YIELDING))
        return;
    if (placement_of(job)->is_remote) {
        /* It has its bundle to itself, so nothing can make room for it. */
        if (!grow_in_place(job, used))
            memory_give_up_run(job);
    } else if (used <= ceiling_in_place(job)) {
        lend_squeeze(job, least_worth_giving(job, used) - job_charge_mib(job));
        if (grow_in_place(job, used) || job->state != JOB_RUNNING)
            return;
        if (user_limits_stop_growth(job))
            await_owners_jobs(job);
        else
            collision_resolve(job, least_worth_giving(job, used) - job_charge_mib(job));
    } else if (used <= fit_memory_ceiling(job) && !job->claim->is_whole && park_is_possible(job) &&
               parked_has_slot_of(job, used)) {
        park_begin(job, PARK_FOR_JOB, "it needs a larger slot");
    } else {
        memory_give_up_run(job);
    }
}

gint64 grow_return_mib(const Job *job, bool is_ample)
{
    gint64 given = job_limit_mib(job);
    gint64 used = job_int(job, NOTE_PAUSED_AT);
    gint64 wanted = given;

    if (used <= given && job_charge_mib(job) < given)
        return lend_need_mib(job, is_ample);
    if (request_action(job) != ON_EXCEEDED_GROW || job_flag(job, NOTE_WHOLE))
        return given;
    if (used > given)
        wanted = is_ample ? estimator_grown(given, used) : least_worth_giving(job, used);
    /* Once it has outgrown its request, its like say more of what it will need. */
    if (is_ample && wanted > request_memory_mib(job, NULL))
        wanted = MAX(wanted, request_predict(job));
    return MAX(given, MIN(MIN(wanted, ceiling_in_place(job)), user_limits_room_mib(job)));
}

static gint64 next_listed(const Job *job, gint64 used_mib)
{
    g_auto(Value) list =
        ad_eval(job->ad, ATTR_RetryRequestMemory, NULL, sched_date_s(job_sched(job)));
    double mib;

    if (list.type != VALUE_LIST)
        return value_as_real(&list, &mib) && mib >= (double)used_mib && mib < 0x1p40 ? (gint64)mib
                                                                                     : 0;
    for (guint i = 0; i < value_list_length(&list); i++)
        if (value_as_real(value_list_item(&list, i), &mib) && mib >= (double)used_mib &&
            mib < 0x1p40)
            return (gint64)mib;
    return 0;
}

/* The increase is a size to add, or an expression of RequestMemory that gives the next request. */
static gint64 next_increased(const Job *job, gint64 used_mib)
{
    const Expr *increase = job_expr(job, ATTR_RetryRequestMemoryIncrease);
    gint64 most = job_number(job, ATTR_RetryRequestMemoryMax, NULL, 0);
    gint64 request = request_memory_mib(job, NULL);

    if (most < used_mib)
        return 0;
    if (!increase)
        return most;

    gint64 amount = job_number(job, ATTR_RetryRequestMemoryIncrease, NULL, 0);
    gint64 step = expr_is_literal(increase) ? amount : amount - request;
    if (step <= 0)
        return most;
    return MIN(request + step * MAX((used_mib - request + step - 1) / step, 1), most);
}

gint64 grow_next_request(const Job *job)
{
    gint64 used = job_int(job, ATTR_MemoryUsage);
    gint64 next = MAX(next_listed(job, used), next_increased(job, used));

    if (job_flag(job, ATTR_RequiresWholeMachine))
        return 0;
    if (next > 0 || request_action(job) != ON_EXCEEDED_GROW)
        return next;

    gint64 given = job_limit_mib(job);
    gint64 ceiling = fit_memory_ceiling(job);
    next = given >= used ? given : estimator_grown(MAX(given, 1), used);
    return used > ceiling ? 0 : MIN(next, ceiling);
}
