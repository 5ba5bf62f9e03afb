#include "sched/policy/batch.h"

#include <math.h>

#include "conf/text.h"
#include "sched/core/batch.h"
#include "sched/core/edit.h"
#include "sched/match/claim.h"
#include "sched/match/limit.h"

/* Jobs that were queued while there was no limit are in groups with those of other batches. */
static void set_limit(Sched *sched, const char *key, gint64 most, bool has_queued)
{
    bool was_limited = batch_limit(sched, key) > 0;

    if (batch_set_limit(sched, key, most))
        limits_changed(sched, has_queued && was_limited != (most > 0));
}

void batch_settle(Job *job)
{
    const Snapshot *before = job->before;

    if (!before || job->state == JOB_DRAFT)
        return;

    const Expr *most = job_expr(job, ATTR_MaxRunning);
    const Ad *old = before->state == JOB_DRAFT ? NULL : before->ad;
    bool is_written = !expr_equal(most, old ? ad_defined(old, ATTR_MaxRunning) : NULL);
    if (!is_written &&
        (!most || expr_equal(ad_get(old, ATTR_JobBatchName), ad_get(job->ad, ATTR_JobBatchName))))
        return;

    g_autofree char *key = batch_key_of(job);
    const Batch *batch = batch_of(job);
    if (is_written || batch_limit(job_sched(job), key) == 0)
        set_limit(job_sched(job), key, job_int(job, ATTR_MaxRunning),
                  batch && (batch->first < job->id || batch->listed.counts[JOB_IDLE] > 0));
}

gint64 batch_max_running(const Batch *batch)
{
    return batch_limit(batch->owner->sched, batch->key);
}

int batch_check_access(const Batch *batch, uid_t user, GError **error)
{
    if (user == batch->owner->uid || sched_is_administrator(batch->owner->sched, user))
        return 0;
    return refuse_with_cure(error, EACCES, "ask its owner or an administrator",
                            "the batch %s belongs to %s", batch->label, batch->owner->name);
}

int batch_write_max_running(Batch *batch, uid_t user, const char *text, GError **error)
{
    g_autofree char *value = text_trimmed(text);
    guint64 most = 0;
    int result = batch_check_access(batch, user, error);

    if (result < 0)
        return result;
    if (strcmp(value, "undefined") != 0 &&
        !g_ascii_string_to_unsigned(value, 10, 0, G_MAXINT32, &most, NULL))
        return refuse_with_cure(error, EINVAL, "write one such as 4, or undefined for no limit",
                                "MaxRunning: \"%.100s\" is no number of jobs", value);
    set_limit(batch->owner->sched, batch->key, (gint64)most, true);
    return 0;
}

/* Each job is taken to last as long as the mean, and as many to run at once as do now. */
static gint64 seconds_left(const Batch *batch, double mean_s)
{
    g_autoptr(GPtrArray) holders = claim_holders(batch->owner->sched);
    guint idle = batch->listed.counts[JOB_IDLE], running = 0;
    double work_s = idle * mean_s, longest_s = idle > 0 ? mean_s : 0;

    for (guint i = 0; i < holders->len; i++) {
        const Job *job = holders->pdata[i];
        if (job->state != JOB_RUNNING || !batch_has(batch, job->id, job->ad))
            continue;

        gint64 run_us = sched_now_us(job_sched(job)) - job_int(job, NOTE_STARTED_US);
        double rest_s = MAX(mean_s - (double)run_us / G_USEC_PER_SEC, 0);
        work_s += rest_s;
        longest_s = MAX(longest_s, rest_s);
        running++;
    }
    if (running == 0)
        return -1;
    if (batch_max_running(batch) > 0)
        running = (guint)MIN(running, batch_max_running(batch));
    return (gint64)ceil(MAX(work_s / running, longest_s));
}

BatchProgress batch_progress(const Batch *batch)
{
    BatchTally departed = batch_departed(batch);
    guint timed = departed.timed + batch->listed.timed, unfinished = 0;
    BatchProgress progress = {.left_s = -1, .mean_s = -1};

    for (JobState state = 0; state < JOB_STATE_COUNT; state++) {
        progress.counts[state] = batch->listed.counts[state] + departed.counts[state];
        progress.departed += departed.counts[state];
        unfinished += job_state_is_finished(state) ? 0 : progress.counts[state];
    }
    if (timed > 0)
        progress.mean_s = MAX(departed.seconds + batch->listed.seconds, 0) / timed;
    if (unfinished == 0)
        progress.left_s = 0;
    else if (timed > 0)
        progress.left_s = seconds_left(batch, progress.mean_s);
    return progress;
}
