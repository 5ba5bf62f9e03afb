/* The operations on one run. Each only notes what is wanted; the run's session does it. */
#include <signal.h>

#include "exec/pool/core.h"

static PoolRun *find(Executor *executor, RunId id)
{
    return g_hash_table_lookup(((Pool *)executor)->runs, &id);
}

static void pool_start(Executor *executor, const Launch *launch)
{
    Pool *pool = (Pool *)executor;
    g_autoptr(GError) error = NULL;
    JobSpec *spec;

    if (ad_bool(launch->ad, NOTE_POOL_FOREIGN, false))
        return;
    job_spec_new(pool, launch, &spec, &error);

    PoolRun *run = pool_run_new(owner_session_get(pool, spec->identity), launch->run);
    run->spec = spec;
    run->refusal = error ? g_strdup(error->message) : NULL;
    g_ptr_array_add(run->session->unsent, run);
    owner_session_wake(run->session);
}

void pool_restore(Pool *pool, Batch *batch)
{
    OwnerSession *session = owner_session_get(pool, batch->identity);

    for (guint i = 0; i < batch->runs->len; i++) {
        PoolRun *run = pool_run_new(session, g_array_index(batch->runs, RunId, i));
        run->batch = batch;
        run->index = i;
        /* Unless it is adopted. */
        run->has_ended = run->is_forgotten = true;
        batch->followed++;
        g_ptr_array_add(session->sent, run);
    }
    owner_session_wake(session);
}

static void pool_adopt(Executor *executor, RunId id)
{
    PoolRun *run = find(executor, id);

    /* One that is in no record was never submitted, so it needs no owner's rights to end. */
    if (!run) {
        g_autoptr(Context) nobody = context_with_environment(&(Context){.uid = (uid_t)-1}, NULL);
        run = pool_run_new(owner_session_get((Pool *)executor, nobody), id);
        run->is_stopping = true;
        g_ptr_array_add(run->session->unsent, run);
        owner_session_wake(run->session);
    }
    run->has_ended = run->is_forgotten = false;
    run->is_unheard = true;
}

static RunStatus pool_status(Executor *executor, RunId id)
{
    const PoolRun *run = find(executor, id);

    return (RunStatus){.has_ended = run && run->is_unheard};
}

static gboolean is_forgotten(gpointer id G_GNUC_UNUSED, gpointer run, gpointer data G_GNUC_UNUSED)
{
    return ((PoolRun *)run)->is_forgotten;
}

static void pool_sweep(Executor *executor)
{
    g_hash_table_foreach_remove(((Pool *)executor)->runs, is_forgotten, NULL);
}

static void order(PoolRun *run, EngineOrder what)
{
    run->orders |= order_bit(what);
    owner_session_wake(run->session);
}

static void pool_set_suspended(Executor *executor, RunId id, bool suspended)
{
    const Pool *pool = (Pool *)executor;
    PoolRun *run = find(executor, id);

    if (run && pool->engine->can_suspend && suspended != run->is_suspended) {
        run->is_suspended = suspended;
        run->orders &= ~order_bit(suspended ? ENGINE_CONTINUE : ENGINE_SUSPEND);
        order(run, suspended ? ENGINE_SUSPEND : ENGINE_CONTINUE);
    }
}

static void pool_signal(Executor *executor, RunId id, int signal)
{
    const Pool *pool = (Pool *)executor;
    PoolRun *run = find(executor, id);

    if (!run)
        foreigners_order(pool->foreigners, id, "signal", signal);
    if (run && pool->engine->can_signal && run->has_started) {
        g_array_append_val(run->signals, signal);
        owner_session_wake(run->session);
    }
}

/* The grace time is the engine's own. */
static void pool_stop(Executor *executor, RunId id, int signal, gint64 grace_us G_GNUC_UNUSED)
{
    PoolRun *run = find(executor, id);

    if (run && !run->is_stopping) {
        if (signal != SIGTERM && signal != SIGKILL)
            pool_signal(executor, id, signal);
        run->is_stopping = true;
        order(run, ENGINE_CANCEL);
    }
}

static void pool_forget(Executor *executor, RunId id)
{
    const Pool *pool = (Pool *)executor;
    PoolRun *run = find(executor, id);

    if (!run)
        return;
    g_hash_table_remove(pool->runs, &id);
    run->has_ended = run->is_forgotten = run->is_stopping = true;
    order(run, ENGINE_CANCEL);
}

static void pool_print_limits(Executor *executor, RunId id G_GNUC_UNUSED, GString *out)
{
    g_string_append_printf(out, "enforce %s\n",
                           pool_engine_name(((Pool *)executor)->config.engine));
}

void pool_withdraw(Pool *pool, RunId id)
{
    PoolRun *run = find(&pool->base, id);

    bundler_withdraw(pool, id);
    if (run && !run->is_withdrawing) {
        run->is_withdrawing = true;
        order(run, ENGINE_WITHDRAW);
    }
}

void pool_release(Pool *pool, RunId id)
{
    PoolRun *run = find(&pool->base, id);

    if (run)
        order(run, ENGINE_RELEASE);
}

const ExecOps pool_ops = {
    .facts = pool_exec_facts,
    .configure = pool_configure,
    .start = pool_start,
    .adopt = pool_adopt,
    .sweep = pool_sweep,
    .set_suspended = pool_set_suspended,
    .signal = pool_signal,
    .stop = pool_stop,
    .status = pool_status,
    .forget = pool_forget,
    .print_limits = pool_print_limits,
};
