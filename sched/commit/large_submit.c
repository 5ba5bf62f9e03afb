/* A large submission's jobs are first stored as unlisted drafts, which nothing acts on, and then
 * submitted from the first to the last, or discarded from the last to the first. So the store tells
 * which way an unfinished large submission was going: it is to be discarded if its first job is
 * still staged. */

#include "conf/backport.h"
#include "sched/commit/commit.h"
#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/core/task.h"
#include "sched/edit/admit.h"
#include "sched/policy/retention.h"

#define JOBS_PER_STEP 96

typedef struct {
    Task task;
    const JobSource *source; /* NULL once it has been answered */
    void *data;
    Staging staging;
    guint submitted;
    GError *refusal;
} LargeSubmit;

static JobId id_at(const LargeSubmit *submit, guint index)
{
    return g_array_index(submit->staging.ids, JobId, index);
}

static void answer(LargeSubmit *submit)
{
    const JobSource *source = g_steal_pointer(&submit->source);

    if (source)
        source->done(submit->data, submit->refusal ? -submit->refusal->code : 0, submit->refusal);
}

static void answer_early(Task *task)
{
    answer((LargeSubmit *)task);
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
    LargeSubmit *submit = (LargeSubmit *)task;
    guint kept = submit->staging.ids->len - MIN(submit->staging.ids->len, JOBS_PER_STEP);
    int result = sched_begin(task->sched, NULL);

    if (result == 0) {
        for (guint i = submit->staging.ids->len; i-- > kept;)
            discard(queue_find(task->sched, id_at(submit, i)));
        result = transaction_finish(task->sched, 0, SYNC_SOON, NULL);
    }
    if (result == 0)
        g_array_set_size(submit->staging.ids, kept);
    if (result < 0 || kept == 0)
        answer(submit);
    return submit->staging.ids->len > 0;
}

static bool submit_some(Task *task)
{
    LargeSubmit *submit = (LargeSubmit *)task;
    guint end = MIN(submit->submitted + JOBS_PER_STEP, submit->staging.ids->len);
    bool decides = submit->submitted == 0 && submit->source;
    GError **refusal = decides ? &submit->refusal : NULL;
    int result = sched_begin(task->sched, refusal);

    if (result == 0) {
        for (guint i = submit->submitted; i < end; i++) {
            Job *job = queue_find(task->sched, id_at(submit, i));
            /* A job further on may have a higher priority. */
            task_pause_owner(task, job->owner);
            admit_submit(job);
        }
        if (end == submit->staging.ids->len)
            task_resume_owners(task);
        result = transaction_finish(task->sched, 0, decides ? SYNC_NOW : SYNC_SOON, refusal);
    }
    if (result < 0 && decides) {
        task->step = discard_some;
        return true;
    }
    if (result == 0)
        submit->submitted = end;
    task->stop = answer_early;
    if (result < 0 || end == submit->staging.ids->len)
        answer(submit);
    return submit->submitted < submit->staging.ids->len;
}

static int take_from_source(LargeSubmit *submit)
{
    int supply = SUPPLY_MORE;

    for (guint i = 0; supply == SUPPLY_MORE && i < JOBS_PER_STEP; i++)
        supply = submit->source->add(submit->data, &submit->staging, &submit->refusal);
    return supply;
}

static bool stage_some(Task *task)
{
    LargeSubmit *submit = (LargeSubmit *)task;
    guint staged = submit->staging.ids->len;
    int result = sched_begin(task->sched, &submit->refusal);
    int supply = result < 0 ? result : take_from_source(submit);

    if (result == 0)
        result = transaction_finish(task->sched, MIN(supply, 0), SYNC_SOON, &submit->refusal);
    if (result < 0) {
        submit->refusal->code = -result;
        g_array_set_size(submit->staging.ids, staged);
        task->step = discard_some;
    } else if (supply == SUPPLY_END) {
        task->step = submit_some;
    }
    task->asleep = result == 0 && supply == SUPPLY_WAIT;
    return true;
}

static void large_submit_free(Task *task)
{
    LargeSubmit *submit = (LargeSubmit *)task;

    expr_unref(submit->staging.mark);
    array_clear(&submit->staging.array);
    g_array_unref(submit->staging.ids);
    g_clear_error(&submit->refusal);
    g_free(submit);
}

static LargeSubmit *large_submit_new(Sched *sched, bool (*step)(Task *task))
{
    LargeSubmit *submit = g_new0(LargeSubmit, 1);

    submit->task = (Task){.sched = sched, .step = step, .free = large_submit_free};
    submit->staging.ids = g_array_new(FALSE, FALSE, sizeof(JobId));
    task_start(&submit->task);
    return submit;
}

Task *large_submit_start(Sched *sched, const JobSource *source, void *data)
{
    LargeSubmit *submit = large_submit_new(sched, stage_some);

    submit->source = source;
    submit->data = data;
    return &submit->task;
}

void large_submits_resume(Sched *sched)
{
    g_autoptr(GHashTable) by_first =
        g_hash_table_new_full(job_id_hash, g_int64_equal, g_free, NULL);

    for (Job *job = index_next(sched, JOB_ID_NONE); job; job = index_next(sched, job->id)) {
        if (!job_is_staged(job))
            continue;

        JobId first = (JobId)job_int(job, NOTE_STAGED);
        LargeSubmit *submit = g_hash_table_lookup(by_first, &first);
        if (!submit) {
            submit = large_submit_new(sched, first == job->id ? discard_some : submit_some);
            g_hash_table_insert(by_first, memory_dup(&first, sizeof first), submit);
            if (first != job->id)
                task_pause_owner(&submit->task, job->owner);
        }
        g_array_append_val(submit->staging.ids, job->id);
    }
}
