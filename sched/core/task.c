#include "sched/core/task.h"

#include "sched/core/hooks.h"
#include "sched/core/index.h"
#include "sched/core/transaction.h"

void task_start(Task *task)
{
    task->paused = g_hash_table_new(NULL, NULL);
    g_queue_push_tail(&task->sched->tasks, task);
    task_wake(task);
}

void task_wake(Task *task)
{
    task->asleep = false;
    transaction_flush_soon(task->sched);
}

void task_pause_owner(Task *task, Owner *owner)
{
    if (g_hash_table_add(task->paused, owner))
        owner->pauses++;
}

void tasks_pause_all_owners(Sched *sched)
{
    for (const GList *link = sched->tasks.head; link; link = link->next)
        for (guint i = 0; i < index_owners(sched)->len; i++)
            task_pause_owner(link->data, index_owners(sched)->pdata[i]);
}

static gboolean resume(gpointer data, gpointer value G_GNUC_UNUSED, gpointer unused G_GNUC_UNUSED)
{
    Owner *owner = data;

    owner->pauses--;
    owner->sched->hooks->owner_resumed(owner->sched);
    return TRUE;
}

void task_resume_owners(Task *task)
{
    g_hash_table_foreach_remove(task->paused, resume, NULL);
}

static void task_free(gpointer data)
{
    Task *task = data;

    task_resume_owners(task);
    g_hash_table_destroy(task->paused);
    if (task->free)
        task->free(task);
    else
        g_free(task);
}

static GList *first_awake(const Sched *sched)
{
    GList *link = sched->tasks.head;

    while (link && ((Task *)link->data)->asleep)
        link = link->next;
    return link;
}

Task *task_find(const Sched *sched, bool (*step)(Task *task))
{
    for (const GList *link = sched->tasks.head; link; link = link->next)
        if (((Task *)link->data)->step == step)
            return link->data;
    return NULL;
}

bool tasks_are_due(const Sched *sched)
{
    return first_awake(sched) != NULL;
}

void tasks_step(Sched *sched)
{
    GList *link = first_awake(sched);

    if (!link)
        return;

    Task *task = link->data;
    g_queue_delete_link(&sched->tasks, link);
    if (task->step(task))
        g_queue_push_tail(&sched->tasks, task);
    else
        task_free(task);
}

void sched_answer_accepted(Sched *sched)
{
    for (const GList *link = sched->tasks.head; link; link = link->next) {
        Task *task = link->data;
        if (task->stop)
            task->stop(task);
    }
}

void tasks_clear(Sched *sched)
{
    g_queue_clear_full(&sched->tasks, task_free);
}
