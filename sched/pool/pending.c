/* Each owner's jobs that have yet to be handed over, by JobPrio and then age. Sharing the
 * pool between owners is the engine's business. */
#include "conf/backport.h"
#include "sched/core/index.h"
#include "sched/match/claim.h"
#include "sched/match/limit.h"
#include "sched/match/match.h"
#include "sched/policy/request.h"
#include "sched/pool/model.h"

#define LIMITED_PER_PASS 1000

typedef struct {
    JobId id;
    gint64 priority;
} Entry;

static int compare_entries(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    const Entry *left = a;
    const Entry *right = b;

    if (left->priority != right->priority)
        return left->priority > right->priority ? -1 : 1;
    return job_id_compare(&left->id, &right->id);
}

void pending_init(PoolLink *link)
{
    link->pending = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_sequence_free);
    link->places = g_hash_table_new(job_id_hash, g_int64_equal);
    link->hopeless = g_hash_table_new_full(job_id_hash, g_int64_equal, g_free, NULL);
}

static void leave(const PoolLink *link, JobId id)
{
    gpointer place;

    if (g_hash_table_steal_extended(link->places, &id, NULL, &place))
        g_sequence_remove(place);
    g_hash_table_remove(link->hopeless, &id);
}

void pending_leave(const Job *job)
{
    leave(job_sched(job)->pool, job->id);
    if (!job->group)
        limit_stop_waiting(job);
}

void pending_join(Job *job)
{
    Sched *sched = job_sched(job);
    PoolLink *link = sched->pool;
    GSequence *queue = g_hash_table_lookup(link->pending, job->owner);
    Entry *entry = g_new(Entry, 1);

    if (!queue) {
        queue = g_sequence_new(g_free);
        g_hash_table_insert(link->pending, job->owner, queue);
    }
    pending_leave(job);
    *entry = (Entry){job->id, job_int(job, ATTR_JobPrio)};
    g_hash_table_insert(link->places, &entry->id,
                        g_sequence_insert_sorted(queue, entry, compare_entries, NULL));
    sched->matcher->is_due = true;
}

guint pending_ahead(const Job *job)
{
    GSequenceIter *place = g_hash_table_lookup(job_sched(job)->pool->places, &job->id);

    return place ? (guint)g_sequence_iter_get_position(place) : 0;
}

static gint64 count_handed_over(const Owner *owner)
{
    GHashTableIter claims;
    gpointer holder;
    gint64 count = 0;

    g_hash_table_iter_init(&claims, owner->sched->machine->claims);
    while (g_hash_table_iter_next(&claims, NULL, &holder))
        count += ((Job *)holder)->owner == owner && !((Job *)holder)->claim->slot &&
                 !job_is_foreign(holder);
    return count;
}

/* Until it changes, or the machines do. */
static void keep_back(Job *job)
{
    Sched *sched = job_sched(job);

    g_hash_table_add(sched->pool->hopeless, memory_dup(&job->id, sizeof job->id));
    if (expr_is_volatile(ad_get(job->ad, ATTR_Requirements)))
        job_wake_at(job,
                    sched_now_us(sched) + sched->config->pool.poll_interval_s * G_USEC_PER_SEC);
}

static void pass_owner(gpointer key, gpointer queue, gpointer data G_GNUC_UNUSED)
{
    const Owner *owner = key;
    Sched *sched = owner->sched;
    guint limited = 0;

    if (owner->pauses > 0 || g_sequence_is_empty(queue))
        return;
    for (gint64 room = sched->config->pool.max_jobs - count_handed_over(owner);
         room > 0 && !g_sequence_is_empty(queue);) {
        JobId id = ((Entry *)g_sequence_get(g_sequence_get_begin_iter(queue)))->id;
        Job *job = queue_find(sched, id);

        leave(sched->pool, id);
        /* A job that leaves the queue is not settled again, so its entry may be stale. */
        if (!job || job->state != JOB_IDLE || job->claim || job->unsettled)
            continue;
        request_refresh(job);
        if (limit_keeps_back(job)) {
            if (++limited < LIMITED_PER_PASS)
                continue;
            sched->matcher->again_us = sched_now_us(sched);
            return;
        }
        if (pool_facts_of(job).matches || pool_fit(job) == FITS)
            pool_hand_over(job);
        else
            keep_back(job);
        room -= job->claim != NULL;
    }
}

void pool_pass(Sched *sched)
{
    g_hash_table_foreach(sched->pool->pending, pass_owner, NULL);
}
