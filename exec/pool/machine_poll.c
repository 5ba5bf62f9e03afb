/* Keeping the list of the pool's machines fresh. */
#include <unistd.h>

#include "conf/attributes.h"
#include "conf/backport.h"
#include "exec/pool/core.h"

/* In poll intervals. */
#define FRESH_INTERVALS 12

typedef struct {
    Pool *pool;
    const Engine *engine;
    GPtrArray *ads;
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

/* With no job to follow or to place, nobody needs the list until somebody reads it. */
static gboolean on_due(gpointer data)
{
    Pool *pool = data;

    if (pool->machines->len > 0 && g_hash_table_size(pool->runs) == 0 &&
        !pool->listener->awaits_machines(pool->base.listener_data))
        return G_SOURCE_CONTINUE;
    machine_poll_start(pool);
    return G_SOURCE_REMOVE;
}

static void on_listed(void *data, const GError *error)
{
    MachinePoll *poll = data;
    Pool *pool = poll->pool;
    gint64 intervals = error && pool->machines->len == 0 ? 2 : FRESH_INTERVALS;

    pool->poll = NULL;
    pool->polled_us = g_get_monotonic_time();
    g_free(pool->poll_problem);
    pool->poll_problem = error ? g_strdup(error->message) : NULL;
    pool->poll_timer = g_timeout_add((guint)(intervals * pool->interval_us / 1000), on_due, pool);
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
    MachinePoll poll = {pool, pool->engine, ads_new()};
    Context daemon = {.uid = geteuid(), .gid = getegid(), .umask = 022};

    g_clear_handle_id(&pool->poll_timer, g_source_remove);
    pool->poll = owner_worker_start(pool, &daemon, &polling, memory_dup(&poll, sizeof poll));
}

void pool_refresh_machines(Pool *pool)
{
    if (!pool->poll &&
        g_get_monotonic_time() - pool->polled_us > FRESH_INTERVALS * pool->interval_us)
        machine_poll_start(pool);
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
