/* Only the oldest of the paused jobs makes room, and never at the cost of an older job that is
 * running. So some job always gets on, and no two can take turns to park each other. */
#include "sched/policy/collision.h"

#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/match/claim.h"
#include "sched/match/host.h"
#include "sched/match/parked.h"
#include "sched/match/user_limits.h"
#include "sched/policy/restart.h"

/* How long a job waits for younger ones that are running to end, before it has them parked. */
#define PATIENCE_US (5 * G_USEC_PER_SEC)

static gint64 held_mib(const Job *job)
{
    return job->claim->held.of[RESOURCE_MEMORY];
}

static bool waits_for_room(const Job *job)
{
    return job->state == JOB_RUNNING && job->claim->is_paused && !user_limits_stop_growth(job) &&
           !park_cause(job);
}

static bool is_leaving(const Job *job)
{
    return !job_is_active(job) || park_cause(job);
}

static bool is_short_of_host(const Job *job)
{
    return host_spare_mib(job_sched(job), held_mib(job)) < claim_slot_spare_mib(job);
}

static int compare_victims(gconstpointer a, gconstpointer b)
{
    const Job *left = *(Job *const *)a;
    const Job *right = *(Job *const *)b;

    if ((left->state == JOB_SUSPENDED) != (right->state == JOB_SUSPENDED))
        return left->state == JOB_SUSPENDED ? -1 : 1;
    return started_later(left, right) ? -1 : 1;
}

/* The jobs whose memory it could have, but for those that are giving it up already. `*missing_mib`
 * is lessened by theirs, and by what is free. */
static GPtrArray *list_rivals(const Job *job, gint64 *missing_mib)
{
    bool of_host = is_short_of_host(job);
    GPtrArray *rivals = of_host ? claim_holders(job_sched(job)) : claim_neighbours(job);

    *missing_mib -=
        of_host ? host_spare_mib(job_sched(job), held_mib(job)) : claim_slot_spare_mib(job);
    for (guint i = rivals->len; i-- > 0;) {
        const Job *other = rivals->pdata[i];
        if (other != job && is_leaving(other))
            *missing_mib -= held_mib(other);
        if (other == job || is_leaving(other) || held_mib(other) == 0)
            g_ptr_array_remove_index_fast(rivals, i);
    }
    g_ptr_array_sort(rivals, compare_victims);
    return rivals;
}

bool collision_park_for(Job *job, gint64 more_mib,
                        bool (*may_park)(const Job *other, const Job *job))
{
    g_autoptr(GPtrArray) rivals = list_rivals(job, &more_mib);
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();

    for (guint i = 0; i < rivals->len && more_mib > 0; i++) {
        if (park_is_possible(rivals->pdata[i]) && may_park(rivals->pdata[i], job)) {
            g_ptr_array_add(chosen, rivals->pdata[i]);
            more_mib -= held_mib(rivals->pdata[i]);
        }
    }
    if (more_mib > 0)
        return false;

    g_autofree char *label = job_label(job);
    g_autofree char *reason = g_strdup_printf("job %s needs its memory", label);
    for (guint i = chosen->len; i-- > 0;) {
        if (more_mib + held_mib(chosen->pdata[i]) <= 0)
            more_mib += held_mib(chosen->pdata[i]);
        else
            park_begin(chosen->pdata[i], PARK_FOR_JOB, reason);
    }
    return true;
}

static bool is_stopped(const Job *other, const Job *job G_GNUC_UNUSED)
{
    return other->state == JOB_SUSPENDED || waits_for_room(other);
}

/* A fixed request is a promise, so a job that runs within one is left alone. */
static bool is_stopped_or_younger(const Job *other, const Job *job)
{
    return is_stopped(other, job) ||
           (started_later(other, job) && request_action(other) == ON_EXCEEDED_GROW);
}

static void wait_or_park(Job *job, gint64 more_mib)
{
    gint64 now_us = sched_now_us(job_sched(job));
    gint64 due_us = ad_int(job->ad, NOTE_WAITING_US, now_us) + PATIENCE_US;

    if (!park_is_in_force(job_sched(job)))
        return;
    if (now_us < due_us)
        job_wake_at(job, due_us);
    else if (!collision_park_for(job, more_mib, is_stopped))
        collision_park_for(job, more_mib, is_stopped_or_younger);
}

static int reluctance(const Job *job, const Job *oldest)
{
    return !restart_is_allowed(job) * 4 + (job == oldest) * 2 + job_flag(job, NOTE_GAVE_WAY);
}

/* The youngest, other things being equal, of those that cannot be parked. */
static Job *choose_to_restart(const GPtrArray *paused, Job *oldest)
{
    Job *loser = oldest;

    for (guint i = paused->len; i-- > 0;)
        if (!park_is_possible(paused->pdata[i]) &&
            reluctance(paused->pdata[i], oldest) <= reluctance(loser, oldest))
            loser = paused->pdata[i];
    return loser;
}

void collision_resolve(Job *job, gint64 more_mib)
{
    gint64 missing_mib = more_mib;
    g_autoptr(GPtrArray) rivals = list_rivals(job, &missing_mib);
    g_autoptr(GPtrArray) paused = g_ptr_array_new();
    bool some_run = false;
    bool all_are_outer = rivals->len > 0;

    if (missing_mib <= 0)
        return;
    for (guint i = 0; i < rivals->len; i++) {
        Job *other = rivals->pdata[i];
        if (waits_for_room(other) && started_later(job, other))
            return;
        if (waits_for_room(other))
            g_ptr_array_add(paused, other);
        if (waits_for_room(other) || (other->state == JOB_SUSPENDED && park_is_possible(other)))
            missing_mib -= held_mib(other);
        some_run |= !is_stopped(other, job) && !other->claim->is_outer;
        all_are_outer &= other->claim->is_outer;
    }
    /* A running job either ends, or pauses and brings us here again. */
    if (some_run) {
        wait_or_park(job, more_mib);
        return;
    }
    if (collision_park_for(job, more_mib, is_stopped))
        return;
    /* Only other programs can give it the rest. It waits for them, but not in a paused job's way.
     */
    bool must_wait = missing_mib > 0 && is_short_of_host(job);
    if (must_wait && (paused->len == 0 || !park_is_possible(job)))
        return;
    /* Those would wait for it for good, and it for their memory. */
    if (park_is_possible(job) && !(all_are_outer && job_expr(job, ATTR_CallerJob)))
        park_begin(job, PARK_FOR_JOB, "it needs more memory than the others can give up");
    else
        restart_for(missing_mib > 0 ? job : choose_to_restart(paused, job), job);
}
