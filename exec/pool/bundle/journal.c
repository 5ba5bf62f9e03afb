/* What the bundles say of their tasks. A later daemon reads it all again. */
#include <signal.h>

#include "conf/backport.h"
#include "exec/pool/bundle/model.h"
#include "exec/pool/slurm/slurm.h"

#define SHELL_SIGNAL_BASE 128
/* The weight of the latest run in the average. */
#define LATEST_WEIGHT 0.25

static Task *live_task(const TaskQueue *queue, gint64 index)
{
    Task *task = index >= 0 && index < queue->written ? queue->tasks->pdata[index] : NULL;

    return task && !task->has_ended ? task : NULL;
}

void journal_hear_claims(TaskQueue *queue, char *listing)
{
    while (listing) {
        char *line = strsep(&listing, "\n");
        Task *task = *line ? live_task(queue, take_integer(&line)) : NULL;

        if (!task || task->holder)
            continue;
        if (take_verb(&line, "none"))
            task_end(task, outcome_unknown(END_NEVER_STARTED, NULL));
        else
            task->holder = bundle_get(queue, (guint)take_integer(&line));
    }
}

void task_report_start(const Task *task)
{
    const Pool *pool = task->queue->pool;

    if (!task->is_forgotten)
        pool->listener->placed(pool->base.listener_data, task->id,
                               &(RunPlace){.state = PLACE_RUNNING,
                                           .id = task->holder->engine_id,
                                           .machine = task->holder->host,
                                           .started_us = task->started_us});
}

static void hear_start(Bundle *bundle, Task *task, char *text)
{
    gint64 started_us = take_integer(&text);

    task->holder = bundle;
    task->began_us = g_get_monotonic_time();
    task->started_us = CLAMP(started_us, 0, G_MAXINT64 / 2);
    task->is_kept = take_integer(&text);
    task->is_unheard = false;
    bundle->host = bundle->host ?: g_strndup(g_strstrip(text), HOST_NAME_MAX);
    bundle->has_worked = bundle->queue->has_worked = true;
    bundle->queue->fruitless = 0;
    task_report_start(task);
}

static Usage take_usage(char **text)
{
    Usage usage;
    gint64 *figures[] = USAGE_FIGURES(&usage);

    for (guint i = 0; i < G_N_ELEMENTS(figures); i++) {
        gint64 figure = take_integer(text);
        *figures[i] = CLAMP(figure, -1, (gint64)1 << 50);
    }
    return usage;
}

static void hear_usage(const Task *task, char *text, bool is_paused)
{
    const Executor *executor = &task->queue->pool->base;
    Usage usage = take_usage(&text);

    if (task->is_forgotten)
        return;
    /* Not if a higher limit is on its way. */
    if (is_paused && take_integer(&text) >= task->limits.memory_mib)
        executor->listener->exceeded(executor->listener_data, task->id, &usage);
    else
        executor->listener->usage(executor->listener_data, task->id, &usage);
}

static void conclude(Task *task, Outcome outcome)
{
    TaskQueue *queue = task->queue;

    outcome.ended_us = CLAMP(outcome.ended_us, 0, G_MAXINT64 / 2);
    if (outcome.ended_us > task->started_us)
        queue->seconds +=
            LATEST_WEIGHT *
            ((double)(outcome.ended_us - task->started_us) / G_USEC_PER_SEC - queue->seconds);
    if (!outcome_is_kill(&outcome)) {
        task_end(task, outcome);
    } else if (!task->kill) {
        outcome.message = NULL;
        task->kill = memory_dup(&outcome, sizeof outcome);
    }
}

static void hear_end(Task *task, char *text)
{
    Outcome outcome = {.usage = take_usage(&text)};
    gint64 cause = take_integer(&text);

    outcome.cause = cause >= 0 && cause <= END_SHORTAGE ? (EndCause)cause : END_LOST;
    outcome.exit_code = (int)take_integer(&text);
    outcome.exit_signal = (int)take_integer(&text);
    outcome.hold_code = (int)take_integer(&text);
    outcome.error_number = (int)take_integer(&text);
    outcome.ended_us = take_integer(&text);

    g_autofree char *message = g_strcompress(g_strchug(text));
    outcome.message = *message ? message : NULL;
    conclude(task, outcome);
}

static void hear_log(Task *task, char *text)
{
    gint64 signal = take_integer(&text) - SHELL_SIGNAL_BASE;
    EngineStatus status = {.outcome = outcome_unknown(END_LOST, NULL)};

    slurm_judge_end(NULL, g_strdelimit(g_strchug(text), (char[]){LOG_NEWLINE, 0}, '\n'), NULL,
                    &status);
    status.outcome.message = status.reason;
    if (task->is_stopping && (status.state != ENGINE_ENDED || strstr(text, "\nsignalled\n"))) {
        status.outcome.cause = END_STOPPED;
    } else if (status.state != ENGINE_ENDED && signal > 0 && signal < NSIG) {
        /* The signal took the wrapper too. */
        status.outcome.cause = END_EXITED;
        status.outcome.exit_signal = (int)signal;
    }
    conclude(task, status.outcome);
    g_free(status.reason);
    g_free(status.machine);
}

void journal_hear(Bundle *bundle, char *line)
{
    Task *task = live_task(bundle->queue, take_integer(&line));

    /* More may follow soon, except after the figures of a long task. */
    if (!g_str_has_prefix(line, " usage"))
        bundle->queue->delay_us = 0;
    if (take_verb(&line, "leave"))
        bundle->is_leaving = true;
    else if (task && take_verb(&line, "start"))
        hear_start(bundle, task, line);
    else if (!task || !task->began_us)
        return;
    else if (take_verb(&line, "usage"))
        hear_usage(task, line, false);
    else if (take_verb(&line, "paused"))
        hear_usage(task, line, true);
    else if (take_verb(&line, "end"))
        hear_end(task, line);
    else if (take_verb(&line, "log"))
        hear_log(task, line);
    else if (take_verb(&line, "oom"))
        task_end_for_memory(task);
}
