/* A batch's jobs are first stored as unlisted drafts, which nothing acts on, and then submitted
 * from the first to the last, or discarded from the last to the first. So the store tells which
 * way an unfinished batch was going: it is to be discarded if its first job is still staged. */
#include "sched/commit/large_submit.h"

#include "conf/attributes.h"
#include "conf/backport.h"
#include "sched/commit/commit.h"
#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/core/task.h"
#include "sched/edit/admit.h"
#include "sched/large.h"
#include "sched/policy/retention.h"

#define JOBS_PER_STEP 96

struct Batch {
    Task task;
    const BatchSource *source; /* NULL once it has been answered */
    void *data;
    Expr *mark; /* NOTE_BATCH */
    GArray *ids;
    guint submitted;
    GError *refusal;
};

static JobId id_at(const Batch *batch, guint index)
{
    return g_array_index(batch->ids, JobId, index);
}

static void answer(Batch *batch)
{
    const BatchSource *source = g_steal_pointer(&batch->source);

    if (source)
        source->done(batch->data, batch->refusal ? -batch->refusal->code : 0, batch->refusal);
}

static void answer_early(Task *task)
{
    answer((Batch *)task);
}

static void discard(Job *job)
{
    Job *namesake = queue_find(job_sched(job), (JobId)job_int(job, NOTE_NAME_FROM));
    g_autoptr(Expr) name = expr_ref(job_expr(job, ATTR_Name));

    retention_drop(job);
    if (namesake && name && !job_name(namesake)) {
        job_set(namesake, ATTR_Name, g_steal_pointer(&name));
        job_reindex(namesake);
    }
}

static bool discard_some(Task *task)
{
    Batch *batch = (Batch *)task;
    guint kept = batch->ids->len - MIN(batch->ids->len, JOBS_PER_STEP);
    int result = sched_begin(task->sched, NULL);

    if (result == 0) {
        for (guint i = batch->ids->len; i-- > kept;)
            discard(queue_find(task->sched, id_at(batch, i)));
        result = transaction_finish(task->sched, 0, SYNC_SOON, NULL);
    }
    if (result == 0)
        g_array_set_size(batch->ids, kept);
    if (result < 0 || kept == 0)
        answer(batch);
    return batch->ids->len > 0;
}

static bool submit_some(Task *task)
{
    Batch *batch = (Batch *)task;
    guint end = MIN(batch->submitted + JOBS_PER_STEP, batch->ids->len);
    bool decides = batch->submitted == 0 && batch->source;
    GError **refusal = decides ? &batch->refusal : NULL;
    int result = sched_begin(task->sched, refusal);

    if (result == 0) {
        for (guint i = batch->submitted; i < end; i++) {
            Job *job = queue_find(task->sched, id_at(batch, i));
            /* A job further on may have a higher priority. */
            task_pause_owner(task, job->owner);
            admit_submit(job);
        }
        if (end == batch->ids->len)
            task_resume_owners(task);
        result = transaction_finish(task->sched, 0, decides ? SYNC_NOW : SYNC_SOON, refusal);
    }
    if (result < 0 && decides) {
        task->step = discard_some;
        return true;
    }
    if (result == 0)
        batch->submitted = end;
    task->stop = answer_early;
    if (result < 0 || end == batch->ids->len)
        answer(batch);
    return batch->submitted < batch->ids->len;
}

void batch_stage(Batch *batch, Job *job)
{
    if (!batch->mark)
        batch->mark = expr_new_int((gint64)job->id);
    job_set(job, NOTE_BATCH, expr_ref(batch->mark));
    job->listed = false;
    job_reindex(job);
    g_array_append_val(batch->ids, job->id);
}

Job *batch_next(const Batch *batch, JobId after)
{
    Sched *sched = batch->task.sched;

    if (batch->ids->len == 0)
        return NULL;

    Job *job = index_next(sched, MAX(after, id_at(batch, 0) - 1));
    while (job && !expr_equal(ad_get_own(job->ad, NOTE_BATCH), batch->mark))
        job = index_next(sched, job->id);
    return job;
}

static int take_from_source(Batch *batch)
{
    Sched *sched = batch->task.sched;
    int supply = BATCH_MORE;

    sched->staging = batch;
    for (guint i = 0; supply == BATCH_MORE && i < JOBS_PER_STEP; i++)
        supply = batch->source->add(batch->data, &batch->refusal);
    sched->staging = NULL;
    return supply;
}

static bool stage_some(Task *task)
{
    Batch *batch = (Batch *)task;
    guint staged = batch->ids->len;
    int result = sched_begin(task->sched, &batch->refusal);
    int supply = result < 0 ? result : take_from_source(batch);

    if (result == 0)
        result = transaction_finish(task->sched, MIN(supply, 0), SYNC_SOON, &batch->refusal);
    if (result < 0) {
        batch->refusal->code = -result;
        g_array_set_size(batch->ids, staged);
        task->step = discard_some;
    } else if (supply == BATCH_END) {
        task->step = submit_some;
    }
    task->asleep = result == 0 && supply == BATCH_WAIT;
    return true;
}

static void batch_free(Task *task)
{
    Batch *batch = (Batch *)task;

    expr_unref(batch->mark);
    g_array_unref(batch->ids);
    g_clear_error(&batch->refusal);
    g_free(batch);
}

static Batch *batch_new(Sched *sched, bool (*step)(Task *task))
{
    Batch *batch = g_new0(Batch, 1);

    batch->task = (Task){.sched = sched, .step = step, .free = batch_free};
    batch->ids = g_array_new(FALSE, FALSE, sizeof(JobId));
    task_start(&batch->task);
    return batch;
}

Task *batch_start(Sched *sched, const BatchSource *source, void *data)
{
    Batch *batch = batch_new(sched, stage_some);

    batch->source = source;
    batch->data = data;
    return &batch->task;
}

void batches_resume(Sched *sched)
{
    g_autoptr(GHashTable) by_first =
        g_hash_table_new_full(job_id_hash, g_int64_equal, g_free, NULL);

    for (Job *job = index_next(sched, JOB_ID_NONE); job; job = index_next(sched, job->id)) {
        if (!job_is_staged(job))
            continue;

        JobId first = (JobId)job_int(job, NOTE_BATCH);
        Batch *batch = g_hash_table_lookup(by_first, &first);
        if (!batch) {
            batch = batch_new(sched, first == job->id ? discard_some : submit_some);
            g_hash_table_insert(by_first, memory_dup(&first, sizeof first), batch);
            if (first != job->id)
                task_pause_owner(&batch->task, job->owner);
        }
        g_array_append_val(batch->ids, job->id);
    }
}
