/* The pool executor's life, and its table of operations. */
#include <sys/stat.h>

#include "conf/text.h"
#include "exec/pool/runs.h"

/* So that slots/ is full from the first look, unless the engine is down. */
#define FIRST_MACHINE_POLL_US (2 * G_USEC_PER_SEC)

static Executor *local_of(Executor *executor)
{
    return ((Pool *)executor)->local;
}

static const char *owner_session_problem(const OwnerSession *session)
{
    if (session->asking.problem && session->sent->len > 0)
        return session->asking.problem;
    return session->unsent->len > 0 ? session->submitting.problem : NULL;
}

const char *pool_problem(const Pool *pool, uid_t owner)
{
    const OwnerSession *session = g_hash_table_lookup(pool->sessions, GUINT_TO_POINTER(owner));

    return session ? owner_session_problem(session) : NULL;
}

static gboolean has_problem(gpointer uid G_GNUC_UNUSED, gpointer session,
                            gpointer data G_GNUC_UNUSED)
{
    return owner_session_problem(session) != NULL;
}

void pool_print_status(const Pool *pool, GString *out)
{
    const OwnerSession *troubled = g_hash_table_find(pool->sessions, has_problem, NULL);
    const char *problem = troubled ? owner_session_problem(troubled) : pool->poll_problem;

    g_string_append_printf(out,
                           "pool_engine %s\npool_machines %u\npool_jobs %u\npool_max_jobs %d\n"
                           "pool_batch_jobs %d\npool_poll_interval %d\n",
                           pool_engine_name(pool->config.engine), pool->machines->len,
                           g_hash_table_size(pool->runs), (int)pool->config.max_jobs,
                           (int)pool->config.batch_jobs, (int)pool->config.poll_interval_s);
    text_append_safe(g_string_append(out, "pool_submit_host "), g_get_host_name());
    g_string_append_c(out, '\n');
    if (problem) {
        text_append_safe(g_string_append(out, "pool_problem "), problem);
        g_string_append_c(out, '\n');
    }
}

static const ExecFacts *facts(Executor *executor)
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

static void take_config(Pool *pool, const Config *config)
{
    g_clear_pointer(&pool->config.attributes, ad_unref);
    pool->config = config->pool;
    ad_ref(pool->config.attributes);
}

static int configure(Executor *executor, const Config *config, GError **error)
{
    Pool *pool = (Pool *)executor;
    int result = pool->local->ops->configure(pool->local, config, error);

    if (result == 0)
        take_config(pool, config);
    return result;
}

static char **own_environment(Executor *executor, RunId id, const Ad *ad)
{
    if (ad && !pool_runs_here(ad))
        return g_new0(char *, 1);
    return local_of(executor)->ops->own_environment(local_of(executor), id, ad);
}

/* The local executor ignores an engine's runs. */
static void set_deadline(Executor *executor, RunId id, const Deadline *deadline)
{
    local_of(executor)->ops->set_deadline(local_of(executor), id, deadline);
}

static RunStatus run_status(Executor *executor, RunId id)
{
    return local_of(executor)->ops->status(local_of(executor), id);
}

static char *kept_output(Executor *executor, JobId job, Stream stream, uid_t owner)
{
    return local_of(executor)->ops->kept_output(local_of(executor), job, stream, owner);
}

static void set_output_aside(Executor *executor, const Launch *launch)
{
    local_of(executor)->ops->set_output_aside(local_of(executor), launch);
}

static char *earlier_output(Executor *executor, RunId id, Stream stream)
{
    return local_of(executor)->ops->earlier_output(local_of(executor), id, stream);
}

static gint64 kept_output_bytes(Executor *executor, JobId job)
{
    return local_of(executor)->ops->kept_output_bytes(local_of(executor), job);
}

static void discard_output(Executor *executor, JobId job)
{
    local_of(executor)->ops->discard_output(local_of(executor), job);
}

static void pool_free(Executor *executor)
{
    Pool *pool = (Pool *)executor;

    owner_worker_abandon(pool->poll);
    g_clear_handle_id(&pool->poll_timer, g_source_remove);
    g_hash_table_unref(pool->runs);
    g_hash_table_unref(pool->sessions);
    g_ptr_array_unref(pool->batches);
    g_ptr_array_unref(pool->machines);
    pool->local->ops->free(pool->local);
    ad_unref(pool->config.attributes);
    g_free(pool->poll_problem);
    g_free(pool->reason);
    g_free(pool->directory);
    g_free(pool);
}

static const ExecOps pool_ops = {
    .facts = facts,
    .configure = configure,
    .start = pool_start,
    .adopt = pool_adopt,
    .sweep = pool_sweep,
    .set_limits = pool_set_limits,
    .set_suspended = pool_set_suspended,
    .signal = pool_signal,
    .stop = pool_stop,
    .set_deadline = set_deadline,
    .status = run_status,
    .forget = pool_forget,
    .print_limits = pool_print_limits,
    .own_environment = own_environment,
    .kept_output = kept_output,
    .set_output_aside = set_output_aside,
    .earlier_output = earlier_output,
    .kept_output_bytes = kept_output_bytes,
    .discard_output = discard_output,
    .free = pool_free,
};

Pool *pool_of(Executor *executor)
{
    return executor->ops == &pool_ops ? (Pool *)executor : NULL;
}

void pool_listen(Pool *pool, const PoolListener *listener)
{
    pool->listener = listener;
    pool->local->listener = pool->base.listener;
    pool->local->listener_data = pool->base.listener_data;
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

static Executor *pool_new(const Engine *engine, const Config *config, const char *directory,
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
        .machines = g_ptr_array_new_with_free_func((GDestroyNotify)ad_unref),
        .reason = g_strdup_printf("%s runs the jobs, and enforces their memory as far as the pool "
                                  "is set up to",
                                  engine->title),
    };
    take_config(pool, config);
    for (guint i = 0; i < batches->len; i++)
        pool_restore(pool, batches->pdata[i]);
    machine_poll_start(pool);
    owner_worker_await(pool->poll, FIRST_MACHINE_POLL_US);
    return &pool->base;
}

static int prepare(const Engine *engine, const char *directory, GError **error)
{
    if (!engine)
        return refuse(error, ENOTSUP, "pool.engine: this jobfs was built without that engine");

    g_autofree char *program = g_find_program_in_path(engine->program);
    if (!program)
        return refuse_with_cure(error, ENOENT, "mount on a submit host, with its commands in PATH",
                                "pool.engine asks for %s, but there is no %s in PATH",
                                engine->title, engine->program);
    /* Owners reach their own spool directories by name, and can list nothing. */
    if ((mkdir(directory, 0711) < 0 && errno != EEXIST) || chmod(directory, 0711) < 0)
        return refuse_errno(error, "cannot make %s", directory);
    return 0;
}

int executor_new(const Config *config, const char *state_directory, Executor **executor,
                 GError **error)
{
    PoolEngine kind = config->pool.engine;
    const Engine *engine = kind == POOL_SLURM ? &slurm_engine : &htcondor_engine;
    g_autofree char *directory = g_build_filename(state_directory, POOL_FOLDER, NULL);
    g_autoptr(GPtrArray) batches = g_ptr_array_new_with_free_func((GDestroyNotify)batch_free);
    int result = batches_load(directory, kind, batches, error);

    if (result == 0 && kind != POOL_NONE)
        result = prepare(engine, directory, error);
    if (result == 0)
        result = executor_new_local(config, state_directory, executor, error);
    if (result == 0 && kind != POOL_NONE)
        *executor = pool_new(engine, config, directory, batches, *executor);
    return result;
}
