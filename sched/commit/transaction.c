#include "sched/commit/transaction.h"

#include "conf/attributes.h"
#include "sched/commit/settle.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/given.h"
#include "sched/core/index.h"
#include "sched/core/shared.h"
#include "sched/core/task.h"
#include "sched/match/group.h"
#include "sched/match/machine.h"
#include "sched/policy/retention.h"
#include "sched/pool/hooks.h"
#include "sched/quota.h"
#include "sched/run/run.h"
#include "sched/run/samples.h"
#include "sched/slot.h"
#include "sched/store/room.h"
#include "sched/store/store.h"

#define STORE_RETRY_US (G_USEC_PER_SEC / 4)
#define STATISTICS_DELAY_US (G_USEC_PER_SEC / 5)

typedef struct {
    const SchedObserver *calls;
    void *data;
} Observer;

void transaction_init(Sched *sched)
{
    sched->observers = g_array_new(FALSE, FALSE, sizeof(Observer));
    sched->changed = g_ptr_array_new();
    sched->unsettled = g_array_new(FALSE, FALSE, sizeof(JobId));
    sched->records = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    sched->statistics = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    sched->statistics_due_us = SCHED_NEVER;
    sched->changed_slots = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void snapshot_free(Sched *sched, Snapshot *snapshot)
{
    g_clear_pointer(&snapshot->ad, ad_unref);
    shared_release(sched, snapshot->common);
    shared_release(sched, snapshot->context);
    g_free(snapshot);
}

void transaction_clear(Sched *sched)
{
    for (guint i = 0; i < sched->changed->len; i++) {
        Job *job = sched->changed->pdata[i];
        snapshot_free(sched, g_steal_pointer(&job->before));
        if (!job->is_indexed) {
            run_free(job->run);
            job_free(job);
        }
    }
    g_array_unref(sched->observers);
    g_ptr_array_unref(sched->changed);
    g_array_unref(sched->unsettled);
    g_hash_table_destroy(sched->records);
    g_hash_table_destroy(sched->statistics);
    g_hash_table_destroy(sched->changed_slots);
    g_free(sched->store_problem);
}

void sched_observe(Sched *sched, const SchedObserver *observer, void *data)
{
    Observer entry = {observer, data};

    g_array_append_val(sched->observers, entry);
}

void transaction_put_record(Sched *sched, const char *key, const char *value)
{
    g_hash_table_insert(sched->records, g_strdup(key), g_strdup(value));
}

void transaction_put_statistic(Sched *sched, const char *key, const char *value)
{
    g_hash_table_insert(sched->statistics, g_strdup(key), g_strdup(value));
    if (sched->statistics_due_us == SCHED_NEVER)
        sched->statistics_due_us = sched_now_us(sched) + STATISTICS_DELAY_US;
}

static gboolean make_record(gpointer key, gpointer value, gpointer records)
{
    g_hash_table_insert(records, key, value);
    return TRUE;
}

static void put_record(gpointer key, gpointer value, gpointer store)
{
    store_put_record(store, key, value);
}

static bool save_clock(Sched *sched)
{
    g_autofree char *record = clock_record(sched);

    if (record)
        store_put_record(sched->store, RECORD_CLOCK, record);
    return record != NULL;
}

void transaction_save_extras(Sched *sched)
{
    store_begin(sched->store, SYNC_NOW);
    run_save_samples(sched);
    save_clock(sched);
    g_hash_table_foreach(sched->statistics, put_record, sched->store);
    store_commit(sched->store, NULL);
}

void transaction_note_slot(Sched *sched, const char *slot)
{
    if (!g_hash_table_contains(sched->changed_slots, slot))
        g_hash_table_insert(sched->changed_slots, g_strdup(slot),
                            GINT_TO_POINTER(slot_exists(sched, slot)));
}

static bool has_anything_to_save(const Sched *sched)
{
    for (guint i = 0; i < sched->changed->len; i++)
        if (((Job *)sched->changed->pdata[i])->before->unsaved)
            return true;
    return g_hash_table_size(sched->records) > 0 || machine_has_edits(sched->machine);
}

static void save_job(Sched *sched, const Job *job)
{
    if (job->dropped) {
        store_delete_job(sched->store, job->id);
        if (job->state != JOB_DRAFT) {
            g_autoptr(Ad) given = given_ad(job);
            g_autoptr(Ad) ad = ad_without_notes(given);
            store_add_departed(sched->store, job->id, job->state, ad, sched->config->history_jobs);
        }
    } else if (job->before->unsaved) {
        store_put_job(sched->store,
                      &(JobRow){job->id, job->state, job->listed, shared_row(job->common),
                                shared_row(job->context), job->modified_us, job->ad});
        samples_save(job);
    }
}

static int save(Sched *sched, Sync sync, GError **error)
{
    store_begin(sched->store, sync);
    shared_save(sched);
    events_save(sched);
    for (guint i = 0; i < sched->changed->len; i++)
        save_job(sched, sched->changed->pdata[i]);
    machine_save_edits(sched);
    g_hash_table_foreach(sched->records, put_record, sched->store);
    /* While the last cluster has a job, that tells its number, and a commit is a page shorter. */
    bool records_cluster = sched->last_cluster != sched->recorded_cluster &&
                           !index_next(sched, job_id_make(sched->last_cluster, 0) - 1);
    if (records_cluster)
        store_put_last_cluster(sched->store, sched->last_cluster);

    bool records_clock = save_clock(sched);
    int result = store_commit(sched->store, error);
    if (result == 0) {
        if (records_clock)
            clock_saved(sched);
        sched->stored_cluster = sched->last_cluster;
        if (records_cluster)
            sched->recorded_cluster = sched->last_cluster;
        g_hash_table_remove_all(sched->records);
        shared_saved(sched);
    }
    return result;
}

static int save_in_room(Sched *sched, Sync sync, GError **error)
{
    int result = store_check_room(sched->store, error);

    if (result == 0)
        result = save(sched, sync, error);
    if (result != -ENOSPC || !room_is_deserved(sched))
        return result;
    do {
        g_clear_error(error);
        result = save(sched, sync, error);
    } while (result == -ENOSPC && store_spend_reserve(sched->store));
    return result;
}

static void announce_job(Sched *sched, Job *job, const Snapshot *before)
{
    JobChange change = {
        .id = job->id,
        .owner = job->owner->uid,
        .job = job->dropped ? NULL : job,
        .was_listed = before->listed,
        .old_name = before->ad ? ad_string(before->ad, ATTR_Name) : NULL,
        .old_state = before->state,
        .old_ad = before->ad,
        .logged = before->logged,
        .sampled = before->sampled,
        .new_context = before->context != job->context,
    };

    if (job->claim && job_slot(job))
        transaction_note_slot(sched, job_slot(job));
    for (guint i = 0; i < sched->observers->len; i++) {
        const Observer *observer = &g_array_index(sched->observers, Observer, i);
        if (observer->calls->job_changed)
            observer->calls->job_changed(observer->data, &change);
    }
}

static gboolean announce_slot(gpointer slot, gpointer existed, gpointer data)
{
    Sched *sched = data;
    bool exists = slot_exists(sched, slot);
    SlotChange change = !exists ? SLOT_DELETED : existed ? SLOT_CHANGED : SLOT_CREATED;

    for (guint i = 0; (exists || existed) && i < sched->observers->len; i++) {
        const Observer *observer = &g_array_index(sched->observers, Observer, i);
        if (observer->calls->slot_changed)
            observer->calls->slot_changed(observer->data, slot, change);
    }
    return TRUE;
}

static GPtrArray *take_changed(Sched *sched)
{
    GPtrArray *changed = sched->changed;

    sched->changed = g_ptr_array_new();
    return changed;
}

static void publish(Sched *sched)
{
    g_autoptr(GPtrArray) changed = take_changed(sched);
    g_autoptr(GPtrArray) snapshots = g_ptr_array_sized_new(changed->len);

    events_reset(sched, true);
    machine_keep_edits(sched->machine);
    /* Observers may look at any job, so all are committed before the first is announced. */
    for (guint i = 0; i < changed->len; i++) {
        Job *job = changed->pdata[i];
        g_ptr_array_add(snapshots, g_steal_pointer(&job->before));
        if (!job->claim)
            ad_compact(job->ad, i > 0 ? ((Job *)changed->pdata[i - 1])->ad : NULL);
        quota_count(job);
        run_reconcile(job);
    }
    run_send_signals(sched);

    for (guint i = 0; i < changed->len; i++) {
        Job *job = changed->pdata[i];
        announce_job(sched, job, snapshots->pdata[i]);
        snapshot_free(sched, snapshots->pdata[i]);
        if (job->dropped) {
            sched->executor->ops->discard_output(sched->executor, job->id);
            job_free(job);
        }
    }
    g_hash_table_foreach_remove(sched->changed_slots, announce_slot, sched);
    for (guint i = 0; i < sched->observers->len; i++) {
        const Observer *observer = &g_array_index(sched->observers, Observer, i);
        if (observer->calls->committed)
            observer->calls->committed(observer->data);
    }
}

static void undo_job(Sched *sched, Job *job)
{
    Snapshot *before = g_steal_pointer(&job->before);

    group_leave(job);
    job->dropped = !before->ad;
    if (before->ad) {
        shared_release(sched, job->common);
        shared_release(sched, job->context);
        ad_unref(job->ad);
        job->ad = g_steal_pointer(&before->ad);
        job->common = g_steal_pointer(&before->common);
        job->context = g_steal_pointer(&before->context);
        job->state = before->state;
        job->listed = before->listed;
        job->modified_us = before->modified_us;
        job->unsettled = false;
        job_unsettle(job);
    }
    snapshot_free(sched, before);
    job_reindex(job);
    if (job->dropped)
        job_free(job);
}

static void undo(Sched *sched)
{
    g_autoptr(GPtrArray) changed = take_changed(sched);

    for (guint i = 0; i < changed->len; i++)
        undo_job(sched, changed->pdata[i]);
    machine_undo_edits(sched);
    shared_drop_unused(sched);
    events_reset(sched, false);
    g_hash_table_remove_all(sched->records);
    g_array_set_size(sched->signals, 0);
    sched->last_cluster = sched->cluster_before;
    transaction_flush_soon(sched);
}

static void note_store_problem(Sched *sched, const GError *problem)
{
    if (problem && !sched->store_problem)
        g_message("%s", problem->message);
    if (!problem && sched->store_problem)
        g_message("the store can be written again");
    g_free(sched->store_problem);
    sched->store_problem = problem ? g_strdup(problem->message) : NULL;
}

/* On a fixed beat, so that a stream of reports cannot keep putting it off. */
static gint64 next_retry_us(const Sched *sched)
{
    return (sched_now_us(sched) / STORE_RETRY_US + 1) * STORE_RETRY_US;
}

/* The problem is kept until something is stored, and many steps store nothing. */
static gint64 soonest_us(const Sched *sched)
{
    return sched->store_problem ? MIN(sched->store_retry_us, next_retry_us(sched)) : 0;
}

static int commit(Sched *sched, Sync sync, GError **error)
{
    bool was_failing = store_needs_commit(sched->store);

    if (sched->changed->len > 0 || sched->match_due || store_is_full(sched->store))
        store_look_for_room(sched->store);
    sched_settle(sched);
    if (!sched->in_transaction && sched->statistics_due_us <= sched_now_us(sched)) {
        g_hash_table_foreach_steal(sched->statistics, make_record, sched->records);
        sched->statistics_due_us = SCHED_NEVER;
    }
    /* A write that changes nothing may rest on what the daemon has just changed. */
    if (has_anything_to_save(sched) || was_failing ||
        (sync == SYNC_NOW && store_sync(sched->store, NULL) < 0)) {
        GError *problem = NULL;
        int result = save_in_room(sched, pool_needs_sync(sched) ? SYNC_NOW : sync, &problem);
        note_store_problem(sched, problem);
        if (result < 0) {
            g_propagate_error(error, problem);
            sched->store_retry_us = next_retry_us(sched);
            transaction_flush_soon(sched);
            return result;
        }
    }
    if (was_failing || sched->changed->len > 0 || sched->signals->len > 0 ||
        g_hash_table_size(sched->changed_slots) > 0)
        publish(sched);

    gint64 next_us = MIN(timers_next_us(sched), retention_next_us(sched));
    next_us = MIN(next_us, MIN(sched->match_again_us, sched->statistics_due_us));
    if (tasks_are_due(sched))
        next_us = MIN(next_us, soonest_us(sched));
    if (store_is_full(sched->store))
        next_us = MIN(next_us, next_retry_us(sched));
    clock_wake_at(sched, next_us);
    return 0;
}

int transaction_flush(Sched *sched, GError **error)
{
    return commit(sched, SYNC_SOON, error);
}

int sched_sync(Sched *sched)
{
    return store_sync(sched->store, NULL);
}

void transaction_flush_soon(Sched *sched)
{
    clock_wake_at(sched, soonest_us(sched));
}

int sched_begin(Sched *sched, GError **error)
{
    g_assert(!sched->in_transaction);

    int result = transaction_flush(sched, error);
    sched->in_transaction = result == 0;
    sched->cluster_before = sched->last_cluster;
    return result;
}

int transaction_finish(Sched *sched, int result, Sync sync, GError **error)
{
    g_assert(sched->in_transaction);

    if (result == 0)
        result = commit(sched, sync, error);
    if (result != 0)
        undo(sched);
    sched->in_transaction = false;
    return result;
}

int sched_finish(Sched *sched, int result, GError **error)
{
    return transaction_finish(sched, result, SYNC_NOW, error);
}

const char *sched_store_problem(const Sched *sched)
{
    return store_problem(sched->store) ?: sched->store_problem;
}
