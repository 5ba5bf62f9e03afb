/* Asking the engine about all of an owner's runs, and telling the listener what has changed. */
#include "conf/backport.h"
#include "exec/pool/core.h"

/* In poll intervals. A submission that was cut off may still be on its way, and a shared file
 * system may not show a result yet, so a run must stay unknown this long to count as lost. */
#define MISSING_INTERVALS 2
#define CANCEL_AGAIN_INTERVALS 6
/* A slow file system is kept busy with our reading for at most a part of its time. */
#define REST_PER_QUERY_TIME 4
/* Queries leave this part of the allowance to the list of machines. */
#define MACHINES_SHARE_DIVISOR 8

typedef struct {
    OwnerSession *session;
    const Engine *engine;
    GPtrArray *statuses;
    gint64 asked_us;
    bool is_of_spool;
} Query;

void engine_status_clear(EngineStatus *status)
{
    g_free(status->id);
    g_free(status->reason);
    g_free(status->machine);
}

static void status_free(gpointer status)
{
    engine_status_clear(status);
    g_free(status);
}

static void query_free(gpointer data)
{
    g_ptr_array_unref(((Query *)data)->statuses);
    g_free(data);
}

static int ask(EngineCall *call, void *data, GError **error)
{
    const Query *query = data;

    return (query->is_of_spool ? query->engine->read_spool : query->engine->query)(
        call, (EngineStatus **)query->statuses->pdata, query->statuses->len, error);
}

static gint64 intervals_us(const PoolRun *run, gint64 count)
{
    return run->session->pool->interval_us * count;
}

/* True if it was news. */
static bool place(PoolRun *run, PlaceState state, const EngineStatus *status)
{
    bool has_reason = status->state != ENGINE_ENDED &&
                      (state == PLACE_REMOVED) == (status->state == ENGINE_REMOVED);
    RunPlace standing = {.state = state,
                         .id = run->engine_id,
                         .reason = has_reason ? status->reason : NULL,
                         .machine = status->machine,
                         .is_hopeless = status->is_hopeless,
                         .hold_code = status->outcome.hold_code,
                         .started_us = status->started_us};
    g_autofree char *text =
        g_strdup_printf("%d %d %" G_GINT64_FORMAT " %s", state, status->is_hopeless,
                        status->started_us, standing.reason ?: "");

    if (run->has_ended || g_strcmp0(text, run->told) == 0)
        return false;
    g_free(run->told);
    run->told = g_steal_pointer(&text);
    run->has_started |= state == PLACE_RUNNING;
    pool_run_place(run, &standing);
    return true;
}

static void report_usage(PoolRun *run, const Usage *usage)
{
    const Executor *executor = &run->session->pool->base;

    if (run->has_ended || run->bundle || usage->peak_memory_kib < 0 ||
        memcmp(usage, &run->usage, sizeof *usage) == 0)
        return;
    run->usage = *usage;
    executor->listener->usage(executor->listener_data, run->id, usage);
}

/* An order to leave may have come too early, or have been lost. */
static void insist(PoolRun *run, const EngineStatus *status)
{
    bool must_go = run->is_stopping || run->is_forgotten;
    gint64 now_us = g_get_monotonic_time();

    if ((!must_go && (!run->is_withdrawing || status->state == ENGINE_RUNNING)) ||
        now_us < run->cancel_again_us)
        return;
    run->cancel_again_us = now_us + intervals_us(run, CANCEL_AGAIN_INTERVALS);
    run->orders |=
        order_bit(must_go || status->state == ENGINE_HELD ? ENGINE_CANCEL : ENGINE_WITHDRAW);
}

static bool hear_missing(PoolRun *run, const Query *query)
{
    bool had_arrived = run->batch->is_accepted || run->engine_id;
    g_autofree char *message = g_strdup_printf("%s has forgotten it", query->engine->title);

    if (!run->missing_us)
        run->missing_us = g_get_monotonic_time();
    if (!(had_arrived && (run->is_stopping || run->is_forgotten)) &&
        query->asked_us - run->missing_us < intervals_us(run, MISSING_INTERVALS))
        return false;
    run->is_gone = true;
    pool_run_end(run, had_arrived ? outcome_unknown(END_LOST, message)
                                  : outcome_unknown(END_NEVER_STARTED, NULL));
    return true;
}

static void hear_end(PoolRun *run, const EngineStatus *status)
{
    Outcome outcome = status->outcome;
    bool is_removed = status->state == ENGINE_REMOVED;
    bool was_ours = run->is_stopping || run->is_withdrawing;

    run->is_gone = !status->lingers;
    if (status->started_us > 0 ||
        (!is_removed && (outcome.cause == END_EXITED || outcome.cause == END_MEMORY)))
        place(run, PLACE_RUNNING, status);
    if (is_removed && !was_ours)
        place(run, PLACE_REMOVED, status);
    if (is_removed)
        outcome.cause = END_STOPPED;
    outcome.message =
        is_removed && was_ours ? "it started just as it was being withdrawn" : status->reason;
    if (status->is_unmeasured && outcome.cause == END_EXITED)
        outcome.message = "RunWarning=its memory use is not known, since its work ran in "
                          "steps that were too short or on other nodes\n";
    else if (outcome.usage.peak_memory_kib < run->usage.peak_memory_kib)
        outcome.usage = run->usage;
    pool_run_end(run, outcome);
}

/* True if there was news. */
static bool hear(PoolRun *run, const EngineStatus *status, const Query *query)
{
    static const PlaceState places[] = {[ENGINE_WAITING] = PLACE_WAITING,
                                        [ENGINE_HELD] = PLACE_HELD,
                                        [ENGINE_RUNNING] = PLACE_RUNNING};

    run->is_listed = status->state != ENGINE_UNKNOWN && status->id;
    if (status->state == ENGINE_UNKNOWN)
        return hear_missing(run, query);
    run->missing_us = 0;
    run->is_unheard = false;
    /* A submission that seemed to fail has arrived. */
    if (!run->engine_id && run->session->unsent->len == 0)
        owner_session_back_off(run->session, &run->session->submitting, NULL);
    if (!run->engine_id)
        run->engine_id = g_strdup(status->id);
    insist(run, status);
    if (status->state == ENGINE_REMOVED || status->state == ENGINE_ENDED) {
        bool is_news = !run->has_ended;
        hear_end(run, status);
        return is_news;
    }
    if (status->state == ENGINE_HELD && run->orders & order_bit(ENGINE_RELEASE))
        return false;

    bool is_news = place(run, places[status->state], status);
    if (status->state == ENGINE_RUNNING)
        report_usage(run, &status->outcome.usage);
    return is_news;
}

static bool is_news_of_spool(const PoolRun *run, const EngineStatus *status)
{
    if (status->state == ENGINE_RUNNING)
        return !run->has_started && status->machine;
    return status->state == ENGINE_ENDED && status->outcome.cause == END_EXITED;
}

static void on_answered(void *data, const GError *error)
{
    const Query *query = data;
    OwnerSession *session = query->session;
    gint64 interval_us = session->pool->interval_us;
    gint64 now_us = g_get_monotonic_time();
    gint64 rest_us = (now_us - query->asked_us) * REST_PER_QUERY_TIME;
    bool has_news = false;

    for (guint i = 0; !error && i < session->involved->len; i++) {
        PoolRun *run = session->involved->pdata[i];
        if (!query->is_of_spool || is_news_of_spool(run, query->statuses->pdata[i]))
            has_news |= hear(run, query->statuses->pdata[i], query);
    }
    if (!query->is_of_spool)
        session->query_us = now_us + interval_us + interval_us / MACHINES_SHARE_DIVISOR;
    session->spool_delay_us += session->spool_delay_us / 4;
    if (has_news || !session->spool_delay_us)
        owner_session_hurry(session);
    session->spool_delay_us = MIN(session->spool_delay_us, 2 * interval_us);
    session->spool_us = now_us + MAX(session->spool_delay_us, rest_us);
    owner_session_work_done(session, query->is_of_spool ? NULL : &session->asking, error);
}

bool owner_session_query(OwnerSession *session)
{
    static const OwnerWorkerKind asking = {ask, on_answered, query_free, false};
    const Engine *engine = session->pool->engine;
    gint64 now_us = g_get_monotonic_time();
    bool is_of_spool = now_us < session->query_us || now_us < session->asking.until_us;

    if (is_of_spool && now_us < session->spool_us)
        return false;
    session->spool_us = G_MAXINT64;

    g_autoptr(GPtrArray) statuses = g_ptr_array_new_with_free_func(status_free);
    for (guint i = 0; i < session->sent->len; i++) {
        PoolRun *run = session->sent->pdata[i];
        if (run->is_gone || (is_of_spool && (!engine->read_spool || !run->is_listed ||
                                             run->is_stopping || run->has_ended)))
            continue;
        EngineStatus status = {.token = run->batch->token,
                               .spool = run->batch->spool,
                               .index = run->index,
                               .id = g_strdup(run->engine_id),
                               .was_running = run->has_started,
                               .outcome = outcome_unknown(END_EXITED, NULL)};
        g_ptr_array_add(statuses, memory_dup(&status, sizeof status));
        g_ptr_array_add(session->involved, run);
    }
    if (statuses->len == 0)
        return false;

    Query query = {session, engine, g_steal_pointer(&statuses), now_us, is_of_spool};
    session->worker = owner_worker_start(session->pool, session->identity, &asking,
                                         memory_dup(&query, sizeof query));
    return true;
}
