#include "sched/commit/commit.h"

#include "sched/commit/machine_size.h"
#include "sched/core/batch.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/index.h"
#include "sched/core/placement.h"
#include "sched/core/quota.h"
#include "sched/core/settings.h"
#include "sched/core/shared.h"
#include "sched/core/task.h"
#include "sched/dag/hooks.h"
#include "sched/match/group.h"
#include "sched/match/limit.h"
#include "sched/match/machine.h"
#include "sched/match/match.h"
#include "sched/policy/retention.h"
#include "sched/policy/yield.h"
#include "sched/run/report.h"
#include "sched/run/run.h"
#include "sched/slot.h"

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
    g_hash_table_foreach(sched->transaction->statistics, put_record, sched->store);
    store_commit(sched->store, NULL);
}

static bool has_anything_to_save(const Sched *sched)
{
    for (guint i = 0; i < sched->transaction->jobs->len; i++)
        if (((Job *)sched->transaction->jobs->pdata[i])->before->unsaved)
            return true;
    return g_hash_table_size(sched->transaction->records) > 0 || machine_has_edits(sched->machine);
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
    report_save(sched);
    for (guint i = 0; i < sched->transaction->jobs->len; i++)
        save_job(sched, sched->transaction->jobs->pdata[i]);
    machine_save_edits(sched);
    g_hash_table_foreach(sched->transaction->records, put_record, sched->store);
    /* While the last cluster has a job, that tells its number, and a commit is a page shorter. */
    bool records_cluster =
        sched->transaction->last_cluster != sched->transaction->recorded_cluster &&
        !index_next(sched, job_id_make(sched->transaction->last_cluster, 0) - 1);
    if (records_cluster)
        store_put_last_cluster(sched->store, sched->transaction->last_cluster);

    bool records_clock = save_clock(sched);
    int result = store_commit(sched->store, error);
    if (result == 0) {
        if (records_clock)
            clock_saved(sched);
        sched->transaction->stored_cluster = sched->transaction->last_cluster;
        if (records_cluster)
            sched->transaction->recorded_cluster = sched->transaction->last_cluster;
        g_hash_table_remove_all(sched->transaction->records);
        shared_saved(sched);
        report_saved(sched);
    }
    return result;
}

static bool needs_sync(const Sched *sched)
{
    return sched->placements[0]->needs_sync && sched->placements[0]->needs_sync(sched);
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

static void announce_job(Sched *sched, Job *job, const Snapshot *before, const BatchMove *batches)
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

    change.batch = batches->now;
    change.old_batch = batches->before;
    if (job->claim && job_slot(job))
        slot_touch(sched, job_slot(job));
    for (guint i = 0; i < sched->transaction->observers->len; i++) {
        const Observer *observer = &g_array_index(sched->transaction->observers, Observer, i);
        if (observer->calls->job_changed)
            observer->calls->job_changed(observer->data, &change);
    }
}

static gboolean announce_slot(gpointer slot, gpointer existed, gpointer data)
{
    Sched *sched = data;
    bool exists = slot_exists(sched, slot);
    SlotChange change = !exists ? SLOT_DELETED : existed ? SLOT_CHANGED : SLOT_CREATED;

    for (guint i = 0; (exists || existed) && i < sched->transaction->observers->len; i++) {
        const Observer *observer = &g_array_index(sched->transaction->observers, Observer, i);
        if (observer->calls->slot_changed)
            observer->calls->slot_changed(observer->data, slot, change);
    }
    return TRUE;
}

static GPtrArray *take_changed(Sched *sched)
{
    GPtrArray *changed = sched->transaction->jobs;

    sched->transaction->jobs = g_ptr_array_new();
    return changed;
}

static void publish(Sched *sched)
{
    g_autoptr(GPtrArray) changed = take_changed(sched);
    g_autoptr(GPtrArray) snapshots = g_ptr_array_sized_new(changed->len);
    BatchMove *moves = g_new(BatchMove, changed->len);

    events_reset(sched, true);
    machine_keep_edits(sched->machine);
    /* Observers may look at any job, so all are committed before the first is announced. */
    for (guint i = 0; i < changed->len; i++) {
        Job *job = changed->pdata[i];
        moves[i] = batch_count(job);
        g_ptr_array_add(snapshots, g_steal_pointer(&job->before));
        if (!job->claim)
            ad_compact(job->ad, i > 0 ? ((Job *)changed->pdata[i - 1])->ad : NULL);
        quota_count(job);
        run_reconcile(job);
    }
    run_send_signals(sched);

    for (guint i = 0; i < changed->len; i++) {
        Job *job = changed->pdata[i];
        announce_job(sched, job, snapshots->pdata[i], &moves[i]);
        snapshot_free(sched, snapshots->pdata[i]);
        if (job->dropped) {
            sched->executor->ops->discard_output(sched->executor, job->id);
            job_free(job);
        }
    }
    g_free(moves);
    batches_announce(sched);
    g_hash_table_foreach_remove(sched->transaction->slots, announce_slot, sched);
    for (guint i = 0; i < sched->transaction->observers->len; i++) {
        const Observer *observer = &g_array_index(sched->transaction->observers, Observer, i);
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
    if (settings_undo(sched)) {
        machine_follow_size(sched);
        limits_changed(sched, true);
    }
    shared_drop_unused(sched);
    events_reset(sched, false);
    g_hash_table_remove_all(sched->transaction->records);
    g_array_set_size(sched->transaction->signals, 0);
    sched->transaction->last_cluster = sched->transaction->cluster_before;
    dags_undo(sched);
    transaction_flush_soon(sched);
}

static void note_store_problem(Sched *sched, const GError *problem)
{
    if (problem && !sched->transaction->problem)
        g_message("%s", problem->message);
    if (!problem && sched->transaction->problem)
        g_message("the store can be written again");
    g_free(sched->transaction->problem);
    sched->transaction->problem = problem ? g_strdup(problem->message) : NULL;
}

static int commit(Sched *sched, Sync sync, bool at_start, GError **error)
{
    bool was_failing = store_needs_commit(sched->store);

    if (sched->transaction->jobs->len > 0 || sched->matcher->is_due || store_is_full(sched->store))
        store_look_for_room(sched->store);
    sched_settle(sched, at_start);
    if (!sched->transaction->is_open &&
        sched->transaction->statistics_due_us <= sched_now_us(sched)) {
        g_hash_table_foreach_steal(sched->transaction->statistics, make_record,
                                   sched->transaction->records);
        sched->transaction->statistics_due_us = SCHED_NEVER;
    }
    /* A write that changes nothing may rest on what the daemon has just changed. */
    if (has_anything_to_save(sched) || was_failing ||
        (sync == SYNC_NOW && store_sync(sched->store, NULL) < 0)) {
        GError *problem = NULL;
        int result = save_in_room(sched, needs_sync(sched) ? SYNC_NOW : sync, &problem);
        note_store_problem(sched, problem);
        if (result < 0) {
            g_propagate_error(error, problem);
            sched->transaction->retry_us = transaction_next_retry_us(sched);
            transaction_flush_soon(sched);
            return result;
        }
    }
    if (was_failing || sched->transaction->jobs->len > 0 || sched->transaction->signals->len > 0 ||
        g_hash_table_size(sched->transaction->slots) > 0 || batches_have_news(sched))
        publish(sched);

    gint64 next_us = MIN(timers_next_us(sched), retention_next_us(sched));
    next_us = MIN(next_us, MIN(sched->matcher->again_us, sched->transaction->statistics_due_us));
    next_us = MIN(next_us, yield_next_us(sched));
    if (tasks_are_due(sched))
        next_us = MIN(next_us, transaction_soonest_us(sched));
    if (store_is_full(sched->store))
        next_us = MIN(next_us, transaction_next_retry_us(sched));
    clock_wake_at(sched, next_us);
    return 0;
}

int transaction_flush(Sched *sched, GError **error)
{
    return commit(sched, SYNC_SOON, false, error);
}

void transaction_flush_loaded(Sched *sched)
{
    commit(sched, SYNC_SOON, true, NULL);
}

int sched_sync(Sched *sched)
{
    return store_sync(sched->store, NULL);
}

int sched_begin(Sched *sched, GError **error)
{
    g_assert(!sched->transaction->is_open);

    int result = transaction_flush(sched, error);
    sched->transaction->is_open = result == 0;
    settings_keep(sched);
    sched->transaction->cluster_before = sched->transaction->last_cluster;
    return result;
}

int transaction_finish(Sched *sched, int result, Sync sync, GError **error)
{
    g_assert(sched->transaction->is_open);

    if (result == 0)
        result = commit(sched, sync, false, error);
    if (result != 0)
        undo(sched);
    sched->transaction->is_open = false;
    return result;
}

/* A loss of power would end such a job's caller, and with that the job. */
static bool adds_only_a_waited_job(const Sched *sched)
{
    const GPtrArray *jobs = sched->transaction->jobs;
    const Job *job = jobs->len == 1 ? jobs->pdata[0] : NULL;

    return job && !job->before->ad && job_expr(job, ATTR_CallerSocket);
}

int sched_finish(Sched *sched, int result, GError **error)
{
    return transaction_finish(sched, result, adds_only_a_waited_job(sched) ? SYNC_SOON : SYNC_NOW,
                              error);
}

const char *sched_store_problem(const Sched *sched)
{
    return store_problem(sched->store) ?: sched->transaction->problem;
}
