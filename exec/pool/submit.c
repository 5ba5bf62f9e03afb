/* Handing runs to the engine, in batches. */
#include "exec/pool/core.h"

/* A limit on queued jobs would refuse the same batch for ever. */
#define SHRINKING 4
#define TRIES_BEFORE_HOLD 5
#define DOUBLINGS_MAX 4
/* More names than this are a sweep, which is not worth a submission for each. */
#define NAMES_APART_MAX 8

typedef struct {
    OwnerSession *session;
    const Engine *engine;
    PoolEngine engine_kind;
    Batch *batch;
    GPtrArray *runs;
    GArray *jobs; /* EngineJob, borrowed from the job specs */
    char **ids;
    int refusal; /* the errno, if it certainly was not made */
    guint largest_batch;
} Submission;

static void submission_free(gpointer data)
{
    Submission *submission = data;

    for (guint i = 0; i < submission->jobs->len; i++)
        g_free(submission->ids[i]);
    g_free(submission->ids);
    g_array_unref(submission->jobs);
    g_ptr_array_unref(submission->runs);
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
    if (result == -EINVAL || result == -EBUSY || result == -EDQUOT || result == -E2BIG ||
        result == -EAGAIN) {
        submission->refusal = -result;
        submission->largest_batch = call->largest_batch;
        batch_erase(batch);
    }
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

static void report_waiting(const PoolRun *run, const char *reason)
{
    if (!run->has_ended)
        pool_run_place(run,
                       &(RunPlace){.state = PLACE_WAITING, .id = run->engine_id, .reason = reason});
}

/* What keeps these out, such as a closed partition, need not keep out the owner's other jobs. */
static void defer(const Submission *submission, const GError *error)
{
    const OwnerSession *session = submission->session;
    const PoolRun *first = submission->runs->pdata[0];
    bool may_fit_if_fewer = submission->refusal == EDQUOT && submission->runs->len > 1;
    guint deferrals = first->deferrals + !may_fit_if_fewer;
    gint64 delay_us = session->pool->interval_us / 4 << CLAMP(deferrals, 1, DOUBLINGS_MAX + 1);

    for (guint i = 0; i < session->unsent->len; i++) {
        PoolRun *run = session->unsent->pdata[i];
        if (run != first && !go_together(submission->engine, first, run))
            continue;
        run->deferrals = deferrals;
        run->retry_us = g_get_monotonic_time() + delay_us;
        if (g_strcmp0(run->told, error->message) != 0)
            report_waiting(run, error->message);
        g_free(run->told);
        run->told = g_strdup(error->message);
    }
}

static void turn_down(const Submission *submission, const GError *error)
{
    bool may_be_another = submission->engine->mixes_batches && submission->runs->len > 1;

    for (guint i = 0; i < submission->runs->len; i++) {
        PoolRun *run = submission->runs->pdata[i];
        run->goes_alone = true;
        if (!may_be_another)
            run->refusal =
                g_strdup_printf("%s refused it: %s", submission->engine->title, error->message);
    }
}

/* Returns whether there is trouble to show. */
static bool take_back(const Submission *submission, const GError *error)
{
    Pool *pool = submission->session->pool;
    const PoolRun *first = submission->runs->pdata[0];
    guint count = submission->runs->len;
    int refusal = submission->refusal;

    g_ptr_array_remove_fast(pool->batches, submission->batch);
    if (refusal == EAGAIN)
        return true;
    if (refusal == EDQUOT || (refusal == EBUSY && first->deferrals + 1 < TRIES_BEFORE_HOLD)) {
        defer(submission, error);
        return true;
    }
    if (refusal == E2BIG && count > 1)
        pool->largest_batch = submission->largest_batch > 0 && submission->largest_batch < count
                                  ? submission->largest_batch
                                  : count / 2;
    else
        turn_down(submission, error);
    return false;
}

static void follow(const Submission *submission, guint index)
{
    OwnerSession *session = submission->session;
    PoolRun *run = submission->runs->pdata[index];

    g_ptr_array_remove(session->unsent, run);
    g_ptr_array_add(session->sent, run);
    g_clear_pointer(&run->spec, job_spec_free);
    g_clear_pointer(&run->told, g_free);
    run->batch = submission->batch;
    run->batch->followed++;
    run->index = index;
    if (!run->batch->is_accepted)
        return;
    run->engine_id = g_steal_pointer(&submission->ids[index]);
    run->is_listed = true;
    report_waiting(run, NULL);
}

/* Slowly up again, so that a limit on queued jobs is not met by every other batch. */
static void adjust_batch_limit(const Submission *submission, bool has_failed)
{
    OwnerSession *session = submission->session;

    if (has_failed && (!submission->refusal || submission->refusal == EDQUOT))
        session->batch_limit = MAX(submission->runs->len / SHRINKING, 1);
    else if (!has_failed && session->batch_limit >= session->pool->config.batch_jobs)
        session->batch_limit = 0;
    else if (!has_failed && session->batch_limit)
        session->batch_limit += session->batch_limit / 2 + 1;
}

static void on_submitted(void *data, const GError *error)
{
    const Submission *submission = data;
    OwnerSession *session = submission->session;
    Backoff *backoff = &session->submitting;
    bool has_trouble = error != NULL;

    session->submitter = NULL;
    for (guint i = 0; i < submission->runs->len; i++)
        ((PoolRun *)submission->runs->pdata[i])->is_offered = false;
    adjust_batch_limit(submission, error != NULL);
    if (error && submission->refusal) {
        has_trouble = take_back(submission, error);
    } else {
        submission->batch->is_accepted = !error;
        for (guint i = 0; i < submission->runs->len; i++)
            follow(submission, i);
        for (guint i = 0; !error && i < session->unsent->len; i++)
            ((PoolRun *)session->unsent->pdata[i])->deferrals = 0;
        owner_session_hurry(session);
    }
    /* Deferred runs have a delay of their own. */
    backoff->is_answer = submission->refusal == EDQUOT || submission->refusal == EBUSY;
    if (backoff->is_answer)
        backoff->delay_us = 0;
    owner_session_back_off(session, backoff, has_trouble ? error : NULL);
    owner_session_wake(session);
}

static void keep_to_first_name(GPtrArray *runs)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    const char *first = ((PoolRun *)runs->pdata[0])->spec->job.name;

    for (guint i = 0; i < runs->len; i++)
        g_hash_table_add(names, (char *)((PoolRun *)runs->pdata[i])->spec->job.name);
    for (guint i = runs->len; g_hash_table_size(names) <= NAMES_APART_MAX && i-- > 0;)
        if (strcmp(((PoolRun *)runs->pdata[i])->spec->job.name, first) != 0)
            g_ptr_array_remove_index(runs, i);
}

static GPtrArray *choose(const OwnerSession *session)
{
    const Pool *pool = session->pool;
    GPtrArray *chosen = g_ptr_array_new();
    gint64 now_us = g_get_monotonic_time();
    gint64 most = MIN(pool->config.batch_jobs,
                      MIN(session->batch_limit ?: G_MAXUINT, pool->largest_batch ?: G_MAXUINT));

    for (guint i = 0; i < session->unsent->len && chosen->len < most; i++) {
        PoolRun *run = session->unsent->pdata[i];
        if (!run->is_gone && run->retry_us <= now_us &&
            (chosen->len == 0 || go_together(pool->engine, chosen->pdata[0], run)))
            g_ptr_array_add(chosen, run);
    }
    if (chosen->len > 0 && pool->engine->names_batches)
        keep_to_first_name(chosen);
    return chosen;
}

void owner_session_submit(OwnerSession *session)
{
    static const OwnerWorkerKind submitting = {submit, on_submitted, submission_free, true};
    Pool *pool = session->pool;

    if (g_get_monotonic_time() < session->submitting.until_us)
        return;

    g_autoptr(GPtrArray) runs = choose(session);
    if (runs->len == 0)
        return;

    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(RunId));
    Context *identity = ((PoolRun *)runs->pdata[0])->spec->identity;
    Submission *submission = g_new(Submission, 1);
    *submission = (Submission){.session = session,
                               .engine = pool->engine,
                               .engine_kind = pool->config.engine,
                               .runs = g_ptr_array_ref(runs),
                               .jobs = g_array_new(FALSE, FALSE, sizeof(EngineJob)),
                               .ids = g_new0(char *, runs->len + 1)};
    for (guint i = 0; i < runs->len; i++) {
        PoolRun *run = runs->pdata[i];
        run->is_offered = true;
        g_array_append_val(ids, run->id);
        g_array_append_val(submission->jobs, run->spec->job);
    }
    submission->batch = batch_new(pool->directory, identity, (RunId *)ids->data, ids->len);
    g_ptr_array_add(pool->batches, submission->batch);
    session->submitting_us = g_get_monotonic_time();
    session->submitter = owner_worker_start(pool, identity, &submitting, submission);
}
