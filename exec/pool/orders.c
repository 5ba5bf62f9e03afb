/* Giving the engine the orders that are due: one command for all the jobs that get the same. */
#include "conf/backport.h"
#include "exec/pool/core.h"

#define IDS_PER_ORDER_MAX 1000

typedef struct {
    OwnerSession *session;
    const Engine *engine;
    EngineOrder order;
    int signal;
    char **ids;
} Ordering;

static void ordering_free(gpointer data)
{
    g_strfreev(((Ordering *)data)->ids);
    g_free(data);
}

static int give(EngineCall *call, void *data, GError **error)
{
    const Ordering *ordering = data;

    return ordering->engine->order(call, ordering->order, ordering->signal,
                                   (const char *const *)ordering->ids, error);
}

static void on_given(void *data, const GError *error)
{
    const Ordering *ordering = data;
    OwnerSession *session = ordering->session;

    for (guint i = 0; !error && i < session->involved->len; i++) {
        PoolRun *run = session->involved->pdata[i];
        if (ordering->order == ENGINE_SIGNAL)
            g_array_remove_index(run->signals, 0);
        run->orders &= ~order_bit(ordering->order);
        /* Whether it worked is news in either case. */
        g_clear_pointer(&run->told, g_free);
    }
    owner_session_hurry(session);
    owner_session_work_done(session, &session->asking, error);
}

/* False if none is due. Signals go first, since one may be the warning before a cancellation. */
static bool next_order(const PoolRun *run, EngineOrder *order, int *signal)
{
    if (!run->is_listed || run->is_gone || (!run->orders && run->signals->len == 0))
        return false;
    *signal = run->signals->len > 0 ? g_array_index(run->signals, int, 0) : 0;
    *order = *signal ? ENGINE_SIGNAL : (EngineOrder)g_bit_nth_lsf(run->orders, -1);
    return true;
}

bool owner_session_give_orders(OwnerSession *session)
{
    static const OwnerWorkerKind ordering = {give, on_given, ordering_free, false};
    g_autoptr(GPtrArray) ids = strv_new();
    Ordering first = {.session = session, .engine = session->pool->engine};
    EngineOrder order;
    int signal;

    /* An engine that was down may have lost jobs, and given their ids to others: ask it first. */
    if (session->asking.problem)
        return false;
    for (guint i = 0; i < session->sent->len && session->involved->len < IDS_PER_ORDER_MAX; i++) {
        PoolRun *run = session->sent->pdata[i];
        if (!next_order(run, &order, &signal) ||
            (session->involved->len > 0 && (order != first.order || signal != first.signal)))
            continue;
        first.order = order;
        first.signal = signal;
        g_ptr_array_add(session->involved, run);
        strv_add(ids, run->engine_id);
    }
    if (session->involved->len == 0)
        return false;
    first.ids = strv_end(ids);
    session->worker = owner_worker_start(session->pool, session->identity, &ordering,
                                         memory_dup(&first, sizeof first));
    return true;
}
