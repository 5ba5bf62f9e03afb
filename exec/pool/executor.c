/* The pool executor's life, and its table of operations. */
#include <sys/stat.h>
#include <unistd.h>

#include "conf/text.h"
#include "exec/pool/core.h"
#include "exec/pool/engine_path.h"

/* So that slots/ is full from the first look, unless the engine is down. */
#define FIRST_MACHINE_POLL_US (2 * G_USEC_PER_SEC)
#define SLOW_SUBMISSION_INTERVALS 2

const Engine *const pool_engines[] = {
    [POOL_SLURM] = &slurm_engine, [POOL_HTCONDOR] = &htcondor_engine};

static const char *submitting_problem(const OwnerSession *session)
{
    gint64 taken_us = g_get_monotonic_time() - session->submitting_us;

    if (session->submitter && taken_us > session->pool->interval_us * SLOW_SUBMISSION_INTERVALS)
        return "it has yet to answer a submission";
    return session->unsent->len + session->sent->len > 0 ? session->submitting.problem : NULL;
}

static const char *owner_session_problem(const OwnerSession *session)
{
    if (session->asking.problem && session->sent->len > 0)
        return session->asking.problem;
    return submitting_problem(session);
}

const char *pool_problem(const Pool *pool, uid_t owner, bool is_with_engine)
{
    const OwnerSession *session = g_hash_table_lookup(pool->sessions, GUINT_TO_POINTER(owner));

    if (is_with_engine && owner == geteuid() && foreigners_problem(pool->foreigners))
        return foreigners_problem(pool->foreigners);
    if (!session || is_with_engine)
        return session ? session->asking.problem : NULL;

    const char *problem = owner_session_problem(session);
    return problem == session->submitting.problem && session->submitting.is_answer ? NULL : problem;
}

gint64 pool_total(const Pool *pool, const char *attribute)
{
    gint64 sum = 0;

    for (guint i = 0; i < pool->machines->len; i++)
        sum += ad_int(pool->machines->pdata[i], attribute, 0);
    return sum;
}

static gboolean has_problem(gpointer uid G_GNUC_UNUSED, gpointer session,
                            gpointer data G_GNUC_UNUSED)
{
    return owner_session_problem(session) != NULL;
}

void pool_print_status(const Pool *pool, GString *out)
{
    const OwnerSession *troubled = g_hash_table_find(pool->sessions, has_problem, NULL);
    const char *problem = troubled ? owner_session_problem(troubled) : foreigners_problem(pool->foreigners) ?: pool->poll_problem;

    g_string_append_printf(out,
                           "pool_engine %s\npool_machines %u\npool_jobs %u\npool_max_jobs %d\n"
                           "pool_batch_jobs %d\npool_poll_interval %d\n",
                           pool_engine_name(pool->config.engine), pool->machines->len,
                           g_hash_table_size(pool->runs), (int)pool->config.max_jobs,
                           (int)pool->config.batch_jobs, (int)pool->config.poll_interval_s);
    if (pool->config.bundle)
        g_string_append_printf(out, "pool_bundled_jobs %u\n", bundler_count(pool));
    text_append_line(out, "pool_submit_host ", g_get_host_name());
    if (problem)
        text_append_line(out, "pool_problem ", problem);
}

const ExecFacts *pool_exec_facts(Executor *executor)
{
    Pool *pool = (Pool *)executor;

    pool->facts = *pool->local->ops->facts(pool->local);
    pool->facts.method = pool_engine_name(pool->config.engine);
    pool->facts.reason = pool->reason;
    return &pool->facts;
}

PoolFacts pool_facts(const Pool *pool)
{
    const Engine *engine = pool->engine;

    return (PoolFacts){engine->title, engine->can_suspend, engine->can_signal, engine->matches,
                       pool->machines};
}

int pool_configure(Executor *executor, const Config *config, GError **error G_GNUC_UNUSED)
{
    Pool *pool = (Pool *)executor;

    g_clear_pointer(&pool->config.attributes, ad_unref);
    pool->config = config->pool;
    pool->largest_batch = 0;
    foreigners_wake(pool->foreigners);
    pool->interval_us = config->pool.poll_interval_s * G_USEC_PER_SEC;
    ad_ref(pool->config.attributes);
    return 0;
}

void pool_free(Pool *pool)
{
    bundler_close(pool);
    foreigners_free(pool->foreigners);
    owner_worker_abandon(pool->poll);
    g_clear_handle_id(&pool->poll_timer, g_source_remove);
    g_hash_table_unref(pool->runs);
    g_hash_table_unref(pool->sessions);
    g_ptr_array_unref(pool->batches);
    g_ptr_array_unref(pool->machines);
    ad_unref(pool->config.attributes);
    g_free(pool->poll_problem);
    g_free(pool->reason);
    g_free(pool->directory);
    g_free(pool);
}

Executor *pool_executor(Pool *pool)
{
    return &pool->base;
}

void pool_listen(Pool *pool, const PoolListener *listener, void *data)
{
    pool->listener = listener;
    pool->base.listener = &listener->runs;
    pool->base.listener_data = data;
}

static guint hash_run(gconstpointer key)
{
    const RunId *id = key;

    return job_id_cluster(id->job) * 65599 + job_id_proc(id->job) * 31 + id->attempt;
}

static gboolean is_same_run(gconstpointer a, gconstpointer b)
{
    const RunId *left = a;
    const RunId *right = b;

    return left->job == right->job && left->attempt == right->attempt;
}

static Pool *create(const Engine *engine, const Config *config, const char *directory,
                    GPtrArray *batches, Executor *local)
{
    Pool *pool = g_new(Pool, 1);

    *pool = (Pool){
        .base.ops = &pool_ops,
        .local = local,
        .engine = engine,
        .directory = g_strdup(directory),
        .runs = g_hash_table_new(hash_run, is_same_run),
        .sessions = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)owner_session_free),
        .batches = g_ptr_array_ref(batches),
        .machines = ads_new(),
        .reason = g_strdup_printf("%s runs the jobs, and enforces their memory as far as the pool "
                                  "is set up to",
                                  engine->title),
    };
    pool->foreigners = foreigners_new(pool);
    pool_configure(&pool->base, config, NULL);
    for (guint i = 0; i < batches->len; i++)
        pool_restore(pool, batches->pdata[i]);
    bundler_open(pool);
    machine_poll_start(pool);
    owner_worker_await(pool->poll, FIRST_MACHINE_POLL_US);
    return pool;
}

static int prepare(const Engine *engine, const char *directory, GError **error)
{
    if (!engine_path_has(engine->program))
        return refuse_with_cure(error, ENOENT, "mount on a submit host, with its commands in PATH",
                                "pool.engine asks for %s, but there is no %s in PATH",
                                engine->title, engine->program);
    /* Owners reach their own spool directories by name, and can list nothing. */
    if ((mkdir(directory, 0711) < 0 && errno != EEXIST) || chmod(directory, 0711) < 0)
        return refuse_errno(error, "cannot make %s", directory);
    return 0;
}

int pool_new(const Engine *engine, const Config *config, const char *state_directory,
             Executor *local, Pool **pool, GError **error)
{
    g_autofree char *directory = g_build_filename(state_directory, POOL_FOLDER, NULL);
    g_autoptr(GPtrArray) batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
    int result = batches_load(directory, config->pool.engine, batches, error);

    if (result == 0 && engine)
        result = prepare(engine, directory, error);
    *pool = result == 0 && engine ? create(engine, config, directory, batches, local) : NULL;
    return result;
}
