/* The root's `submit` file.
 * One open is one cluster. The jobs that a write completes go in together or not at all, and after
 * a refusal the open takes nothing more: a later `queue` would make a job without the bad line. */
#include <string.h>

#include "conf/attributes.h"
#include "conf/refusal.h"
#include "conf/text.h"
#include "exec/account.h"
#include "fs/files/root.h"
#include "fs/files/singleton.h"
#include "fs/files/submit_work.h"
#include "fs/tree/tree.h"
#include "sched/queue.h"
#include "sched/slot.h"

typedef struct {
    Input *input;
    Sched *sched;
    guint32 cluster; /* 0 once it has jobs or has been given back */
    SubmitWork *work;
    GArray *jobs; /* Description, from the last run of `work` */
    guint taken;
    bool has_more;   /* than those */
    GError *failure; /* of that run */
    Task *large;
    bool has_header;
    bool needs_thread; /* since some text that was not plain */
    gsize awaited;     /* the bytes that a header has announced, and are still to come */
    GString *tail;     /* the start of an unended last line */
    char *namesakes;   /* for singleton_resolve() */
} Submission;

static void return_cluster(Submission *submission)
{
    if (submission->cluster)
        queue_return_cluster(submission->sched, submission->cluster);
    submission->cluster = 0;
}

static void submission_free(void *data)
{
    Submission *submission = data;

    submit_work_free(submission->work);
    g_clear_pointer(&submission->jobs, g_array_unref);
    g_clear_error(&submission->failure);
    return_cluster(submission);
    g_string_free(submission->tail, TRUE);
    g_free(submission->namesakes);
    g_free(submission);
}

static int conclude(Submission *submission, int result)
{
    g_clear_pointer(&submission->jobs, g_array_unref);
    if (result < 0) {
        submission->input->broken = true;
        /* It may be reading ahead for a large submission, and would bring more jobs. */
        g_clear_pointer(&submission->work, submit_work_free);
        return_cluster(submission);
    }
    return result;
}

static void warn_if_never(const Input *input)
{
    Handle *handle = input->handle;
    JobId never = tree_user(handle->tree, handle->opener.user)->never;

    if (job_id_cluster(never) != job_id_cluster(input->newest))
        return;

    g_autofree char *warning = tree_never_warning(handle->tree, handle->opener.user);
    if (warning)
        text_append_line(handle->text, SUBMIT_HEADER_WARNING, warning);
}

static int conclude_jobs(Submission *submission, int result)
{
    if (result == 0 && submission->input->newest != JOB_ID_NONE)
        submission->cluster = 0;
    if (result == 0 && submission->has_header) {
        submit_header_append_warnings(submission->input->handle->text, SUBMIT_HEADER_WARNING,
                                      submit_work_reader(submission->work));
        warn_if_never(submission->input);
    }
    return conclude(submission, result);
}

static int add_next_job(void *data, Staging *staging, GError **error)
{
    Submission *submission = data;
    Job *job;

    if (submission->failure) {
        int code = submission->failure->code;
        g_propagate_error(error, g_steal_pointer(&submission->failure));
        return -code;
    }
    if (submission->taken == submission->jobs->len && !submission->has_more)
        return SUPPLY_END;
    if (submission->taken == submission->jobs->len) {
        int result = submit_work_start(submission->work, error);
        return result < 0 ? result : SUPPLY_WAIT;
    }

    const Description *description =
        &g_array_index(submission->jobs, Description, submission->taken++);
    singleton_resolve(submission->sched, description, &submission->namesakes);

    int result = queue_add_description(submission->sched, description, staging, &job, error);
    input_add_job(submission->input, description->id);
    return result < 0 ? result : SUPPLY_MORE;
}

static int add_at_once(Submission *submission, GError **error)
{
    int result = sched_begin(submission->sched, error);

    if (result < 0)
        return result;
    do
        result = add_next_job(submission, NULL, error);
    while (result == SUPPLY_MORE);
    return sched_finish(submission->sched, result, error);
}

static void end_large_submit(void *data, int result, const GError *error)
{
    Submission *submission = data;

    submission->large = NULL;
    input_resume(submission->input, conclude_jobs(submission, result), error);
}

/* When a run has ended. More than `most_at_once` jobs go in as a large submission. */
static int take_jobs(Submission *submission, guint most_at_once, GError **error)
{
    static const JobSource source = {add_next_job, end_large_submit};

    g_clear_pointer(&submission->jobs, g_array_unref);
    submission->taken = 0;
    submission->has_more =
        submit_work_finish(submission->work, &submission->jobs, &submission->failure) > 0;

    if (submission->large)
        task_wake(submission->large);
    else if (submission->failure)
        return conclude(submission, add_next_job(submission, NULL, error));
    else if (submission->has_more || submission->jobs->len > most_at_once)
        submission->large = large_submit_start(submission->sched, &source, submission);
    else
        return conclude_jobs(submission,
                             submission->jobs->len > 0 ? add_at_once(submission, error) : 0);
    return INPUT_PARKED;
}

static void resume(void *data)
{
    Submission *submission = data;
    g_autoptr(GError) error = NULL;
    int result = take_jobs(submission, LARGE_SUBMIT_JOBS, &error);

    if (result != INPUT_PARKED)
        input_resume(submission->input, result, error);
}

/* After the last run there is nothing to cut short, and the open must stay usable. */
static void interrupt(void *data)
{
    Submission *submission = data;

    if (!submission->jobs || submission->has_more)
        submit_work_interrupt(submission->work);
}

/* Only for what may be a batch script, since others need not pay for it. */
static void describe_site(const Submission *submission, SubmitHeader *header)
{
    const Config *config = sched_config(submission->sched);
    const Account *account = account_of(submission->input->handle->opener.user);
    g_autoptr(GPtrArray) slots = header->for_pool ? NULL : slot_names(submission->sched);
    g_autoptr(Ad) slot =
        slots && slots->len > 0 ? slot_public_ad(submission->sched, slots->pdata[0]) : ad_new(NULL);

    header->user = account ? account->name : "";
    header->site =
        (SlurmSite){config->pool.engine, config->hard_sbatch_limit, ad_int(slot, ATTR_TotalCpus, 0),
                    ad_int(slot, ATTR_TotalMemory, 0), ad_int(slot, ATTR_TotalGPUs, 0)};
}

static bool may_be_script(const char *text, gsize size)
{
    char start[8] = "";

    memcpy(start, text, MIN(size, sizeof start - 1));
    return size < sizeof start || g_str_has_prefix(text_after_mark(start), "#!");
}

/* Takes a header off the front of the first write. */
static int begin(Submission *submission, const char **text, gsize *size, GError **error)
{
    g_auto(SubmitHeader) header = {0};
    const char *newline = memchr(*text, '\n', *size);

    submission->has_header = *size > strlen(SUBMIT_HEADER_MARK) &&
                             memcmp(*text, SUBMIT_HEADER_MARK, strlen(SUBMIT_HEADER_MARK)) == 0;
    if (submission->has_header) {
        if (!newline)
            return refuse(error, EFBIG, "what the command line adds does not fit in one write");
        g_autofree char *line = g_strndup(*text, (gsize)(newline - *text));
        int result = submit_header_parse(line, &header, &submission->awaited, error);
        if (result < 0)
            return result;
        *size -= (gsize)(newline + 1 - *text);
        *text = newline + 1;
    }
    header.for_pool = sched_config(submission->sched)->pool.engine != POOL_NONE;
    if ((header.sbatch && *header.sbatch) || may_be_script(*text, *size))
        describe_site(submission, &header);
    submission->cluster = queue_reserve_cluster(submission->sched);
    submission->work =
        submit_work_new(&header, &submission->input->origin, submission->cluster,
                        quota_budget(submission->sched, submission->input->handle->opener.user),
                        resume, submission);
    return 0;
}

/* Each of these two returns 1 if there may be new jobs. */
static int feed_after_header(Submission *submission, const char *text, gsize size, GError **error)
{
    SubmitReader *reader = submit_work_reader(submission->work);

    if (size > submission->awaited)
        return refuse(error, EINVAL, "the parcel is longer than its label says");
    submit_reader_feed(reader, text, size);
    submission->awaited -= size;
    if (submission->awaited == 0)
        submit_reader_end(reader);
    return submission->awaited == 0;
}

static int feed_stream(Submission *submission, const char *text, gsize size)
{
    SubmitReader *reader = submit_work_reader(submission->work);
    const char *newline = memrchr(text, '\n', size);
    bool is_whole = submission->input->received == size && size < INPUT_BLOCK &&
                    text[size - 1] != '\n' && submit_text_ends_in_queue(text, size);
    const char *tail = is_whole ? text + size : newline ? newline + 1 : text;

    submit_reader_feed(reader, text, size);
    if (is_whole)
        submit_reader_feed(reader, "\n", 1);
    if (newline)
        g_string_truncate(submission->tail, 0);
    g_string_append_len(submission->tail, tail, text + size - tail);
    g_string_truncate(submission->tail, INPUT_BLOCK);
    submission->needs_thread |=
        submission->input->received > INPUT_BLOCK || !submit_text_is_plain(text, size);
    return 1;
}

static int make_jobs(Submission *submission, guint most_at_once, GError **error)
{
    /* A short, plain description costs less than handing it to a thread. */
    if (!submission->has_header && !submission->needs_thread &&
        submit_work_try_here(submission->work))
        return take_jobs(submission, most_at_once, error);

    int result = submit_work_start(submission->work, error);
    if (result < 0)
        return conclude(submission, result);
    return input_await(submission->input, submit_work_worker(submission->work))
               ?: take_jobs(submission, most_at_once, error);
}

static int write_submit(Input *input, const Call *call, const char *text, gsize size,
                        GError **error)
{
    Submission *submission = input->state;
    int result = 0;

    if (size == 0)
        return 0;
    input->state_bytes = input->received;
    if (!submission) {
        submission = input->state = g_new(Submission, 1);
        *submission =
            (Submission){.input = input, .sched = call->sched, .tail = g_string_new(NULL)};
        result = origin_check(&input->origin, error) ?: begin(submission, &text, &size, error);
    }
    if (result == 0)
        result = submission->has_header ? feed_after_header(submission, text, size, error)
                                        : feed_stream(submission, text, size);
    if (result <= 0)
        return conclude(submission, result);

    g_autofree char *start = g_strndup(text, MIN(size, INPUT_BLOCK));
    input_blame(input, start);
    return make_jobs(submission, LARGE_SUBMIT_JOBS, error);
}

static int close_submit(Input *input, const Call *call G_GNUC_UNUSED, GError **error)
{
    Submission *submission = input->state;

    if (!submission || (submission->has_header && submission->awaited == 0))
        return 0;
    if (submission->has_header)
        return refuse(error, EINVAL, "the writer was cut off, so nothing was submitted");
    if (submission->tail->len > 0 && input_was_cut(input))
        return input_refuse_tail(input, submission->tail->str, error);

    input_blame(input, submission->tail->str);
    submit_reader_end(submit_work_reader(submission->work));
    return make_jobs(submission, G_MAXUINT, error);
}

const InputOps submit_input = {
    .raw = true,
    .reads_ids = true,
    .write = write_submit,
    .close = close_submit,
    .interrupt = interrupt,
    .free_state = submission_free,
};
