#include "sched/commit/settle.h"

#include "conf/attributes.h"
#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/core/state.h"
#include "sched/core/task.h"
#include "sched/dag/hooks.h"
#include "sched/match/group.h"
#include "sched/match/machine.h"
#include "sched/match/match.h"
#include "sched/policy/after.h"
#include "sched/policy/memory.h"
#include "sched/policy/periodic.h"
#include "sched/policy/request.h"
#include "sched/policy/retention.h"
#include "sched/policy/start.h"
#include "sched/pool/hooks.h"
#include "sched/run/run.h"
#include "sched/store/store.h"

#define SWEPT_AT_ONCE 4096
#define SWEPT_PER_STEP 256

static bool may_start(Job *job)
{
    gint64 not_before_us = job_int(job, NOTE_NOT_BEFORE_US);

    if (job->state != JOB_IDLE || job->claim || job_expr(job, NOTE_WAITING) || job_is_dag(job) ||
        dag_holds_back(job))
        return false;
    if (not_before_us > 0 && not_before_us > sched_now_us(job_sched(job))) {
        job_wake_at(job, not_before_us);
        return false;
    }
    return start_is_due(job);
}

static void check_arguments(Job *job)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = NULL;

    if (job_is_active(job) && !run_is_current(job) && job_flag(job, ATTR_ExpandArguments) &&
        run_arguments(job, &words, &error) < 0)
        job_apply(job, EVENT_HOLD, (Cause){.reason = error->message, .hold_code = HOLD_CANNOT_RUN});
}

static void apply_policies(Job *job)
{
    if (job_flag(job, NOTE_FORGETTING))
        job_forget_usage(job);
    check_arguments(job);
    request_settle(job);
    after_settle(job);
    memory_settle(job);
    periodic_settle(job);
}

static void apply_dag_policies(Job *job)
{
    after_settle(job);
    /* A release would not last. */
    if (!dag_is_stuck(job))
        periodic_settle(job);
    dag_settle(job);
}

static void settle_job(Job *job)
{
    if (job_is_staged(job))
        return;
    job_cancel_wake(job);
    (job_is_dag(job) ? apply_dag_policies : apply_policies)(job);
    /* A step changed it, so it comes round again. */
    if (job->unsettled)
        return;

    dag_member_settle(job);
    bool starts = may_start(job);
    if (job_sched(job)->pool && pool_settle(job, starts))
        starts = false;
    if (starts)
        group_join(job);
    else
        group_leave(job);
    if (job->claim && job_sched(job)->machine->is_ranked)
        job_sched(job)->match_due = true;
    retention_settle(job);
}

void settle_jobs(Sched *sched)
{
    while (sched->unsettled->len > 0) {
        g_autoptr(GArray) ids = sched->unsettled;

        sched->unsettled = g_array_new(FALSE, FALSE, sizeof(JobId));
        for (guint i = 0; i < ids->len; i++) {
            Job *job = queue_find(sched, g_array_index(ids, JobId, i));
            if (job && job->unsettled) {
                job->unsettled = false;
                settle_job(job);
            }
        }
    }
}

void sched_settle(Sched *sched)
{
    settle_jobs(sched);
    /* On a full disk, every job that started would fail. */
    while (sched->match_due && !sched->sweep && !store_is_full(sched->store)) {
        /* Room goes to jobs that are paused for it before it goes to new ones. */
        memory_unsettle_paused(sched);
        settle_jobs(sched);
        sched->match_due = false;
        match_pass(sched);
        if (sched->pool)
            pool_pass(sched);
        settle_jobs(sched);
    }
}

/* False once the last job is reached. */
static bool unsettle_more(Sched *sched, guint most)
{
    for (guint i = 0; i < most; i++) {
        Job *job = index_next(sched, sched->swept);
        if (!job)
            return false;
        job_unsettle(job);
        sched->swept = job->id;
    }
    return true;
}

static bool sweep_some(Task *task)
{
    return unsettle_more(task->sched, SWEPT_PER_STEP);
}

static void sweep_free(Task *task)
{
    g_clear_pointer(&task->sched->sweep, g_free);
}

void settle_all_soon(Sched *sched)
{
    sched->swept = JOB_ID_NONE;
    if (!unsettle_more(sched, SWEPT_AT_ONCE) || sched->sweep)
        return;
    sched->sweep = g_new(Task, 1);
    *sched->sweep = (Task){.sched = sched, .step = sweep_some, .free = sweep_free};
    task_start(sched->sweep);
}
