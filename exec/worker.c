/* A thread for each piece of work. A GThreadPool would save little beside work that blocks, and can
 * neither take work back nor be made without aborting when threads are short. */
#include "exec/worker.h"

#define RETRY_US 200000

struct Worker {
    GSource source; /* is ready when the work has ended, or when it is time to try for a thread */
    WorkerFunction work;
    WorkerFunction done;
    void *data;
    bool is_detached;
    GThread *thread;
    GAsyncQueue *ended;
};

static void *run(void *data)
{
    Worker *worker = data;

    worker->work(worker->data);
    g_async_queue_push(worker->ended, worker);
    g_source_set_ready_time(&worker->source, 0);
    return NULL;
}

bool worker_try_start(Worker *worker)
{
    g_source_set_ready_time(&worker->source, -1);
    worker->thread = g_thread_try_new("worker", run, worker, NULL);
    return worker->thread != NULL;
}

void worker_start(Worker *worker)
{
    if (!worker_try_start(worker))
        g_source_set_ready_time(&worker->source, g_get_monotonic_time() + RETRY_US);
}

bool worker_wait(Worker *worker, gint64 patience_us)
{
    if (!g_async_queue_timeout_pop(worker->ended, (guint64)patience_us))
        return false;
    g_clear_pointer(&worker->thread, g_thread_join);
    g_source_set_ready_time(&worker->source, -1);
    return true;
}

static gboolean dispatch(GSource *source, G_GNUC_UNUSED GSourceFunc callback,
                         G_GNUC_UNUSED void *data)
{
    Worker *worker = (Worker *)source;

    if (!worker->thread)
        worker_start(worker);
    else if (!worker_wait(worker, 0))
        return G_SOURCE_CONTINUE;
    else if (worker->is_detached)
        worker_free(worker);
    else if (worker->done)
        worker->done(worker->data);
    return G_SOURCE_CONTINUE;
}

Worker *worker_new(WorkerFunction work, WorkerFunction done, void *data)
{
    static GSourceFuncs functions = {.dispatch = dispatch};
    Worker *worker = (Worker *)g_source_new(&functions, sizeof(Worker));

    worker->work = work;
    worker->done = done;
    worker->data = data;
    worker->ended = g_async_queue_new();
    g_source_attach(&worker->source, NULL);
    return worker;
}

void worker_start_detached(WorkerFunction work, void *data)
{
    Worker *worker = worker_new(work, NULL, data);

    worker->is_detached = true;
    worker_start(worker);
}

void worker_free(Worker *worker)
{
    if (!worker)
        return;
    g_clear_pointer(&worker->thread, g_thread_join);
    g_async_queue_unref(worker->ended);
    g_source_destroy(&worker->source);
    g_source_unref(&worker->source);
}
