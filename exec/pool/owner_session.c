/* What to do next for one owner, and when. */
#include "exec/pool/core.h"

/* In parts of the poll interval. */
#define SOONEST_QUERY_DIVISOR 10
#define LONGEST_BACKOFF_FACTOR 12

static void pool_run_free(gpointer data)
{
    PoolRun *run = data;

    job_spec_free(run->job_spec);
    g_array_unref(run->signals);
    g_free(run->refusal);
    g_free(run->engine_id);
    g_free(run->told);
    g_free(run);
}

Outcome outcome_unknown(EndCause cause, const char *message)
{
    return (Outcome){.cause = cause,
                     .exit_code = -1,
                     .message = message,
                     .usage = {-1, -1, -1, -1, -1, -1, -1, -1}};
}

PoolRun *pool_run_new(OwnerSession *owner_session, RunId id)
{
    PoolRun *run = g_new0(PoolRun, 1);

    run->id = id;
    run->owner_session = owner_session;
    run->signals = g_array_new(FALSE, FALSE, sizeof(int));
    run->usage = outcome_unknown(END_LOST, NULL).usage;
    g_hash_table_replace(owner_session->pool->runs, &run->id, run);
    return run;
}

void pool_run_end(PoolRun *run, Outcome outcome)
{
    const Executor *executor = &run->owner_session->pool->base;

    if (run->has_ended)
        return;
    run->has_ended = true;
    executor->listener->ended(executor->listener_data, run->id, &outcome);
}

OwnerSession *owner_session_get(Pool *pool, Context *identity)
{
    OwnerSession *owner_session =
        g_hash_table_lookup(pool->owner_sessions, GUINT_TO_POINTER(identity->uid));

    if (!owner_session) {
        owner_session = g_new0(OwnerSession, 1);
        owner_session->pool = pool;
        owner_session->unsent = g_ptr_array_new();
        owner_session->sent = g_ptr_array_new();
        owner_session->spent = g_ptr_array_new();
        owner_session->involved = g_ptr_array_new();
        g_hash_table_insert(pool->owner_sessions, GUINT_TO_POINTER(identity->uid), owner_session);
    }
    context_ref(identity);
    context_unref(owner_session->identity);
    owner_session->identity = identity;
    return owner_session;
}

static void end_if_not_to_go(PoolRun *run)
{
    Outcome refused = outcome_unknown(END_SETUP_FAILED, run->refusal);

    if (!run->is_stopping && !run->is_withdrawing && !run->refusal)
        return;
    run->is_gone = true;
    pool_run_end(run, run->is_stopping || run->is_withdrawing ? outcome_unknown(END_STOPPED, NULL)
                                                              : refused);
}

static void drop_finished(OwnerSession *owner_session, GPtrArray *runs)
{
    guint kept = 0;

    for (guint i = 0; i < runs->len; i++) {
        PoolRun *run = runs->pdata[i];
        if (!run->batch)
            end_if_not_to_go(run);
        if (!run->is_forgotten || !run->is_gone) {
            runs->pdata[kept++] = run;
            continue;
        }
        if (run->batch && --run->batch->followed == 0)
            g_ptr_array_add(owner_session->spent, run->batch);
        pool_run_free(run);
    }
    g_ptr_array_set_size(runs, (gint)kept);
}

void owner_session_free(OwnerSession *owner_session)
{
    owner_worker_abandon(owner_session->owner_worker);
    g_clear_handle_id(&owner_session->timer, g_source_remove);
    drop_finished(owner_session, owner_session->sent);
    g_ptr_array_set_free_func(owner_session->unsent, pool_run_free);
    g_ptr_array_set_free_func(owner_session->sent, pool_run_free);
    g_ptr_array_unref(owner_session->unsent);
    g_ptr_array_unref(owner_session->sent);
    /* Quick, and it leaves a state directory that any engine may have next. */
    for (guint i = 0; i < owner_session->spent->len; i++)
        batch_erase(owner_session->spent->pdata[i]);
    g_ptr_array_unref(owner_session->spent);
    g_ptr_array_unref(owner_session->involved);
    context_unref(owner_session->identity);
    g_free(owner_session->submitting.problem);
    g_free(owner_session->asking.problem);
    g_free(owner_session);
}

static int erase_spent(EngineCall *call G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    batch_erase(((OwnerSession *)data)->spent->pdata[0]);
    return 0;
}

static void on_erased(void *data, const GError *error)
{
    OwnerSession *owner_session = data;

    g_ptr_array_remove_fast(owner_session->pool->batches,
                            g_ptr_array_remove_index_fast(owner_session->spent, 0));
    owner_session_owner_worker_done(owner_session, NULL, error);
}

static bool clear_away(OwnerSession *owner_session)
{
    static const OwnerWorkerKind erasing = {.work = erase_spent, .done = on_erased};

    if (owner_session->spent->len > 0)
        owner_session->owner_worker = owner_worker_start(
            owner_session->pool, owner_session->identity, &erasing, owner_session);
    return owner_session->owner_worker != NULL;
}

static gint64 next_work_us(const OwnerSession *owner_session)
{
    gint64 next_us = G_MAXINT64;

    for (guint i = 0; i < owner_session->sent->len && next_us == G_MAXINT64; i++)
        if (!((PoolRun *)owner_session->sent->pdata[i])->is_gone)
            next_us = MAX(owner_session->query_us, owner_session->asking.until_us);
    for (guint i = 0; i < owner_session->unsent->len; i++)
        if (!((PoolRun *)owner_session->unsent->pdata[i])->is_gone)
            return MIN(next_us, owner_session->submitting.until_us);
    return next_us;
}

static gboolean step(gpointer data)
{
    OwnerSession *owner_session = data;

    owner_session->timer = 0;
    if (owner_session->owner_worker)
        return G_SOURCE_REMOVE;
    drop_finished(owner_session, owner_session->unsent);
    drop_finished(owner_session, owner_session->sent);
    if (owner_session_give_orders(owner_session) || owner_session_query(owner_session) ||
        owner_session_submit(owner_session) || clear_away(owner_session))
        return G_SOURCE_REMOVE;

    gint64 next_us = next_work_us(owner_session);
    if (next_us != G_MAXINT64 && !owner_session->timer)
        owner_session->timer = g_timeout_add(
            (guint)(MAX(next_us - g_get_monotonic_time(), 0) / 1000 + 1), step, owner_session);
    return G_SOURCE_REMOVE;
}

void owner_session_wake(OwnerSession *owner_session)
{
    g_clear_handle_id(&owner_session->timer, g_source_remove);
    owner_session->timer = g_timeout_add(0, step, owner_session);
}

void owner_session_hurry(OwnerSession *owner_session)
{
    gint64 now_us = g_get_monotonic_time();

    owner_session->query_delay_us =
        owner_session->pool->config.poll_interval_s * G_USEC_PER_SEC / SOONEST_QUERY_DIVISOR;
    if (owner_session->query_us < now_us - owner_session->query_delay_us ||
        owner_session->query_us > now_us + owner_session->query_delay_us)
        owner_session->query_us = now_us + owner_session->query_delay_us;
    machine_poll_hurry(owner_session->pool);
}

static void back_off(const Pool *pool, Backoff *backoff, const GError *error)
{
    gint64 interval_us = pool->config.poll_interval_s * G_USEC_PER_SEC;

    if (error && !backoff->problem)
        g_message("%s: %s", pool->engine->title, error->message);
    if (!error && backoff->problem)
        g_message("%s answers again", pool->engine->title);
    g_free(backoff->problem);
    backoff->problem = error ? g_strdup(error->message) : NULL;
    backoff->delay_us =
        error ? CLAMP(backoff->delay_us * 2, interval_us / 2, interval_us * LONGEST_BACKOFF_FACTOR)
              : 0;
    backoff->until_us = g_get_monotonic_time() + backoff->delay_us;
}

void owner_session_owner_worker_done(OwnerSession *owner_session, Backoff *backoff,
                                     const GError *error)
{
    if (backoff)
        back_off(owner_session->pool, backoff, error);
    owner_session->owner_worker = NULL;
    g_ptr_array_set_size(owner_session->involved, 0);
    owner_session_wake(owner_session);
}
