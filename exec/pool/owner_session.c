/* What to do next for one owner, and when. */
#include "exec/pool/core.h"

/* In parts of the poll interval. */
#define SOONEST_QUERY_DIVISOR 10
#define LONGEST_BACKOFF_FACTOR 12

static void pool_run_free(gpointer data)
{
    PoolRun *run = data;

    parcel_free(run->parcel);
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

PoolRun *pool_run_new(Lane *lane, RunId id)
{
    PoolRun *run = g_new0(PoolRun, 1);

    run->id = id;
    run->lane = lane;
    run->signals = g_array_new(FALSE, FALSE, sizeof(int));
    run->usage = outcome_unknown(END_LOST, NULL).usage;
    g_hash_table_replace(lane->pool->runs, &run->id, run);
    return run;
}

void pool_run_end(PoolRun *run, Outcome outcome)
{
    const Executor *executor = &run->lane->pool->base;

    if (run->has_ended)
        return;
    run->has_ended = true;
    executor->listener->ended(executor->listener_data, run->id, &outcome);
}

Lane *lane_get(Pool *pool, Context *identity)
{
    Lane *lane = g_hash_table_lookup(pool->lanes, GUINT_TO_POINTER(identity->uid));

    if (!lane) {
        lane = g_new0(Lane, 1);
        lane->pool = pool;
        lane->unsent = g_ptr_array_new();
        lane->sent = g_ptr_array_new();
        lane->spent = g_ptr_array_new();
        lane->involved = g_ptr_array_new();
        g_hash_table_insert(pool->lanes, GUINT_TO_POINTER(identity->uid), lane);
    }
    context_ref(identity);
    context_unref(lane->identity);
    lane->identity = identity;
    return lane;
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

static void drop_finished(Lane *lane, GPtrArray *runs)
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
            g_ptr_array_add(lane->spent, run->batch);
        pool_run_free(run);
    }
    g_ptr_array_set_size(runs, (gint)kept);
}

void lane_free(Lane *lane)
{
    errand_abandon(lane->errand);
    g_clear_handle_id(&lane->timer, g_source_remove);
    drop_finished(lane, lane->sent);
    g_ptr_array_set_free_func(lane->unsent, pool_run_free);
    g_ptr_array_set_free_func(lane->sent, pool_run_free);
    g_ptr_array_unref(lane->unsent);
    g_ptr_array_unref(lane->sent);
    /* Quick, and it leaves a state directory that any engine may have next. */
    for (guint i = 0; i < lane->spent->len; i++)
        batch_erase(lane->spent->pdata[i]);
    g_ptr_array_unref(lane->spent);
    g_ptr_array_unref(lane->involved);
    context_unref(lane->identity);
    g_free(lane->submitting.problem);
    g_free(lane->asking.problem);
    g_free(lane);
}

static int erase_spent(EngineCall *call G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    batch_erase(((Lane *)data)->spent->pdata[0]);
    return 0;
}

static void on_erased(void *data, const GError *error)
{
    Lane *lane = data;

    g_ptr_array_remove_fast(lane->pool->batches, g_ptr_array_remove_index_fast(lane->spent, 0));
    lane_errand_done(lane, NULL, error);
}

static bool clear_away(Lane *lane)
{
    static const ErrandKind erasing = {.work = erase_spent, .done = on_erased};

    if (lane->spent->len > 0)
        lane->errand = errand_start(lane->pool, lane->identity, &erasing, lane);
    return lane->errand != NULL;
}

static gint64 next_work_us(const Lane *lane)
{
    gint64 next_us = G_MAXINT64;

    for (guint i = 0; i < lane->sent->len && next_us == G_MAXINT64; i++)
        if (!((PoolRun *)lane->sent->pdata[i])->is_gone)
            next_us = MAX(lane->query_us, lane->asking.until_us);
    for (guint i = 0; i < lane->unsent->len; i++)
        if (!((PoolRun *)lane->unsent->pdata[i])->is_gone)
            return MIN(next_us, lane->submitting.until_us);
    return next_us;
}

static gboolean step(gpointer data)
{
    Lane *lane = data;

    lane->timer = 0;
    if (lane->errand)
        return G_SOURCE_REMOVE;
    drop_finished(lane, lane->unsent);
    drop_finished(lane, lane->sent);
    if (lane_give_orders(lane) || lane_query(lane) || lane_submit(lane) || clear_away(lane))
        return G_SOURCE_REMOVE;

    gint64 next_us = next_work_us(lane);
    if (next_us != G_MAXINT64 && !lane->timer)
        lane->timer =
            g_timeout_add((guint)(MAX(next_us - g_get_monotonic_time(), 0) / 1000 + 1), step, lane);
    return G_SOURCE_REMOVE;
}

void lane_wake(Lane *lane)
{
    g_clear_handle_id(&lane->timer, g_source_remove);
    lane->timer = g_timeout_add(0, step, lane);
}

void lane_hurry(Lane *lane)
{
    gint64 now_us = g_get_monotonic_time();

    lane->query_delay_us =
        lane->pool->config.poll_interval_s * G_USEC_PER_SEC / SOONEST_QUERY_DIVISOR;
    if (lane->query_us < now_us - lane->query_delay_us ||
        lane->query_us > now_us + lane->query_delay_us)
        lane->query_us = now_us + lane->query_delay_us;
    survey_hurry(lane->pool);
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

void lane_errand_done(Lane *lane, Backoff *backoff, const GError *error)
{
    if (backoff)
        back_off(lane->pool, backoff, error);
    lane->errand = NULL;
    g_ptr_array_set_size(lane->involved, 0);
    lane_wake(lane);
}
