/* Rebuilds the queue from the store. */
#include "conf/backport.h"
#include "exec/account.h"
#include "sched/commit/commit.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/index.h"
#include "sched/core/settings.h"
#include "sched/core/shared.h"
#include "sched/core/task.h"
#include "sched/core/transaction.h"
#include "sched/match/claim.h"
#include "sched/match/machine.h"
#include "sched/match/share.h"
#include "sched/run/report.h"

#define LARGE_VALUE_BYTES 4096

typedef struct {
    Sched *sched;
    GHashTable *shared_by_row;
    GHashTable *large_values; /* by the checksum of their text */
    Ad *last_ad;
} Loading;

static bool load_shared(void *data, gint64 row, SharedKind kind, GBytes *bytes)
{
    Loading *loading = data;
    Shared *shared = shared_restore(loading->sched, row, kind, bytes, loading->shared_by_row);

    if (shared)
        g_hash_table_insert(loading->shared_by_row, memory_dup(&row, sizeof row), shared);
    return shared != NULL;
}

static bool load_record(void *data, const char *key, const char *value)
{
    Sched *sched = ((Loading *)data)->sched;

    if (g_str_has_prefix(key, RECORD_ESTIMATE))
        estimator_restore(sched->estimator, key + strlen(RECORD_ESTIMATE), value);
    else if (g_str_has_prefix(key, RECORD_SETTING))
        settings_restore(sched, key + strlen(RECORD_SETTING), value);
    else if (strcmp(key, RECORD_CLOCK) == 0)
        return clock_restore(sched, value);
    else if (g_str_has_prefix(key, RECORD_SHARE))
        return share_restore(sched, key + strlen(RECORD_SHARE), value);
    else if (g_str_has_prefix(key, RECORD_LARGE_ORDER))
        return large_order_restore(sched, key, value);
    else if (g_str_has_prefix(key, RECORD_REPORT))
        return report_restore(sched, key, value);
    else if (g_str_has_prefix(key, RECORD_SLOT))
        return machine_restore_edits(sched, key + strlen(RECORD_SLOT), value);
    return true;
}

/* One order can give many jobs the same large value, and each row has its own copy. */
static void share_if_large(const char *name, Expr *expr, void *data)
{
    Loading *loading = data;

    if (expr_bytes(expr) < LARGE_VALUE_BYTES)
        return;

    g_autofree char *text = expr_text(expr);
    g_autofree char *sum = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);
    Expr *known = g_hash_table_lookup(loading->large_values, sum);
    if (known)
        ad_set(loading->last_ad, name, expr_ref(known));
    else
        g_hash_table_insert(loading->large_values, g_steal_pointer(&sum), expr);
}

static bool load_job(void *data, const JobRow *row)
{
    Loading *loading = data;
    Shared *common = g_hash_table_lookup(loading->shared_by_row, &row->common_row);
    Shared *context = g_hash_table_lookup(loading->shared_by_row, &row->context_row);

    if (!common || !shared_ad(common) || !context || !shared_identity(context))
        return false;

    Job *job = g_new0(Job, 1);
    job->id = row->id;
    job->state = row->state;
    job->listed = row->listed;
    job->modified_us = row->modified_us;
    job->common = shared_retain(common);
    job->context = shared_retain(context);
    job->ad = ad_ref(row->ad);
    ad_compact(job->ad, loading->last_ad);
    loading->last_ad = job->ad;
    ad_each_own(job->ad, share_if_large, loading);
    ad_set_parent(job->ad, shared_ad(common));
    account_load(shared_context(context)->uid);
    job->owner = owner_get(loading->sched, shared_identity(context)->uid);
    job_reindex(job);
    job_unsettle(job);
    return true;
}

static void release_loaded(gpointer row G_GNUC_UNUSED, gpointer shared, gpointer sched)
{
    shared_release(sched, shared);
}

/* Anywhere else it would be taken for a lost run of ours, and started again. */
static int check_foreign_jobs(const Sched *sched, GError **error)
{
    g_autoptr(GPtrArray) jobs = claim_holders(sched);

    for (guint i = 0; i < jobs->len; i++) {
        const Job *job = jobs->pdata[i];
        const char *engine = ad_string(job->ad, NOTE_POOL_ENGINE);
        if (engine && g_strcmp0(engine, pool_engine_name(sched->config->pool.engine)) != 0)
            return refuse_with_cure(
                error, EBUSY,
                "mount with that pool.engine, and adopt = false, until they have ended",
                "the state directory follows jobs that are with the engine \"%s\"", engine);
    }
    return 0;
}

int sched_load(Sched *sched, GError **error)
{
    static const StoreLoader loader = {load_shared, load_record, load_job};
    g_autoptr(GHashTable) by_row = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    g_autoptr(GHashTable) large = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    sched->transaction->last_cluster = sched->transaction->stored_cluster =
        store_last_cluster(sched->store);

    int result = store_load(sched->store, &loader, &(Loading){sched, by_row, large, NULL}, error);
    if (result == 0)
        events_load(sched);
    tasks_pause_all_owners(sched);
    g_hash_table_foreach(by_row, release_loaded, sched);
    return result ?: check_foreign_jobs(sched, error);
}
