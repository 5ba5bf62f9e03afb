#include "sched/retention.h"

#include "conf/size.h"
#include "sched/dag/hooks.h"
#include "sched/edit.h"
#include "sched/index.h"
#include "sched/journal.h"
#include "sched/policy/after.h"
#include "sched/state.h"
#include "sched/store/store.h"

#define CLONE_LIFETIME_US (600 * G_USEC_PER_SEC)
/* Bounds one commit's work after many jobs were removed at once. */
#define DROPS_AT_ONCE 200

typedef struct {
    Job *job;
    gint64 finished_s;
    gint64 output_bytes;
} Finished;

static int compare_finished(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    const Finished *left = a;
    const Finished *right = b;

    if (left->finished_s != right->finished_s)
        return left->finished_s < right->finished_s ? -1 : 1;
    return (left->job->id > right->job->id) - (left->job->id < right->job->id);
}

static void drop(Job *job)
{
    dag_before_drop(job);
    job_touch(job);
    if (job->listed)
        journal_event(job, "dropped", "");
    job->dropped = true;
    job_reindex(job);
    after_notify_dependents(job);
}

void retention_settle(Job *job)
{
    Sched *sched = job_sched(job);

    if (!job->listed) {
        gint64 expiry_us = job->modified_us + CLONE_LIFETIME_US;
        if (sched_now_us(sched) >= expiry_us)
            drop(job);
        else
            job_wake_at(job, expiry_us);
    }
    retention_leave(job);
    if (!job_state_is_finished(job->state) || job_has_processes(job) ||
        job_log_unwritten(job) > 0 || dag_needs(job))
        return;

    Finished *entry = g_new0(Finished, 1);
    entry->job = job;
    entry->finished_s = job_int(job, "EnteredCurrentStatus");
    if (sched->config->output_mib > 0)
        entry->output_bytes = sched->executor->ops->kept_output_bytes(sched->executor, job->id);
    sched->finished_output_bytes += entry->output_bytes;
    job->place = g_sequence_insert_sorted(sched->finished, entry, compare_finished, NULL);
}

void retention_leave(Job *job)
{
    if (!job->place || job->group)
        return;
    job_sched(job)->finished_output_bytes -= ((Finished *)g_sequence_get(job->place))->output_bytes;
    g_clear_pointer(&job->place, g_sequence_remove);
}

static const Finished *oldest_finished(const Sched *sched)
{
    GSequenceIter *first = g_sequence_get_begin_iter(sched->finished);

    return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

gint64 retention_next_us(const Sched *sched)
{
    const Config *config = sched->config;
    const Finished *oldest = oldest_finished(sched);
    gint64 count = g_sequence_get_length(sched->finished);

    if (!oldest)
        return SCHED_NEVER;
    /* The newest job keeps its output however large: nobody has had the chance to read it. */
    if (count > config->finished_jobs || (config->output_mib > 0 && count > 1 &&
                                          sched->finished_output_bytes > config->output_mib * MIB))
        return 0;
    if (config->finished_age_s > 0)
        return (oldest->finished_s + config->finished_age_s + 1) * G_USEC_PER_SEC;
    return SCHED_NEVER;
}

void retention_apply(Sched *sched)
{
    gint64 now_us = sched_now_us(sched);

    for (guint i = 0; i < DROPS_AT_ONCE && retention_next_us(sched) <= now_us; i++) {
        Job *job = oldest_finished(sched)->job;
        /* Its end is announced by one commit, and its leaving by a later one. */
        if (job->before)
            return;
        drop(job);
    }
}

int queue_drop(Sched *sched, uid_t user, Job *job, GError **error)
{
    int result = job_check_access(sched, user, job, error);

    if (result < 0)
        return result;
    if (job_has_processes(job)) {
        g_autofree char *cure = job_echo(job, "remove", "ctl");
        return refuse_with_cure(error, EBUSY, cure, "job %s still has processes",
                                job_id_text(job->id).text);
    }
    if (job->state != JOB_DRAFT)
        job_apply(job, EVENT_REMOVE, (Cause){.reason = "its directory was deleted"});
    drop(job);
    return 0;
}

void queue_each_departed(Sched *sched, HistoryVisitor visit, void *data)
{
    store_each_departed(sched->store, visit, data);
}
