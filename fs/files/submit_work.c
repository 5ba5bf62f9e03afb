/* During a run, the reader, `context`, `jobs`, `bytes` and `failure` are its thread's alone. */
#include "fs/files/submit_work.h"

#include "conf/refusal.h"
#include "sched/queue.h"

#define JOBS_PER_RUN 4096
#define BYTES_PER_RUN (1 << 20)
#define JOBS_ON_THE_LOOP 4

struct SubmitWork {
    guint32 cluster;
    Context *submitter;
    UserFiles *files;
    SubmitReader *reader;

    Context *context; /* of the latest job */
    GArray *jobs;     /* NULL between runs */
    gsize bytes;      /* of those */
    GError *failure;

    Worker *worker;
    WorkerFunction done;
    void *data;
    gint interrupted;
};

static void make_jobs(void *data);

static void tell_done(void *data)
{
    const SubmitWork *work = data;

    work->done(work->data);
}

SubmitWork *submit_work_new(const SubmitHeader *header, const Origin *origin, guint32 cluster,
                            Budget *budget, WorkerFunction done, void *data)
{
    SubmitWork *work = g_new0(SubmitWork, 1);

    work->cluster = cluster;
    work->submitter = context_ref(origin->context);
    work->files = user_files_new(origin->context);
    user_files_charge(work->files, budget);
    work->worker = worker_new(make_jobs, tell_done, work);
    work->done = done;
    work->data = data;

    SubmitSetup setup = submit_header_setup(header, origin, cluster, work->files);
    work->reader = submit_reader_new(&setup);
    return work;
}

void submit_work_free(SubmitWork *work)
{
    if (!work)
        return;
    submit_work_interrupt(work);
    worker_free(work->worker);
    g_clear_pointer(&work->jobs, g_array_unref);
    g_clear_error(&work->failure);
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

static void keep_job(SubmitWork *work, const SubmitJob *job)
{
    if (!job->same_environment) {
        g_clear_pointer(&work->context, context_unref);
        work->context = context_with_environment(work->submitter, job->environment);
        for (const char *const *each = job->environment; *each; each++)
            work->bytes += strlen(*each);
    }
    work->bytes += ad_bytes(job->ad);
    Description description = {.id = job_id_make(work->cluster, job->proc),
                               .ad = ad_ref(job->ad),
                               .context = context_ref(work->context)};
    g_array_append_val(work->jobs, description);
}

static void make_up_to(SubmitWork *work, guint most)
{
    SubmitJob job;

    while (work->jobs->len < most && work->bytes < BYTES_PER_RUN &&
           !g_atomic_int_get(&work->interrupted) &&
           submit_reader_next(work->reader, &job, &work->failure) > 0)
        keep_job(work, &job);
}

static void make_jobs(void *data)
{
    make_up_to(data, JOBS_PER_RUN);
}

static void begin_run(SubmitWork *work)
{
    if (work->jobs)
        return;
    work->bytes = 0;
    work->jobs = g_array_new(FALSE, FALSE, sizeof(Description));
    g_array_set_clear_func(work->jobs, description_clear);
}

bool submit_work_try_here(SubmitWork *work)
{
    begin_run(work);
    make_up_to(work, JOBS_ON_THE_LOOP);
    return work->jobs->len < JOBS_ON_THE_LOOP;
}

int submit_work_start(SubmitWork *work, GError **error)
{
    begin_run(work);
    if (worker_try_start(work->worker))
        return 0;
    g_clear_pointer(&work->jobs, g_array_unref);
    return refuse(error, EAGAIN, "the daemon cannot start a thread to read the description");
}

Worker *submit_work_worker(const SubmitWork *work)
{
    return work->worker;
}

void submit_work_interrupt(SubmitWork *work)
{
    g_atomic_int_set(&work->interrupted, TRUE);
    user_files_cancel(work->files);
}

int submit_work_finish(SubmitWork *work, GArray **jobs, GError **error)
{
    g_autoptr(GError) failure = g_steal_pointer(&work->failure);
    *jobs = g_steal_pointer(&work->jobs);
    if (work->interrupted)
        return refuse(error, EINTR, "the writer was interrupted, and its jobs were not submitted");
    if (!failure)
        return (*jobs)->len == JOBS_PER_RUN || work->bytes >= BYTES_PER_RUN;
    return input_refuse_reading(g_steal_pointer(&failure), error);
}
