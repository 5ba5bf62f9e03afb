/* Draws the consequences of changes: policies, then matches. */
#include "sched/commit/commit.h"
#include "sched/control.h"
#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/core/placement.h"
#include "sched/core/state.h"
#include "sched/core/task.h"
#include "sched/core/transaction.h"
#include "sched/dag/hooks.h"
#include "sched/match/group.h"
#include "sched/match/limit.h"
#include "sched/match/machine.h"
#include "sched/match/match.h"
#include "sched/match/nested.h"
#include "sched/policy/after.h"
#include "sched/policy/batch.h"
#include "sched/policy/memory.h"
#include "sched/policy/periodic.h"
#include "sched/policy/request.h"
#include "sched/policy/retention.h"
#include "sched/policy/start.h"
#include "sched/policy/yield.h"
#include "sched/run/run.h"
#include "sched/store/store.h"

#define RESETTLED_AT_ONCE 4096
#define RESETTLED_PER_STEP 256

/* The task that settles every job afresh. */
typedef struct {
    Task task;
    JobId last; /* that it has reached */
} Resettling;

/* False once the last job is reached. */
static bool unsettle_more(Sched *sched, JobId *last, guint most)
{
    for (guint i = 0; i < most; i++) {
        Job *job = index_next(sched, *last);
        if (!job)
            return false;
        job_unsettle(job);
        *last = job->id;
    }
    return true;
}

static bool resettle_some(Task *task)
{
    return unsettle_more(task->sched, &((Resettling *)task)->last, RESETTLED_PER_STEP);
}

void settle_all_soon(Sched *sched)
{
    Resettling *work = (Resettling *)task_find(sched, resettle_some);
    JobId last = JOB_ID_NONE;

    if (unsettle_more(sched, &last, RESETTLED_AT_ONCE) && !work) {
        work = g_new(Resettling, 1);
        work->task = (Task){.sched = sched, .step = resettle_some};
        task_start(&work->task);
    }
    if (work)
        work->last = last;
}

static bool may_start(Job *job)
{
    gint64 not_before_us = job_int(job, NOTE_NOT_BEFORE_US);

    if (job->state != JOB_IDLE || job->claim || job_expr(job, NOTE_WAITING) ||
        job_expr(job, NOTE_RESTART_AFTER) || job_is_dag(job) || dag_holds_back(job))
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

static void apply_policies(Job *job, bool at_start)
{
    if (job_flag(job, NOTE_FORGETTING))
        job_forget_usage(job);
    check_arguments(job);
    request_settle(job);
    after_settle(job);
    memory_settle(job);
    periodic_settle(job, at_start);
}

static void apply_dag_policies(Job *job, bool at_start)
{
    after_settle(job);
    /* A release would not last. */
    if (!dag_is_stuck(job))
        periodic_settle(job, at_start);
    dag_settle(job);
}

static void settle_job(Job *job, bool at_start)
{
    if (job_is_staged(job))
        return;
    job_cancel_wake(job);
    batch_settle(job);
    if (!job_is_foreign(job))
        (job_is_dag(job) ? apply_dag_policies : apply_policies)(job, at_start);
    /* A step changed it, so it comes round again. */
    if (job->unsettled)
        return;

    dag_member_settle(job);
    nested_settle(job);
    if (job->claim)
        limits_reindex(job);
    bool starts = may_start(job);
    for (const Placement *const *each = job_sched(job)->placements; *each; each++)
        (*each)->queue(job, starts && *each == placement_of(job));
    if (job->claim && job_sched(job)->machine->is_ranked)
        job_sched(job)->matcher->is_due = true;
    retention_settle(job);
}

static void settle_jobs(Sched *sched, bool at_start)
{
    while (sched->transaction->unsettled->len > 0) {
        g_autoptr(GArray) ids = sched->transaction->unsettled;

        sched->transaction->unsettled = g_array_new(FALSE, FALSE, sizeof(JobId));
        for (guint i = 0; i < ids->len; i++) {
            Job *job = queue_find(sched, g_array_index(ids, JobId, i));
            if (job && job->unsettled) {
                job->unsettled = false;
                settle_job(job, at_start);
            }
        }
    }
}

void sched_settle(Sched *sched, bool at_start)
{
    settle_jobs(sched, at_start);
    yield_settle(sched);
    settle_jobs(sched, at_start);
    /* On a full disk, every job that started would fail. */
    while (sched->matcher->is_due && !task_find(sched, resettle_some) &&
           !store_is_full(sched->store)) {
        /* Room goes to jobs that are paused for it before it goes to new ones. */
        memory_unsettle_paused(sched);
        limits_wake(sched);
        settle_jobs(sched, at_start);
        sched->matcher->is_due = false;
        if (queue_pause(sched).has_begun)
            match_pass_while_paused(sched);
        else
            for (const Placement *const *each = sched->placements; *each; each++)
                (*each)->pass(sched);
        settle_jobs(sched, at_start);
    }
}
