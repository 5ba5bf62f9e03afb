#include "sched/settle.h"

#include "sched/edit.h"
#include "sched/index.h"
#include "sched/match/group.h"
#include "sched/match/machine.h"
#include "sched/match/match.h"
#include "sched/policy/after.h"
#include "sched/policy/memory.h"
#include "sched/policy/periodic.h"
#include "sched/policy/request.h"
#include "sched/retention.h"

static bool may_start(Job *job)
{
    gint64 not_before_us = job_int(job, NOTE_NOT_BEFORE_US);

    if (job->state != JOB_IDLE || job->claim || job_expr(job, NOTE_WAITING))
        return false;
    if (not_before_us > 0 && not_before_us > sched_now_us(job_sched(job))) {
        job_wake_at(job, not_before_us);
        return false;
    }
    return true;
}

static void settle_job(Job *job)
{
    job_cancel_wake(job);
    request_settle(job);
    after_settle(job);
    memory_settle(job);
    periodic_settle(job);
    /* A step changed it, so it comes round again. */
    if (job->unsettled)
        return;

    if (may_start(job))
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
    while (sched->match_due) {
        /* Room goes to jobs that are paused for it before it goes to new ones. */
        memory_unsettle_paused(sched);
        settle_jobs(sched);
        sched->match_due = false;
        match_pass(sched);
        settle_jobs(sched);
    }
}
