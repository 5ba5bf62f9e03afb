/* Keeping the list of the pool's machines fresh. */
#include <unistd.h>

#include "conf/attributes.h"
#include "conf/backport.h"
#include "exec/pool/core.h"

/* In poll intervals, while none of our jobs comes or goes. */
#define QUIET_INTERVALS 12
/* A long list is asked for less often. */
#define REST_PER_POLL_TIME 50

typedef struct {
    Pool *pool;
    const Engine *engine;
    GPtrArray *ads;
    gint64 started_us;
} MachinePoll;

static void machine_poll_free(gpointer data)
{
    g_ptr_array_unref(((MachinePoll *)data)->ads);
    g_free(data);
}

static int compare_machines(gconstpointer a, gconstpointer b)
{
    return g_strcmp0(ad_string(*(Ad *const *)a, ATTR_Name), ad_string(*(Ad *const *)b, ATTR_Name));
}

static int list(EngineCall *call, void *data, GError **error)
{
    const MachinePoll *poll = data;
    int result = poll->engine->machines(call, poll->ads, error);

    g_ptr_array_sort(poll->ads, compare_machines);
    return result;
}

static gboolean on_due(gpointer data)
{
    ((Pool *)data)->poll_timer = 0;
    machine_poll_start(data);
    return G_SOURCE_REMOVE;
}

static void plan(Pool *pool, gint64 intervals)
{
    gint64 interval_us = pool->interval_us;
    gint64 due_us = pool->polled_us + CLAMP(pool->poll_took_us * REST_PER_POLL_TIME,
                                            intervals * interval_us, QUIET_INTERVALS * interval_us);

    g_clear_handle_id(&pool->poll_timer, g_source_remove);
    pool->poll_timer =
        g_timeout_add((guint)(MAX(due_us - g_get_monotonic_time(), 0) / 1000), on_due, pool);
}

static void on_listed(void *data, const GError *error)
{
    MachinePoll *poll = data;
    Pool *pool = poll->pool;

    pool->poll = NULL;
    pool->polled_us = g_get_monotonic_time();
    pool->poll_took_us = pool->polled_us - poll->started_us;
    g_free(pool->poll_problem);
    pool->poll_problem = error ? g_strdup(error->message) : NULL;
    plan(pool, pool->poll_again || error ? 1 : QUIET_INTERVALS);
    if (error)
        return;

    GPtrArray *before = pool->machines;
    pool->machines = poll->ads;
    poll->ads = before;
    if (pool->listener)
        pool->listener->machines_changed(pool->base.listener_data);
}

void machine_poll_start(Pool *pool)
{
    static const OwnerWorkerKind polling = {list, on_listed, machine_poll_free, false};
    MachinePoll poll = {pool, pool->engine, ads_new(), g_get_monotonic_time()};
    Context daemon = {.uid = geteuid(), .gid = getegid(), .umask = 022};

    pool->poll_again = false;
    pool->poll = owner_worker_start(pool, &daemon, &polling, memory_dup(&poll, sizeof poll));
}

void machine_poll_hurry(Pool *pool)
{
    if (pool->poll)
        pool->poll_again = true;
    else
        plan(pool, 1);
}

bool pool_machine_meets(const Ad *machine, const Ad *job, gint64 now_s)
{
    static const char *const totals[] = {ATTR_TotalCpus, ATTR_TotalMemory, ATTR_TotalGPUs,
                                         ATTR_TotalDisk};
    g_autoptr(Ad) empty = ad_new((Ad *)machine);

    for (guint i = 0; i < G_N_ELEMENTS(totals); i++)
        if (ad_get(machine, totals[i]))
            ad_set(empty, totals[i] + strlen("Total"), expr_ref(ad_get(machine, totals[i])));
    return expr_holds(ad_get(job, ATTR_Requirements), job, empty, now_s);
}
