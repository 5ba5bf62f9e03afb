/* During a run, the reader, `context`, `jobs` and `failure` are its thread's alone. */
#include "fs/submit_work.h"

#include "conf/refusal.h"

#define JOBS_PER_RUN 4096
#define JOBS_ON_THE_LOOP 4

struct SubmitWork {
    guint32 cluster;
    Context *submitter;
    UserFiles *files;
    SubmitReader *reader;

    Context *context; /* of the latest job */
    GArray *jobs;     /* NULL between runs */
    GError *failure;

    bool has_ended;
    GSource *notice; /* calls `done` when it is made ready */
    GAsyncQueue *ended;
    gint interrupted;
};

static gboolean dispatch(GSource *source, GSourceFunc callback, void *data)
{
    g_source_set_ready_time(source, -1);
    return callback(data);
}

SubmitWork *submit_work_new(const Parcel *parcel, const Origin *origin, guint32 cluster,
                            GSourceFunc done, void *data)
{
    static GSourceFuncs functions = {.dispatch = dispatch};
    SubmitWork *work = g_new0(SubmitWork, 1);

    work->cluster = cluster;
    work->submitter = context_ref(origin->context);
    work->files = user_files_new(origin->context);
    work->ended = g_async_queue_new();
    work->notice = g_source_new(&functions, sizeof(GSource));
    g_source_set_callback(work->notice, done, data, NULL);
    g_source_attach(work->notice, NULL);

    SubmitSetup setup = parcel_setup(parcel, origin, cluster, work->files);
    work->reader = submit_reader_new(&setup);
    return work;
}

void submit_work_free(SubmitWork *work)
{
    g_autoptr(GArray) unwanted = NULL;

    if (!work)
        return;
    if (work->jobs) {
        submit_work_interrupt(work);
        submit_work_finish(work, &unwanted, NULL);
    }
    g_source_destroy(work->notice);
    g_source_unref(work->notice);
    g_async_queue_unref(work->ended);
    submit_reader_free(work->reader);
    user_files_free(work->files);
    g_clear_pointer(&work->context, context_unref);
    context_unref(work->submitter);
    g_free(work);
}

SubmitReader *submit_work_reader(SubmitWork *work)
{
    return work->reader;
}

static void description_clear(void *data)
{
    Description *description = data;

    ad_unref((Ad *)description->ad);
    context_unref(description->context);
}

static void keep_job(SubmitWork *work, const SubmitJob *job)
{
    if (!job->same_environment) {
        g_clear_pointer(&work->context, context_unref);
        work->context = context_with_environment(work->submitter, job->environment);
    }
    Description description = {.id = job_id_make(work->cluster, job->proc),
                               .ad = ad_ref(job->ad),
                               .context = context_ref(work->context)};
    g_array_append_val(work->jobs, description);
}

static void make_up_to(SubmitWork *work, guint most)
{
    SubmitJob job;

    while (work->jobs->len < most && !g_atomic_int_get(&work->interrupted) &&
           submit_reader_next(work->reader, &job, &work->failure) > 0)
        keep_job(work, &job);
}

/* A ticket holds the work until a thread takes it, or the loop takes it back. */
static void make_jobs(void *ticket, void *unused G_GNUC_UNUSED)
{
    SubmitWork *work = g_atomic_pointer_exchange((SubmitWork **)ticket, NULL);

    g_atomic_rc_box_release(ticket);
    if (!work)
        return;
    make_up_to(work, JOBS_PER_RUN);

    g_autoptr(GAsyncQueue) ended = g_async_queue_ref(work->ended);
    g_source_set_ready_time(work->notice, 0);
    g_async_queue_push(ended, work);
}

/* Threads are used again, since a new one costs more than most descriptions. */
static bool hand_to_thread(SubmitWork *work)
{
    static GThreadPool *threads;
    SubmitWork **ticket = g_atomic_rc_box_dup(sizeof work, &work);

    if (!threads)
        threads = g_thread_pool_new(make_jobs, NULL, -1, FALSE, NULL);
    /* The pool keeps the ticket even if it can start no thread. */
    bool is_taken = g_thread_pool_push(threads, g_atomic_rc_box_acquire(ticket), NULL) ||
                    !g_atomic_pointer_exchange(ticket, NULL);
    g_atomic_rc_box_release(ticket);
    return is_taken;
}

static void begin_run(SubmitWork *work)
{
    if (work->jobs)
        return;
    work->jobs = g_array_new(FALSE, FALSE, sizeof(Description));
    g_array_set_clear_func(work->jobs, description_clear);
}

bool submit_work_try_here(SubmitWork *work)
{
    begin_run(work);
    make_up_to(work, JOBS_ON_THE_LOOP);
    work->has_ended = work->jobs->len < JOBS_ON_THE_LOOP;
    return work->has_ended;
}

int submit_work_start(SubmitWork *work, GError **error)
{
    begin_run(work);
    work->has_ended = false;
    if (hand_to_thread(work))
        return 0;
    g_clear_pointer(&work->jobs, g_array_unref);
    return refuse(error, EAGAIN, "the daemon cannot start a thread to read the description");
}

bool submit_work_wait(SubmitWork *work, gint64 patience_us)
{
    work->has_ended = g_async_queue_timeout_pop(work->ended, (guint64)patience_us) != NULL;
    return work->has_ended;
}

void submit_work_interrupt(SubmitWork *work)
{
    g_atomic_int_set(&work->interrupted, TRUE);
    user_files_cancel(work->files);
}

int submit_work_finish(SubmitWork *work, GArray **jobs, GError **error)
{
    if (!work->has_ended)
        g_async_queue_pop(work->ended);
    g_source_set_ready_time(work->notice, -1);

    g_autoptr(GError) failure = g_steal_pointer(&work->failure);
    *jobs = g_steal_pointer(&work->jobs);
    if (work->interrupted)
        return refuse(error, EINTR, "the writer was interrupted, and its jobs were not submitted");
    if (!failure)
        return (*jobs)->len == JOBS_PER_RUN;

    /* An include's ENOENT would read as if `submit` itself were missing. */
    int code = failure->code == EFBIG || failure->code == EACCES ? failure->code : EINVAL;
    failure->code = code;
    g_propagate_error(error, g_steal_pointer(&failure));
    return -code;
}
