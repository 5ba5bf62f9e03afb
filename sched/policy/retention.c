#include "sched/policy/retention.h"

#include "conf/size.h"
#include "sched/core/batch.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/hooks.h"
#include "sched/core/index.h"
#include "sched/core/placement.h"
#include "sched/core/state.h"
#include "sched/policy/after.h"
#include "sched/store/store.h"

#define CLONE_LIFETIME_US (600 * G_USEC_PER_SEC)
#define LEFT_CHECK_US (300 * G_USEC_PER_SEC)
/* Jobs leave in groups: large enough to share the cost of a commit, and too small to stall it. */
#define DROPS_AT_ONCE 32
#define DROP_INTERVAL_US 20000

struct Retention {
    GHashTable *by_owner; /* a uid to its Retained */
    guint count;
    gint64 output_bytes;
    gint64 drops_due_us;
};

/* An owner's finished jobs that may be dropped. */
typedef struct {
    const Owner *owner;
    GSequence *finished; /* oldest first */
    gint64 output_bytes;
} Retained;

typedef struct {
    Job *job;
    gint64 finished_s;
    gint64 output_bytes;
} Finished;

static void retained_free(gpointer retained)
{
    g_sequence_free(((Retained *)retained)->finished);
    g_free(retained);
}

void retention_init(Sched *sched)
{
    sched->retention = g_new0(Retention, 1);
    sched->retention->by_owner = g_hash_table_new_full(NULL, NULL, NULL, retained_free);
}

void retention_clear(Sched *sched)
{
    g_hash_table_unref(sched->retention->by_owner);
    g_free(sched->retention);
}

static Retained *retained_of(const Owner *owner)
{
    GHashTable *by_owner = owner->sched->retention->by_owner;
    Retained *retained = g_hash_table_lookup(by_owner, GUINT_TO_POINTER(owner->uid));

    if (!retained) {
        retained = g_new(Retained, 1);
        *retained = (Retained){owner, g_sequence_new(g_free), 0};
        g_hash_table_insert(by_owner, GUINT_TO_POINTER(owner->uid), retained);
    }
    return retained;
}

static int compare_finished(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    const Finished *left = a;
    const Finished *right = b;

    if (left->finished_s != right->finished_s)
        return left->finished_s < right->finished_s ? -1 : 1;
    return job_id_compare(&left->job->id, &right->job->id);
}

void retention_drop(Job *job)
{
    job_sched(job)->hooks->before_drop(job);
    job_touch(job);
    if (job->listed)
        events_add(job, "dropped", "");
    after_note_drop(job);
    batch_note_drop(job);
    job->dropped = true;
    job_reindex(job);
}

static void count_finished(const Finished *entry, int step)
{
    Owner *owner = entry->job->owner;

    owner->sched->retention->count += (guint)step;
    owner->sched->retention->output_bytes += step * entry->output_bytes;
    retained_of(owner)->output_bytes += step * entry->output_bytes;
}

bool job_is_left_in_queue(const Job *job)
{
    return job_holds(job, ad_get(job->ad, ATTR_LeaveJobInQueue));
}

/* The condition often ends with the time. */
static bool is_left_for_now(Job *job)
{
    if (!job_is_left_in_queue(job))
        return false;
    if (!expr_is_literal(ad_get(job->ad, ATTR_LeaveJobInQueue)))
        job_wake_at(job, sched_now_us(job_sched(job)) + LEFT_CHECK_US);
    return true;
}

void retention_settle(Job *job)
{
    Sched *sched = job_sched(job);

    if (!job->listed) {
        if (!job_expr(job, NOTE_ENTERED_US))
            job_set_int(job, NOTE_ENTERED_US, sched_now_us(sched));
        gint64 expiry_us = job_int(job, NOTE_ENTERED_US) + CLONE_LIFETIME_US;
        if (sched_now_us(sched) >= expiry_us)
            retention_drop(job);
        else
            job_wake_at(job, expiry_us);
    }
    retention_leave(job);
    if (!job_state_is_finished(job->state) || job_has_processes(job) ||
        job_log_unwritten(job) > 0 || sched->hooks->is_needed(job) || is_left_for_now(job))
        return;

    Finished *entry = g_new0(Finished, 1);
    entry->job = job;
    /* The first release kept only the date. */
    entry->finished_s =
        (job_int(job, NOTE_ENTERED_US) / G_USEC_PER_SEC) ?: job_int(job, ATTR_EnteredCurrentStatus);
    if (sched->config->output_mib > 0 || job->owner->uid != sched->daemon_owner)
        entry->output_bytes = sched->executor->ops->kept_output_bytes(sched->executor, job->id);
    count_finished(entry, 1);
    job->place =
        g_sequence_insert_sorted(retained_of(job->owner)->finished, entry, compare_finished, NULL);
}

void retention_leave(Job *job)
{
    if (!job->place || job->group)
        return;
    count_finished(g_sequence_get(job->place), -1);
    g_clear_pointer(&job->place, g_sequence_remove);
}

/* Past a count or a size, the owner who has most gives way, so that nobody can push out another's
 * results. The higher, the sooner. */
static gint64 readiness_to_go(const Retained *retained, const Finished *oldest)
{
    const Sched *sched = retained->owner->sched;
    const Config *config = sched->config;
    gint64 count = g_sequence_get_length(retained->finished);

    /* Or one user's output would keep everybody from submitting until an administrator came. */
    if (store_is_full(sched->store) && retained->owner->uid != sched->daemon_owner &&
        retained->output_bytes > store_disk_bytes(sched->store) / 2)
        return G_MAXINT64;
    if (sched->retention->count > config->finished_jobs)
        return count;
    /* The newest job keeps its output however large: nobody has had the chance to read it. */
    if (config->output_mib > 0 && sched->retention->output_bytes > config->output_mib * MIB)
        return count > 1 ? retained->output_bytes : -oldest->finished_s;
    return -oldest->finished_s;
}

/* The job to drop next, and when. */
static Job *next_to_go(const Sched *sched, gint64 *due_us)
{
    const Finished *chosen = NULL;
    gint64 highest = G_MININT64;
    gint64 age_s = sched->config->finished_age_s;
    GHashTableIter owners;
    Retained *retained;

    g_hash_table_iter_init(&owners, sched->retention->by_owner);
    while (g_hash_table_iter_next(&owners, NULL, (gpointer *)&retained)) {
        if (g_sequence_is_empty(retained->finished))
            continue;
        const Finished *oldest = g_sequence_get(g_sequence_get_begin_iter(retained->finished));
        if (readiness_to_go(retained, oldest) > highest) {
            highest = readiness_to_go(retained, oldest);
            chosen = oldest;
        }
    }
    *due_us = highest > 0 ? 0 : SCHED_NEVER;
    if (chosen && highest <= 0 && age_s > 0)
        *due_us = (chosen->finished_s + age_s + 1) * G_USEC_PER_SEC;
    return chosen ? chosen->job : NULL;
}

gint64 retention_next_us(const Sched *sched)
{
    gint64 due_us;

    next_to_go(sched, &due_us);
    return MAX(due_us, sched->retention->drops_due_us);
}

void retention_apply(Sched *sched)
{
    gint64 now_us = sched_now_us(sched);

    if (now_us < sched->retention->drops_due_us)
        return;
    for (guint i = 0; i < DROPS_AT_ONCE; i++) {
        gint64 due_us;
        Job *job = next_to_go(sched, &due_us);
        /* Its end is announced by one commit, and its leaving by a later one. */
        if (!job || due_us > now_us || job->before)
            return;
        retention_drop(job);
        sched->retention->drops_due_us = now_us + DROP_INTERVAL_US;
    }
    sched->retention->drops_due_us = 0;
}

int queue_drop(Sched *sched, uid_t user, Job *job, GError **error)
{
    int result = job_check_access(sched, user, job, error);

    if (result < 0)
        return result;
    /* Tidying the tree must not cancel a job of which jobfs has no copy. */
    if (job_has_processes(job) || (job->claim && job_is_foreign(job))) {
        g_autofree char *cure = job_echo(job, "remove", "ctl");
        return refuse_with_cure(error, EBUSY, cure, "job %s %s", job_id_text(job->id).text,
                                job_has_processes(job)
                                    ? "still has processes"
                                    : "was submitted without jobfs, and the pool still has it");
    }
    if (job->state != JOB_DRAFT)
        job_apply(job, EVENT_REMOVE, (Cause){.reason = "its directory was deleted"});
    retention_drop(job);
    return 0;
}

guint64 queue_each_departed(Sched *sched, guint64 after, guint most, HistoryVisitor visit,
                            void *data)
{
    return store_each_departed(sched->store, after, most, visit, data);
}
