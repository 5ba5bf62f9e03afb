/* Handing runs to the engine, in batches. */
#include "exec/pool/core.h"

/* A limit on an owner's queued jobs, or on arrays, would refuse the same batch for ever. */
#define SHRINKING 4

typedef struct {
    OwnerSession *session;
    const Engine *engine;
    PoolEngine engine_kind;
    Batch *batch;
    GArray *jobs; /* EngineJob, borrowed from the job specs */
    char **ids;
    bool was_not_made; /* certainly */
} Submission;

static void submission_free(gpointer data)
{
    Submission *submission = data;

    for (guint i = 0; i < submission->jobs->len; i++)
        g_free(submission->ids[i]);
    g_free(submission->ids);
    g_array_unref(submission->jobs);
    g_free(submission);
}

static int submit(EngineCall *call, void *data, GError **error)
{
    Submission *submission = data;
    const Batch *batch = submission->batch;
    EngineBatch given = {batch->token, batch->spool, (EngineJob *)submission->jobs->data,
                         submission->jobs->len};
    int result = batch_save(batch, submission->engine_kind, false, error);

    if (result == 0)
        result = batch_make_spool(batch, error);
    if (result == 0)
        result = submission->engine->submit(call, &given, submission->ids, error);
    /* If this fails, the token still finds them. */
    if (result == 0)
        batch_save(batch, submission->engine_kind, true, NULL);
    submission->was_not_made = result == -EINVAL || result == -EAGAIN;
    if (submission->was_not_made)
        batch_erase(batch);
    return result;
}

static bool go_together(const Engine *engine, const PoolRun *first, const PoolRun *other)
{
    const JobSpec *a = first->spec;
    const JobSpec *b = other->spec;

    if (first->goes_alone || other->goes_alone ||
        !g_bytes_equal(a->identity_bytes, b->identity_bytes))
        return false;
    if (engine->may_join)
        return engine->may_join(&a->job, &b->job);
    return engine->mixes_batches || strcmp(a->job.description, b->job.description) == 0;
}

/* What keeps these out, such as a closed partition, need not keep out the owner's other jobs. */
static void let_others_go_first(OwnerSession *session)
{
    const PoolRun *first = session->involved->pdata[0];
    GPtrArray *alike = g_ptr_array_new();
    guint kept = 0;

    for (guint i = 0; i < session->unsent->len; i++) {
        PoolRun *run = session->unsent->pdata[i];
        if (run == first || go_together(session->pool->engine, first, run))
            g_ptr_array_add(alike, run);
        else
            session->unsent->pdata[kept++] = run;
    }
    g_ptr_array_set_size(session->unsent, (gint)kept);
    g_ptr_array_extend_and_steal(session->unsent, alike);
}

static void take_back(Submission *submission, const GError *error)
{
    OwnerSession *session = submission->session;
    bool is_refused = error->code == EINVAL;
    bool may_be_another = submission->engine->mixes_batches && session->involved->len > 1;

    for (guint i = 0; is_refused && i < session->involved->len; i++) {
        PoolRun *run = session->involved->pdata[i];
        run->goes_alone = true;
        if (!may_be_another)
            run->refusal =
                g_strdup_printf("%s refused it: %s", submission->engine->title, error->message);
    }
    if (!is_refused) {
        session->batch_limit = MAX(session->involved->len / SHRINKING, 1);
        let_others_go_first(session);
    }
    g_ptr_array_remove_fast(session->pool->batches, submission->batch);
    owner_session_work_done(session, &session->submitting, is_refused ? NULL : error);
}

static void follow(Submission *submission, guint index)
{
    OwnerSession *session = submission->session;
    const Pool *pool = session->pool;
    PoolRun *run = session->involved->pdata[index];

    g_ptr_array_remove(session->unsent, run);
    g_ptr_array_add(session->sent, run);
    g_clear_pointer(&run->spec, job_spec_free);
    run->batch = submission->batch;
    run->batch->followed++;
    run->index = index;
    if (!run->batch->is_accepted)
        return;
    run->engine_id = g_steal_pointer(&submission->ids[index]);
    run->is_listed = true;
    if (!run->has_ended)
        pool->listener->placed(pool->base.listener_data, run->id,
                               &(RunPlace){.state = PLACE_WAITING, .id = run->engine_id});
}

static void on_submitted(void *data, const GError *error)
{
    Submission *submission = data;
    OwnerSession *session = submission->session;

    if (error && submission->was_not_made) {
        take_back(submission, error);
        return;
    }
    submission->batch->is_accepted = !error;
    session->batch_limit =
        session->batch_limit < session->pool->config.batch_jobs ? session->batch_limit * 2 : 0;
    for (guint i = 0; i < session->involved->len; i++)
        follow(submission, i);
    owner_session_hurry(session);
    owner_session_work_done(session, &session->submitting, error);
}

static void choose(OwnerSession *session)
{
    GPtrArray *chosen = session->involved;
    gint64 most = MIN(session->pool->config.batch_jobs,
                      session->batch_limit ? session->batch_limit : G_MAXUINT);

    for (guint i = 0; i < session->unsent->len && chosen->len < most; i++) {
        PoolRun *run = session->unsent->pdata[i];
        if (!run->is_gone &&
            (chosen->len == 0 || go_together(session->pool->engine, chosen->pdata[0], run)))
            g_ptr_array_add(chosen, run);
    }
}

bool owner_session_submit(OwnerSession *session)
{
    static const OwnerWorkerKind submitting = {submit, on_submitted, submission_free, true};
    Pool *pool = session->pool;

    if (g_get_monotonic_time() < session->submitting.until_us)
        return false;
    choose(session);
    if (session->involved->len == 0)
        return false;

    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(RunId));
    Context *identity = ((PoolRun *)session->involved->pdata[0])->spec->identity;
    Submission *submission = g_new(Submission, 1);
    *submission = (Submission){.session = session,
                               .engine = pool->engine,
                               .engine_kind = pool->config.engine,
                               .jobs = g_array_new(FALSE, FALSE, sizeof(EngineJob)),
                               .ids = g_new0(char *, session->involved->len + 1)};
    for (guint i = 0; i < session->involved->len; i++) {
        const PoolRun *run = session->involved->pdata[i];
        g_array_append_val(ids, run->id);
        g_array_append_val(submission->jobs, run->spec->job);
    }
    submission->batch = batch_new(pool->directory, identity, (RunId *)ids->data, ids->len);
    g_ptr_array_add(pool->batches, submission->batch);
    session->worker = owner_worker_start(pool, identity, &submitting, submission);
    return true;
}
