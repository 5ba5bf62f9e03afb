/* A queue's life, and its record, NUMBER.queue, which only the daemon can read.
 *
 * A task is in the record before a bundle can see it. The next daemon follows the tasks that have
 * been taken, and takes the others back, to be handed over afresh. */
#include <unistd.h>

#include "exec/pool/bundle/model.h"

/* So that jobs which are handed over together are written together. */
#define GATHERING_US 20000
/* In parts of the poll interval. */
#define SOONEST_LOOK_DIVISOR 25

static void task_free(gpointer data)
{
    Task *task = data;

    if (!task)
        return;
    job_spec_free(task->spec);
    if (task->orders)
        g_string_free(task->orders, TRUE);
    g_free(task->kill);
    g_free(task);
}

Task *task_new(TaskQueue *queue, RunId id)
{
    Task *task = g_new(Task, 1);

    *task = (Task){.id = id, .queue = queue, .index = queue->tasks->len};
    g_ptr_array_add(queue->tasks, task);
    g_hash_table_replace(queue->pool->bundler->tasks, &task->id, task);
    return task;
}

void task_end(Task *task, Outcome outcome)
{
    const Executor *executor = &task->queue->pool->base;

    task->has_ended = true;
    task->holder = NULL;
    if (!task->is_forgotten)
        executor->listener->ended(executor->listener_data, task->id, &outcome);
}

TaskQueue *task_queue_new(Pool *pool, guint32 number, Context *identity)
{
    TaskQueue *queue = g_new(TaskQueue, 1);

    *queue = (TaskQueue){
        .pool = pool,
        .number = number,
        .folder = {.spool = g_strdup_printf("%s/%u", pool->directory, number),
                   .identity = context_ref(identity)},
        .limit_s = -1,
        .tasks = g_ptr_array_new_with_free_func(task_free),
        .bundles = g_ptr_array_new_with_free_func((GDestroyNotify)bundle_free),
    };
    g_ptr_array_add(pool->bundler->queues, queue);
    return queue;
}

void task_queue_free(TaskQueue *queue)
{
    owner_worker_abandon(queue->worker);
    g_clear_handle_id(&queue->timer, g_source_remove);
    g_ptr_array_unref(queue->tasks);
    g_ptr_array_unref(queue->bundles);
    g_clear_pointer(&queue->ad, ad_unref);
    context_unref(queue->folder.identity);
    g_free(queue->folder.spool);
    g_free(queue->likeness);
    g_free(queue->problem);
    g_free(queue);
}

void task_queue_close(TaskQueue *queue)
{
    queue->is_closed = true;
    for (guint i = 0; i < queue->tasks->len; i++)
        if (queue->tasks->pdata[i])
            ((Task *)queue->tasks->pdata[i])->is_recalled = true;
    task_queue_wake(queue);
}

static int erase(EngineCall *call G_GNUC_UNUSED, void *data, GError **error G_GNUC_UNUSED)
{
    const TaskQueue *queue = data;
    g_autofree char *record = g_strconcat(queue->folder.spool, QUEUE_SUFFIX, NULL);

    batch_erase(&queue->folder);
    unlink(record);
    return 0;
}

static void on_erased(void *data, const GError *error G_GNUC_UNUSED)
{
    TaskQueue *queue = data;

    queue->worker = NULL;
    g_ptr_array_remove(queue->pool->bundler->queues, queue);
}

static gboolean step(gpointer data)
{
    static const OwnerWorkerKind erasing = {.work = erase, .done = on_erased};
    TaskQueue *queue = data;
    bool is_in_use = queue->bundles->len > 0;

    queue->timer = 0;
    for (guint i = 0; i < queue->tasks->len; i++) {
        const Task *task = queue->tasks->pdata[i];
        if (task && task->has_ended && task->is_forgotten && i < queue->written)
            g_clear_pointer(&queue->tasks->pdata[i], task_free);
        is_in_use |= queue->tasks->pdata[i] != NULL;
    }
    if (is_in_use) {
        exchange_start(queue);
    } else {
        queue->is_closed = true;
        queue->worker = owner_worker_start(queue->pool, queue->folder.identity, &erasing, queue);
    }
    return G_SOURCE_REMOVE;
}

static void step_within(TaskQueue *queue, gint64 delay_us)
{
    gint64 due_us = g_get_monotonic_time() + delay_us;

    if (queue->worker || (queue->timer && queue->due_us <= due_us))
        return;
    g_clear_handle_id(&queue->timer, g_source_remove);
    queue->due_us = due_us;
    queue->timer = g_timeout_add((guint)(delay_us / 1000), step, queue);
}

void task_queue_wake(TaskQueue *queue)
{
    queue->delay_us = 0;
    if (!queue->problem)
        step_within(queue, GATHERING_US);
}

void task_queue_rest(TaskQueue *queue, gint64 least_us)
{
    gint64 interval_us = queue->pool->interval_us;

    queue->worker = NULL;
    queue->delay_us =
        CLAMP(queue->delay_us + queue->delay_us / 8,
              MIN(interval_us / SOONEST_LOOK_DIVISOR, G_USEC_PER_SEC / 4), interval_us);
    step_within(queue, queue->problem ? interval_us : MAX(queue->delay_us, least_us));
}

/* Each line starts with its newline and ends in a full stop, so that a torn one spoils nothing. */
void task_queue_print(const TaskQueue *queue, GString *out)
{
    g_autoptr(GBytes) identity = context_encode(queue->folder.identity);
    g_autofree char *encoded =
        g_base64_encode(g_bytes_get_data(identity, NULL), g_bytes_get_size(identity));

    g_string_append_printf(out, "\n queue %" G_GINT64_FORMAT " %s.", queue->room_mib, encoded);
}

void task_print(const Task *task, GString *out)
{
    g_string_append_printf(out, "\n task %u %u %u %u.", task->index, job_id_cluster(task->id.job),
                           job_id_proc(task->id.job), task->id.attempt);
}

static TaskQueue *read_head(Pool *pool, guint32 number, char *text)
{
    gint64 room_mib = take_integer(&text);
    gsize length = 0;
    guchar *decoded = g_base64_decode(text, &length);
    g_autoptr(GBytes) bytes = g_bytes_new_take(decoded, length);
    g_autoptr(Context) identity = NULL;

    if (context_decode(bytes, &identity, NULL) < 0)
        return NULL;

    TaskQueue *queue = task_queue_new(pool, number, identity);
    queue->room_mib = room_mib;
    queue->limit_s = 0;
    return queue;
}

static void read_task(TaskQueue *queue, char *text)
{
    if (take_integer(&text) != queue->tasks->len)
        return;

    guint32 cluster = (guint32)take_integer(&text);
    guint32 proc = (guint32)take_integer(&text);
    Task *task = task_new(queue, (RunId){job_id_make(cluster, proc), (guint32)take_integer(&text)});
    /* Unless it is adopted. */
    task->is_forgotten = task->is_unheard = true;
    queue->written = queue->writing = queue->tasks->len;
}

static void adopt_bundle(gpointer id G_GNUC_UNUSED, gpointer value, gpointer data)
{
    PoolRun *run = value;
    TaskQueue *queue = data;

    if (run->id.job != job_id_make(0, queue->number))
        return;
    run->bundle = bundle_get(queue, run->id.attempt);
    run->bundle->has_ended = false;
    pool_ops.adopt(&queue->pool->base, run->id);
}

static void load(Pool *pool, const char *name)
{
    g_autofree char *path = g_build_filename(pool->directory, name, NULL);
    g_autofree char *text = NULL;
    TaskQueue *queue = NULL;
    gsize length = 0;

    g_file_get_contents(path, &text, &length, NULL);
    for (char *rest = text; rest;) {
        char *line = strsep(&rest, "\n");
        if (!g_str_has_suffix(line, "."))
            continue;
        if (!queue && take_verb(&line, "queue"))
            queue = read_head(pool, (guint32)g_ascii_strtoull(name, NULL, 10), line);
        else if (queue && take_verb(&line, "task"))
            read_task(queue, line);
    }
    if (!queue)
        return;
    g_hash_table_foreach(pool->runs, adopt_bundle, queue);
    task_queue_close(queue);
}

void task_queues_load(Pool *pool)
{
    g_autoptr(GDir) entries = g_dir_open(pool->directory, 0, NULL);

    for (const char *name; entries && (name = g_dir_read_name(entries));)
        if (g_str_has_suffix(name, QUEUE_SUFFIX))
            load(pool, name);
}
