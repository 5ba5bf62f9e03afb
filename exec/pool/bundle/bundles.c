/* A queue's jobs in the engine: how many there should be, and what their ends mean. */
#include <math.h>
#include <signal.h>

#include "conf/backport.h"
#include "exec/pool/bundle/model.h"

/* It takes tasks for at most this long, so that the engine can share its machines afresh. */
#define TAKING_S 600
/* A bundle whose task has taken this long, and many times the usual, is not counted on. */
#define SLOW_TASK_S 5
#define SLOW_TASK_FACTOR 4
#define FRUITLESS_MAX 10

static RunId run_of(const Bundle *bundle)
{
    return (RunId){job_id_make(0, bundle->queue->number), bundle->number};
}

/* One that is not known has left the engine under an earlier daemon. */
Bundle *bundle_get(TaskQueue *queue, guint number)
{
    for (guint i = 0; i < queue->bundles->len; i++)
        if (((Bundle *)queue->bundles->pdata[i])->number == number)
            return queue->bundles->pdata[i];

    Bundle bundle = {.queue = queue,
                     .orders = g_string_new(NULL),
                     .number = number,
                     .has_ended = true,
                     .cause = END_LOST};
    g_ptr_array_add(queue->bundles, memory_dup(&bundle, sizeof bundle));
    return queue->bundles->pdata[queue->bundles->len - 1];
}

void bundle_free(Bundle *bundle)
{
    g_free(bundle->engine_id);
    g_free(bundle->host);
    g_string_free(bundle->orders, TRUE);
    g_free(bundle->reason);
    g_free(bundle);
}

/* In the second half of its time limit it only finishes the task that it has. */
static void submit(TaskQueue *queue, guint first_file)
{
    Pool *pool = queue->pool;
    Bundle *bundle = bundle_get(queue, ++queue->last_bundle);
    RunId id = run_of(bundle);
    g_autofree char *script = g_build_filename(queue->folder.spool, "loop.sh", NULL);
    g_autofree char *log = g_strdup_printf("%u.out", bundle->number);
    g_autofree char *numbers =
        g_strdup_printf("%u %u %d %d %" G_GINT64_FORMAT, bundle->number, first_file,
                        queue->limit_s > 0 ? (int)MIN(queue->limit_s / 2, TAKING_S) : TAKING_S,
                        BUNDLE_IDLE_S, queue->room_mib);

    bundle->has_ended = false;
    pool_ops.start(&pool->base,
                   &(Launch){.run = id,
                             .ad = queue->ad,
                             .context = queue->folder.identity,
                             .argv = (const char *[]){"/bin/sh", script, pool->bundler->program,
                                                      BUNDLE_FORMAT, numbers, NULL},
                             .directory = queue->folder.spool,
                             .out = log,
                             .err = log});
    ((PoolRun *)g_hash_table_lookup(pool->runs, &id))->bundle = bundle;
}

/* How many of its bundles the pool could run at once. */
static gint64 capacity(const TaskQueue *queue)
{
    const GPtrArray *machines = queue->pool->machines;
    gint64 cpus = MAX(ad_int(queue->ad, ATTR_CpusProvisioned, 1), 1);
    gint64 mib = ad_int(queue->ad, ATTR_MemoryProvisioned, 1);
    gint64 count = 0;

    for (guint i = 0; i < machines->len; i++)
        count += MIN(ad_int(machines->pdata[i], ATTR_TotalCpus, G_MAXINT32) / cpus,
                     ad_int(machines->pdata[i], ATTR_TotalMemory, G_MAXINT32) / mib);
    return count > 0 ? count : G_MAXINT32;
}

typedef struct {
    guint waiting;
    guint first_file; /* that has one of them */
    guint slow;
    double seconds; /* that a task may be expected to take */
} Work;

static Work survey(const TaskQueue *queue)
{
    double slow_s = MAX(SLOW_TASK_S, queue->seconds * SLOW_TASK_FACTOR);
    gint64 now_us = g_get_monotonic_time();
    Work work = {0};
    guint running = 0;

    for (guint i = queue->written; i-- > 0;) {
        const Task *task = queue->tasks->pdata[i];
        if (!task || task->has_ended)
            continue;
        if (task->began_us) {
            double seconds = (double)(now_us - task->began_us) / G_USEC_PER_SEC;
            work.seconds += seconds;
            work.slow += seconds > slow_s;
            running++;
        } else if (!task->holder && !task->is_recalled) {
            work.waiting++;
            work.first_file = task->file;
        }
    }
    work.seconds = MAX(queue->seconds, work.seconds / MAX(running, 1));
    return work;
}

void bundles_adjust(TaskQueue *queue)
{
    Work work = survey(queue);
    gint64 now_us = g_get_monotonic_time();
    gint64 live = 0;

    if (work.waiting > 0)
        queue->needed_us = now_us;
    for (guint i = 0; i < queue->bundles->len; i++) {
        Bundle *bundle = queue->bundles->pdata[i];
        if (!bundle->has_started && !bundle->has_worked &&
            now_us - queue->needed_us > BUNDLE_IDLE_S * G_USEC_PER_SEC) {
            bundle->is_leaving = true;
            pool_withdraw(queue->pool, run_of(bundle));
        }
        live += !bundle->has_ended && !bundle->is_leaving;
    }
    if (work.waiting == 0)
        return;

    /* A start costs the engine about a second. The square root makes the sum of that cost and of
     * the time until all is done least. */
    double worth = work.seconds >= BUNDLE_LONG_S ? work.waiting : sqrt(work.waiting * work.seconds);
    gint64 wanted = MIN(CLAMP((gint64)ceil(worth), 1, work.waiting) + work.slow, capacity(queue));
    for (; live < wanted; live++)
        submit(queue, work.first_file);
}

static void give_up(TaskQueue *queue, const char *reason)
{
    if (queue->is_closed)
        return;
    g_message("jobs like those of a bundle now go by themselves, since it took none: %s",
              reason ?: "its node may not see the state directory");
    g_hash_table_insert(queue->pool->bundler->failed, g_strdup(queue->likeness),
                        GINT_TO_POINTER((int)(g_get_monotonic_time() / G_USEC_PER_SEC)));
    task_queue_close(queue);
}

static void keep(char **kept, const char *text)
{
    g_free(*kept);
    *kept = g_strdup(text);
}

void bundle_placed(Bundle *bundle, const RunPlace *place)
{
    TaskQueue *queue = bundle->queue;
    bool lacked_id = !bundle->engine_id;

    keep(&bundle->engine_id, place->id);
    keep(&bundle->reason, place->reason);
    if (place->is_hopeless)
        give_up(queue, place->reason);
    if (place->state == PLACE_RUNNING && !bundle->has_started)
        task_queue_wake(queue);
    /* After an eviction or a failed launch, tasks must not wait for it. */
    if (bundle->has_started ? place->state != PLACE_RUNNING
                            : place->state == PLACE_HELD && place->hold_code != HOLD_BY_USER) {
        bundle->is_leaving = true;
        pool_ops.stop(&queue->pool->base, run_of(bundle), SIGTERM, 0);
    }
    bundle->has_started |= place->state == PLACE_RUNNING;
    for (guint i = 0; lacked_id && bundle->has_worked && i < queue->tasks->len; i++) {
        const Task *task = queue->tasks->pdata[i];
        if (task && task->holder == bundle && task->began_us)
            task_report_start(task);
    }
}

void bundle_ended(Bundle *bundle, const Outcome *outcome)
{
    bundle->has_ended = true;
    bundle->cause = outcome->cause;
    bundle->exit_code = outcome->exit_code;
    if (outcome->cause != END_STOPPED || !bundle->is_leaving)
        keep(&bundle->reason, outcome->message);
    else if (bundle->has_started)
        keep(&bundle->reason, "it was taken off its machine");
    task_queue_wake(bundle->queue);
}

void task_end_for_memory(Task *task)
{
    Outcome outcome = task->kill ? *task->kill : outcome_unknown(END_MEMORY, NULL);

    outcome.cause = END_MEMORY;
    outcome.usage.peak_memory_kib = (task->queue->room_mib + 1) * 1024;
    task_end(task, outcome);
}

static void end_with_bundle(Task *task, const Bundle *bundle)
{
    g_autofree char *message = g_strdup_printf("its bundle ended before it did%s%s",
                                               bundle->reason ? ": " : "", bundle->reason ?: "");
    Outcome outcome = task->kill ? *task->kill : outcome_unknown(END_LOST, message);

    if (!task->began_us)
        outcome.cause = END_NEVER_STARTED;
    if (task->began_us && bundle->cause == END_MEMORY)
        task_end_for_memory(task);
    else
        task_end(task, outcome);
}

void bundle_conclude(Bundle *bundle)
{
    TaskQueue *queue = bundle->queue;
    bool has_failed = bundle->cause == END_SETUP_FAILED || bundle->cause == END_MEMORY ||
                      (bundle->cause == END_EXITED && bundle->exit_code != 0);

    for (guint i = 0; i < queue->tasks->len; i++) {
        Task *task = queue->tasks->pdata[i];
        if (task && task->holder == bundle)
            end_with_bundle(task, bundle);
    }
    if (!bundle->has_worked && (has_failed || survey(queue).waiting > 0) &&
        (++queue->fruitless >= FRUITLESS_MAX || (has_failed && !queue->has_worked)))
        give_up(queue, bundle->reason);
    pool_ops.forget(&queue->pool->base, run_of(bundle));
    g_ptr_array_remove(queue->bundles, bundle);
}
