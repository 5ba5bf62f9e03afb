/* What to do next for one owner, and when. */
#include "exec/pool/core.h"

/* In parts of the poll interval. */
#define SOONEST_LOOK_DIVISOR 10
#define LONGEST_BACKOFF_FACTOR 12

static void pool_run_free(gpointer data)
{
    PoolRun *run = data;

    job_spec_free(run->spec);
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

PoolRun *pool_run_new(OwnerSession *session, RunId id)
{
    PoolRun *run = g_new0(PoolRun, 1);

    run->id = id;
    run->session = session;
    run->signals = g_array_new(FALSE, FALSE, sizeof(int));
    run->usage = outcome_unknown(END_LOST, NULL).usage;
    g_hash_table_replace(session->pool->runs, &run->id, run);
    return run;
}

void pool_run_place(const PoolRun *run, const RunPlace *place)
{
    const Pool *pool = run->session->pool;

    if (run->bundle)
        bundle_placed(run->bundle, place);
    else
        pool->listener->placed(pool->base.listener_data, run->id, place);
}

void pool_run_end(PoolRun *run, Outcome outcome)
{
    const Executor *executor = &run->session->pool->base;

    if (run->has_ended)
        return;
    run->has_ended = true;
    if (run->bundle)
        bundle_ended(run->bundle, &outcome);
    else
        executor->listener->ended(executor->listener_data, run->id, &outcome);
}

OwnerSession *owner_session_get(Pool *pool, Context *identity)
{
    OwnerSession *session = g_hash_table_lookup(pool->sessions, GUINT_TO_POINTER(identity->uid));

    if (!session) {
        session = g_new0(OwnerSession, 1);
        session->pool = pool;
        session->unsent = g_ptr_array_new();
        session->sent = g_ptr_array_new();
        session->spent = g_ptr_array_new();
        session->involved = g_ptr_array_new();
        g_hash_table_insert(pool->sessions, GUINT_TO_POINTER(identity->uid), session);
    }
    context_ref(identity);
    context_unref(session->identity);
    session->identity = identity;
    return session;
}

static void end_if_not_to_go(PoolRun *run)
{
    Outcome refused = outcome_unknown(END_SETUP_FAILED, run->refusal);
    Outcome stopped = outcome_unknown(run->is_unheard ? END_NEVER_STARTED : END_STOPPED, NULL);

    if (!run->is_stopping && !run->is_withdrawing && !run->refusal)
        return;
    run->is_gone = true;
    pool_run_end(run, run->is_stopping || run->is_withdrawing ? stopped : refused);
}

static void drop_finished(OwnerSession *session, GPtrArray *runs)
{
    guint kept = 0;

    for (guint i = 0; i < runs->len; i++) {
        PoolRun *run = runs->pdata[i];
        if (!run->batch && !run->is_offered)
            end_if_not_to_go(run);
        if (!run->is_forgotten || !run->is_gone) {
            runs->pdata[kept++] = run;
            continue;
        }
        if (run->batch && --run->batch->followed == 0)
            g_ptr_array_add(session->spent, run->batch);
        pool_run_free(run);
    }
    g_ptr_array_set_size(runs, (gint)kept);
}

void owner_session_free(OwnerSession *session)
{
    owner_worker_abandon(session->worker);
    owner_worker_abandon(session->submitter);
    g_clear_handle_id(&session->timer, g_source_remove);
    drop_finished(session, session->sent);
    g_ptr_array_set_free_func(session->unsent, pool_run_free);
    g_ptr_array_set_free_func(session->sent, pool_run_free);
    g_ptr_array_unref(session->unsent);
    g_ptr_array_unref(session->sent);
    /* Quick, and it leaves a state directory that any engine may have next. */
    for (guint i = 0; i < session->spent->len; i++)
        batch_erase(session->spent->pdata[i]);
    g_ptr_array_unref(session->spent);
    g_ptr_array_unref(session->involved);
    context_unref(session->identity);
    g_free(session->submitting.problem);
    g_free(session->asking.problem);
    g_free(session);
}

static int erase_spent(EngineCall *call G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    batch_erase(((OwnerSession *)data)->spent->pdata[0]);
    return 0;
}

static void on_erased(void *data, const GError *error)
{
    OwnerSession *session = data;

    g_ptr_array_remove_fast(session->pool->batches,
                            g_ptr_array_remove_index_fast(session->spent, 0));
    owner_session_work_done(session, NULL, error);
}

static void clear_away(OwnerSession *session)
{
    static const OwnerWorkerKind erasing = {.work = erase_spent, .done = on_erased};

    if (session->spent->len > 0)
        session->worker = owner_worker_start(session->pool, session->identity, &erasing, session);
}

static gint64 next_work_us(const OwnerSession *session)
{
    gint64 next_us = G_MAXINT64;

    for (guint i = 0; !session->worker && i < session->sent->len && next_us == G_MAXINT64; i++)
        if (!((PoolRun *)session->sent->pdata[i])->is_gone)
            next_us = MIN(session->spool_us, MAX(session->query_us, session->asking.until_us));
    for (guint i = 0; !session->submitter && i < session->unsent->len; i++) {
        const PoolRun *run = session->unsent->pdata[i];
        if (!run->is_gone)
            next_us = MIN(next_us, MAX(run->retry_us, session->submitting.until_us));
    }
    return next_us;
}

static gboolean step(gpointer data)
{
    OwnerSession *session = data;

    session->timer = 0;
    drop_finished(session, session->unsent);
    if (!session->worker) {
        drop_finished(session, session->sent);
        if (!owner_session_give_orders(session) && !owner_session_query(session))
            clear_away(session);
    }
    if (!session->submitter)
        owner_session_submit(session);

    gint64 next_us = next_work_us(session);
    if (next_us != G_MAXINT64 && !session->timer)
        session->timer = g_timeout_add((guint)(MAX(next_us - g_get_monotonic_time(), 0) / 1000 + 1),
                                       step, session);
    return G_SOURCE_REMOVE;
}

void owner_session_wake(OwnerSession *session)
{
    g_clear_handle_id(&session->timer, g_source_remove);
    session->timer = g_timeout_add(0, step, session);
}

void owner_session_hurry(OwnerSession *session)
{
    gint64 soon_us;

    session->spool_delay_us = session->pool->interval_us / SOONEST_LOOK_DIVISOR;
    soon_us = g_get_monotonic_time() + session->spool_delay_us;
    session->spool_us = MIN(session->spool_us, soon_us);
    /* At once, a query would learn only that the engine has not looked at a new job yet. */
    if (session->query_us < soon_us - session->pool->interval_us)
        session->query_us = session->spool_us = soon_us;
}

void owner_session_back_off(OwnerSession *session, Backoff *backoff, const GError *error)
{
    const Pool *pool = session->pool;
    gint64 interval_us = pool->interval_us;

    if (error && !backoff->problem)
        g_message("%s: %s", pool->engine->title, error->message);
    if (!error && backoff->problem)
        g_message("the trouble with %s is over", pool->engine->title);
    g_free(backoff->problem);
    backoff->problem = error ? g_strdup(error->message) : NULL;
    backoff->delay_us =
        error ? CLAMP(backoff->delay_us * 2, interval_us / 2, interval_us * LONGEST_BACKOFF_FACTOR)
              : 0;
    backoff->until_us = g_get_monotonic_time() + backoff->delay_us;
}

void owner_session_work_done(OwnerSession *session, Backoff *backoff, const GError *error)
{
    if (backoff)
        owner_session_back_off(session, backoff, error);
    session->worker = NULL;
    g_ptr_array_set_size(session->involved, 0);
    owner_session_wake(session);
}
