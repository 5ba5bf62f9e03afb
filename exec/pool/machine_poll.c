/* Keeping the list of the pool's machines fresh. */
#include <unistd.h>

#include "conf/backport.h"
#include "exec/pool/core.h"

/* In poll intervals, while none of our jobs comes or goes. */
#define QUIET_INTERVALS 12
/* A long list is asked for less often. */
#define REST_PER_SURVEY_TIME 50

typedef struct {
    Pool *pool;
    const Engine *engine;
    GPtrArray *ads;
    gint64 started_us;
} Survey;

static void survey_free(gpointer data)
{
    g_ptr_array_unref(((Survey *)data)->ads);
    g_free(data);
}

static int compare_machines(gconstpointer a, gconstpointer b)
{
    return g_strcmp0(ad_string(*(Ad *const *)a, "Name"), ad_string(*(Ad *const *)b, "Name"));
}

static int list(EngineCall *call, void *data, GError **error)
{
    const Survey *survey = data;
    int result = survey->engine->machines(call, survey->ads, error);

    g_ptr_array_sort(survey->ads, compare_machines);
    return result;
}

static gboolean on_due(gpointer data)
{
    ((Pool *)data)->survey_timer = 0;
    survey_start(data);
    return G_SOURCE_REMOVE;
}

static void plan(Pool *pool, gint64 intervals)
{
    gint64 interval_us = pool->config.poll_interval_s * G_USEC_PER_SEC;
    gint64 due_us =
        pool->surveyed_us + CLAMP(pool->survey_took_us * REST_PER_SURVEY_TIME,
                                  intervals * interval_us, QUIET_INTERVALS * interval_us);

    g_clear_handle_id(&pool->survey_timer, g_source_remove);
    pool->survey_timer =
        g_timeout_add((guint)(MAX(due_us - g_get_monotonic_time(), 0) / 1000), on_due, pool);
}

static void on_listed(void *data, const GError *error)
{
    Survey *survey = data;
    Pool *pool = survey->pool;

    pool->survey = NULL;
    pool->surveyed_us = g_get_monotonic_time();
    pool->survey_took_us = pool->surveyed_us - survey->started_us;
    g_free(pool->survey_problem);
    pool->survey_problem = error ? g_strdup(error->message) : NULL;
    plan(pool, pool->survey_again || error ? 1 : QUIET_INTERVALS);
    if (error)
        return;

    GPtrArray *before = pool->machines;
    pool->machines = survey->ads;
    survey->ads = before;
    if (pool->listener)
        pool->listener->machines_changed(pool->base.listener_data);
}

void survey_start(Pool *pool)
{
    static const ErrandKind surveying = {list, on_listed, survey_free, false};
    Survey survey = {pool, pool->engine, g_ptr_array_new_with_free_func((GDestroyNotify)ad_unref),
                     g_get_monotonic_time()};
    Context daemon = {.uid = geteuid(), .gid = getegid(), .umask = 022};

    pool->survey_again = false;
    pool->survey = errand_start(pool, &daemon, &surveying, memory_dup(&survey, sizeof survey));
}

void survey_hurry(Pool *pool)
{
    if (pool->survey)
        pool->survey_again = true;
    else
        plan(pool, 1);
}

bool pool_machine_meets(const Ad *machine, const Ad *job, gint64 now_s)
{
    static const char *const totals[] = {"TotalCpus", "TotalMemory", "TotalGPUs", "TotalDisk"};
    g_autoptr(Ad) empty = ad_new((Ad *)machine);

    for (guint i = 0; i < G_N_ELEMENTS(totals); i++)
        if (ad_get(machine, totals[i]))
            ad_set(empty, totals[i] + strlen("Total"), expr_ref(ad_get(machine, totals[i])));
    return expr_holds(ad_get(job, "Requirements"), job, empty, now_s);
}
