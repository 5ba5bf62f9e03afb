/* Which runs are tasks, and the operations on them. Any other run is passed on to pool_ops. */
#include <signal.h>

#include "exec/container.h"
#include "exec/local/run_files.h"
#include "exec/pool/bundle/model.h"
#include "exec/transfer.h"

/* For the bundle's own processes, whose libraries an engine counts once for each. */
#define OVERHEAD_MIB 64
#define ROOM_FACTOR 4
#define LEAST_ROOM_MIB 512
/* Each is looked at by itself, and jobs that differ so much have little to share. */
#define QUEUES_MAX 32
#define FAILURE_REMEMBERED_S 3600

static Task *find(const Executor *executor, RunId id)
{
    return g_hash_table_lookup(((const Pool *)executor)->bundler->tasks, &id);
}

static bool is_offered(const Pool *pool, const Ad *ad)
{
    return pool->config.bundle && pool->engine->is_the_nodes && ad_defined(ad, NOTE_POOL_SECONDS);
}

/* The ad has the pool's defaults. */
static bool may_share(const Ad *ad)
{
    g_autofree char *image = container_image(ad);

    return !image && !transfer_rules(ad).is_wanted &&
           !ad_bool(ad, ATTR_RequiresWholeMachine, false) && !ad_defined(ad, ATTR_DeferralTime) &&
           !pool_runs_here(ad) && !strstr(ad_string_or_empty(ad, ATTR_SbatchOptions), "--sig");
}

/* Room to grow is asked for as far as it keeps no CPU of a machine from other jobs. 0 if no machine
 * could take the bundle. */
static gint64 room_for(const Pool *pool, const EngineJob *job)
{
    gint64 share_mib = G_MAXINT32;
    bool fits = pool->machines->len == 0;

    for (guint i = 0; i < pool->machines->len; i++) {
        gint64 mib = ad_int(pool->machines->pdata[i], ATTR_TotalMemory, G_MAXINT32);
        gint64 cpus = MAX(ad_int(pool->machines->pdata[i], ATTR_TotalCpus, 1), 1);
        if (mib >= job->memory_mib + OVERHEAD_MIB && cpus >= job->cpus) {
            share_mib = MIN(share_mib, mib / cpus * job->cpus);
            fits = true;
        }
    }

    gint64 ample_mib = MAX(job->memory_mib * ROOM_FACTOR, LEAST_ROOM_MIB);
    return fits ? MAX(job->memory_mib, MIN(ample_mib, share_mib - OVERHEAD_MIB)) : 0;
}

/* All that it asks of the engine but memory, and then whose it is. */
static char *likeness_of(const Pool *pool, const JobSpec *spec)
{
    const EngineJob *job = &spec->job;
    EngineJob request = {.ad = job->ad,
                         .custom = job->custom,
                         .memory_mib = 1,
                         .cpus = job->cpus,
                         .gpus = job->gpus,
                         .disk_kib = job->disk_kib,
                         .memory_option = job->memory_option};
    g_autofree char *identity =
        g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, spec->identity_bytes);
    GString *text = g_string_new(NULL);

    /* With the machines, since the same Requirements may mean others to another job. */
    pool->engine->describe(&request, pool->machines, text, NULL);
    return g_string_free(g_string_append(text, identity), FALSE);
}

static bool has_failed(const Bundler *bundler, const char *likeness)
{
    gpointer when_s;

    return g_hash_table_lookup_extended(bundler->failed, likeness, NULL, &when_s) &&
           g_get_monotonic_time() / G_USEC_PER_SEC - GPOINTER_TO_INT(when_s) < FAILURE_REMEMBERED_S;
}

static TaskQueue *open_queue(Pool *pool, const Launch *launch, Context *identity, gint64 room_mib)
{
    TaskQueue *queue = task_queue_new(pool, (guint32)g_random_int_range(1, G_MAXINT32), identity);
    double seconds = ad_real(launch->ad, NOTE_POOL_SECONDS, -1);

    queue->room_mib = room_mib;
    queue->seconds = seconds < 0 ? 1 : seconds;
    queue->ad = ad_new(NULL);
    ad_each(launch->ad, ad_copy_attribute, queue->ad);
    ad_set_int(queue->ad, ATTR_MemoryProvisioned, room_mib + OVERHEAD_MIB);
    ad_remove(queue->ad, ATTR_TransferExecutable);
    return queue;
}

/* NULL if it is to go by itself. */
static TaskQueue *queue_for(Pool *pool, const Launch *launch, const JobSpec *spec)
{
    const GPtrArray *queues = pool->bundler->queues;
    g_autofree char *likeness = likeness_of(pool, spec);
    gint64 room_mib = room_for(pool, &spec->job);
    guint owned = 0;

    if (room_mib == 0 || has_failed(pool->bundler, likeness))
        return NULL;
    for (guint i = 0; i < queues->len; i++) {
        TaskQueue *queue = queues->pdata[i];
        if (!queue->is_closed && queue->tasks->len < TASKS_PER_QUEUE &&
            queue->room_mib >= MAX(spec->job.memory_mib, room_mib / 2) &&
            queue->room_mib <= room_mib * 2 && strcmp(queue->likeness, likeness) == 0)
            return queue;
        owned += queue->folder.identity->uid == spec->identity->uid;
    }
    if (owned >= QUEUES_MAX)
        return NULL;

    TaskQueue *queue = open_queue(pool, launch, spec->identity, room_mib);
    queue->likeness = g_steal_pointer(&likeness);
    return queue;
}

static void start(Executor *executor, const Launch *launch)
{
    Pool *pool = (Pool *)executor;
    TaskQueue *queue = NULL;
    JobSpec *spec = NULL;

    if (is_offered(pool, launch->ad) && job_spec_new(pool, launch, &spec, NULL) == 0 &&
        may_share(spec->job.ad))
        queue = queue_for(pool, launch, spec);
    if (!queue) {
        job_spec_free(spec);
        pool_ops.start(executor, launch);
        return;
    }

    Task *task = task_new(queue, launch->run);
    task->spec = spec;
    task->limits = launch->limits;
    task_queue_wake(queue);
}

static void adopt(Executor *executor, RunId id)
{
    Task *task = find(executor, id);

    if (task)
        task->is_forgotten = false;
    else
        pool_ops.adopt(executor, id);
}

G_GNUC_PRINTF(2, 3) static void give_order(Task *task, const char *format, ...)
{
    va_list arguments;

    task->orders = task->orders ?: g_string_new(NULL);
    g_string_append_printf(task->orders, "%u ", task->index);
    va_start(arguments, format);
    g_string_append_vprintf(task->orders, format, arguments);
    va_end(arguments);
    g_string_append_c(task->orders, '\n');
    task_queue_wake(task->queue);
}

static void stop(Executor *executor, RunId id, int signal, gint64 grace_us)
{
    Task *task = find(executor, id);

    if (!task) {
        pool_ops.stop(executor, id, signal, grace_us);
        return;
    }
    task->is_recalled = task->is_stopping = true;
    give_order(task, "stop %d %d", signal, (int)(grace_us / G_USEC_PER_SEC));
}

static gboolean stop_if_stray(gpointer id G_GNUC_UNUSED, gpointer task, gpointer data G_GNUC_UNUSED)
{
    if (((Task *)task)->is_forgotten)
        give_order(task, "stop %d 0", SIGKILL);
    return ((Task *)task)->is_forgotten;
}

static void sweep(Executor *executor)
{
    g_hash_table_foreach_remove(((Pool *)executor)->bundler->tasks, stop_if_stray, NULL);
    pool_ops.sweep(executor);
}

static void forget(Executor *executor, RunId id)
{
    Task *task = find(executor, id);

    if (!task) {
        pool_ops.forget(executor, id);
        return;
    }
    if (!task->has_ended)
        stop(executor, id, SIGKILL, 0);
    task->is_forgotten = true;
    g_hash_table_remove(((Pool *)executor)->bundler->tasks, &id);
}

static void set_limits(Executor *executor, RunId id, const Limits *limits)
{
    Task *task = find(executor, id);

    if (!task)
        return;
    /* The worker that writes the task may be reading the rest. */
    if (!task->spec)
        task->limits = *limits;
    give_order(task, "limit %" G_GINT64_FORMAT " %d", limits->memory_mib, (int)limits->at_limit);
}

static void set_suspended(Executor *executor, RunId id, bool suspended)
{
    Task *task = find(executor, id);

    if (task)
        give_order(task, "suspend %d", suspended);
    else
        pool_ops.set_suspended(executor, id, suspended);
}

static void send_signal(Executor *executor, RunId id, int signal)
{
    Task *task = find(executor, id);

    if (task)
        give_order(task, "signal %d", signal);
    else
        pool_ops.signal(executor, id, signal);
}

static RunStatus status(Executor *executor, RunId id)
{
    const Task *task = find(executor, id);

    return task ? (RunStatus){.has_ended = task->is_unheard} : pool_ops.status(executor, id);
}

void bundler_withdraw(Pool *pool, RunId id)
{
    Task *task = find(&pool->base, id);

    if (task && !task->is_recalled) {
        task->is_recalled = true;
        task_queue_wake(task->queue);
    }
}

BundleFacts bundle_facts(const Pool *pool, RunId id)
{
    const Task *task = find(&pool->base, id);

    if (!task)
        return (BundleFacts){0};

    const TaskQueue *queue = task->queue;
    BundleFacts facts = {true, task->is_kept ? queue->room_mib : 0, .reason = queue->problem};
    for (guint i = 0; i < queue->bundles->len; i++) {
        const Bundle *bundle = queue->bundles->pdata[i];
        bool runs = bundle->has_started || bundle->has_worked;
        if (bundle->has_ended || bundle->is_leaving)
            continue;
        facts.running += runs;
        facts.waiting += !runs;
        facts.reason = facts.reason ?: runs ? NULL : bundle->reason;
    }
    return facts;
}

guint bundler_count(const Pool *pool)
{
    return g_hash_table_size(pool->bundler->tasks);
}

void bundler_open(Pool *pool)
{
    Bundler *bundler = pool->bundler = g_new(Bundler, 1);

    *bundler = (Bundler){
        .ops = pool_ops,
        .queues = g_ptr_array_new_with_free_func((GDestroyNotify)task_queue_free),
        .tasks = g_hash_table_new(run_id_hash, run_id_equal),
        .failed = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .program = g_file_read_link("/proc/self/exe", NULL) ?: g_strdup("jobfs"),
    };
    bundler->ops.start = start;
    bundler->ops.adopt = adopt;
    bundler->ops.sweep = sweep;
    bundler->ops.set_limits = set_limits;
    bundler->ops.set_suspended = set_suspended;
    bundler->ops.signal = send_signal;
    bundler->ops.stop = stop;
    bundler->ops.status = status;
    bundler->ops.forget = forget;
    pool->base.ops = &bundler->ops;
    task_queues_load(pool);
}

void bundler_close(Pool *pool)
{
    g_ptr_array_unref(pool->bundler->queues);
    g_hash_table_unref(pool->bundler->tasks);
    g_hash_table_unref(pool->bundler->failed);
    g_free(pool->bundler->program);
    g_free(pool->bundler);
}
