/* A reader gets `waiting REASON` lines, and at last one that tells how the job ended. If the file
 * is closed while the job is unfinished, as by the reader's death, the job is removed. */
#include "fs/files/attach.h"

#include <unistd.h>

#include "conf/refusal.h"
#include "conf/text.h"
#include "exec/keeper/caller_streams.h"
#include "fs/tree/handle.h"
#include "fs/tree/tree.h"

/* An idle job can come to need a person through a change to a slot or to another job. */
#define REVIEW_MS 1000
/* Bounds a review. Past it, a job whose caller never attaches is held at its start. */
#define AWAITED_MAX 256

typedef struct {
    JobId job;       /* first, for job_id_hash() */
    Handle *handle;  /* NULL once it is closed, and while it is awaited */
    bool is_awaited; /* the job is new, or of the daemon before */
    bool has_ended;
    bool was_stuck;
    GString *unread;
} Attachment;

struct Attachments {
    Sched *sched;
    GHashTable *all;
    guint reviewing, removing;
};

static void attachment_free(gpointer attachment)
{
    g_string_free(((Attachment *)attachment)->unread, TRUE);
    g_free(attachment);
}

static void tell(Attachment *attachment, const char *word, const char *text)
{
    attachment->has_ended = strcmp(word, "waiting ") != 0;
    text_append_line(attachment->unread, word, text ?: "");
    handle_wake(attachment->handle);
}

static void tell_end(Attachment *attachment, const Job *job)
{
    const Ad *ad = job_ad(job);
    gint64 signal = ad_int(ad, ATTR_ExitSignal, 0);
    g_autofree char *number =
        g_strdup_printf("%" G_GINT64_FORMAT, signal ?: ad_int(ad, ATTR_ExitCode, 1));

    if (job_state(job) == JOB_HELD)
        tell(attachment, "held ", ad_string(ad, ATTR_HoldReason));
    else if (job_state(job) == JOB_REMOVED)
        tell(attachment, "removed ", ad_string(ad, ATTR_RemoveReason));
    else
        tell(attachment, signal ? "signal " : "exit ", number);
}

static void look(Attachment *attachment, const Job *job)
{
    if (!attachment->handle || attachment->has_ended || (job && job_state(job) == JOB_DRAFT))
        return;
    if (!job) {
        tell(attachment, "removed ", "it was dropped from the queue");
        return;
    }
    if (job_state(job) != JOB_SUSPENDED && job_is_at_rest(job)) {
        tell_end(attachment, job);
        return;
    }

    bool waits = job_state(job) == JOB_IDLE || job_state(job) == JOB_SUSPENDED;
    const Job *culprit = waits ? job_culprit(job) : NULL;
    bool is_hopeless = culprit && job_never_starts(job) && !job_meets_closed_slot(job);
    if (is_hopeless || (culprit && !attachment->was_stuck)) {
        g_autofree char *reason = job_why_line(culprit);
        tell(attachment, is_hopeless ? "never " : "waiting ", reason);
    }
    attachment->was_stuck = culprit;
}

/* One that is awaited may be slow to come, but it keeps its socket's name. */
static bool caller_is_gone(const Job *job)
{
    int probe = caller_socket(ad_string(job_ad(job), ATTR_CallerSocket) ?: "", bind);

    return probe >= 0 && close(probe) == 0;
}

static int remove_job(Sched *sched, JobId id)
{
    int result = sched_begin(sched, NULL);

    if (result < 0)
        return result;

    Job *job = queue_find(sched, id);
    if (job && !job_state_is_finished(job_state(job))) {
        const char *hold = ad_string(job_ad(job), ATTR_HoldReason);
        g_autofree char *order = g_strconcat("remove its caller no longer waits for it",
                                             hold ? "; it was held: " : NULL, hold, NULL);
        result = job_order(sched, job_owner(job), job, order, NULL);
    }
    return sched_finish(sched, result, NULL);
}

/* A removal that cannot be stored is tried again at the next review. */
static void review(Attachments *attachments)
{
    g_autoptr(GList) all = g_hash_table_get_keys(attachments->all);

    for (GList *each = all; each; each = each->next) {
        Attachment *attachment = each->data;
        const Job *job = queue_find(attachments->sched, attachment->job);

        if (attachment->handle)
            look(attachment, job);
        else if ((!job || !attachment->is_awaited || caller_is_gone(job)) &&
                 remove_job(attachments->sched, attachment->job) == 0)
            g_hash_table_remove(attachments->all, attachment);
    }
}

static gboolean review_again(gpointer data)
{
    Attachments *attachments = data;

    review(attachments);
    if (g_hash_table_size(attachments->all) == 0)
        attachments->reviewing = 0;
    return attachments->reviewing != 0;
}

static gboolean review_now(gpointer data)
{
    ((Attachments *)data)->removing = 0;
    review(data);
    return G_SOURCE_REMOVE;
}

static Attachment *add(Attachments *attachments, JobId job, Handle *handle)
{
    Attachment *attachment = g_new(Attachment, 1);

    *attachment = (Attachment){job, handle, .is_awaited = !handle, .unread = g_string_new(NULL)};
    g_hash_table_add(attachments->all, attachment);
    if (!attachments->reviewing)
        attachments->reviewing = g_timeout_add(REVIEW_MS, review_again, attachments);
    return attachment;
}

/* A caller may be killed between its submit and its open. */
static bool awaits_caller(const JobChange *change)
{
    return change->job && !change->old_ad && job_state(change->job) != JOB_DRAFT &&
           ad_string(job_ad(change->job), ATTR_CallerSocket);
}

static void on_job_changed(void *data, const JobChange *change)
{
    Attachments *attachments = data;
    Attachment *attachment = g_hash_table_lookup(attachments->all, &change->id);

    if (attachment)
        look(attachment, change->job);
    else if (awaits_caller(change) && g_hash_table_size(attachments->all) < AWAITED_MAX)
        add(attachments, change->id, NULL);
}

Attachments *attachments_new(Sched *sched)
{
    static const SchedObserver observer = {.job_changed = on_job_changed};
    Attachments *attachments = g_new(Attachments, 1);

    *attachments = (Attachments){
        sched, .all = g_hash_table_new_full(job_id_hash, g_int64_equal, attachment_free, NULL)};
    /* An idle job finds out for itself, at its start, that its caller has gone. */
    for (JobState state = JOB_RUNNING; state <= JOB_SUSPENDED; state++)
        for (const Job *job = queue_next(sched, JOB_ID_NONE, state, ANY_OWNER); job;
             job = queue_next(sched, job_id(job), state, ANY_OWNER))
            if (ad_string(job_ad(job), ATTR_CallerSocket))
                add(attachments, job_id(job), NULL);
    sched_observe(sched, &observer, attachments);
    return attachments;
}

void attachments_free(Attachments *attachments)
{
    g_clear_handle_id(&attachments->reviewing, g_source_remove);
    g_clear_handle_id(&attachments->removing, g_source_remove);
    g_hash_table_unref(attachments->all);
    g_free(attachments);
}

static int find_job(const Call *call, const char *name, Job **job, GError **error)
{
    *job = queue_lookup(call->sched, call->caller.user, name);
    return *job ? 0 : refuse(error, ENOENT, "there is no job \"%.100s\"", name);
}

int attach_check(const Call *call, const Job *job, GError **error)
{
    if (call->tree->setup.pool && ad_string(job_ad(job), ATTR_CallerSocket) &&
        ad_int(job_ad(job), ATTR_JobUniverse, 0) != UNIVERSE_LOCAL)
        return refuse_with_cure(error, EINVAL,
                                "leave out --wait, or run it here with -a JobUniverse=12",
                                "a job in a pool cannot have its caller's streams");
    return 0;
}

static int open_attachment(Handle *handle, const Call *call, GError **error)
{
    Attachments *attachments = call->tree->attachments;
    Job *job;
    int result = find_job(call, call->node->name, &job, error)
                     ?: job_check_access(call->sched, call->caller.user, job, error);

    if (result < 0)
        return result;

    JobId id = job_id(job);
    const Attachment *other = g_hash_table_lookup(attachments->all, &id);
    if (other && other->handle)
        return refuse(error, EBUSY, "someone is attached to job %s already", job_id_text(id).text);
    result = attach_check(call, job, error);
    if (result < 0)
        return result;
    handle->state = add(attachments, id, handle);
    look(handle->state, job);
    return 0;
}

static int more_lines(Handle *handle, const Call *call G_GNUC_UNUSED, GString *out)
{
    Attachment *attachment = handle->state;

    if (attachment->unread->len == 0)
        return -EAGAIN;
    g_string_append(out, attachment->unread->str);
    g_string_truncate(attachment->unread, 0);
    handle->exhausted = attachment->has_ended;
    return 0;
}

/* The removal is left to the loop, which has ended if it is an unmount that closes the file. */
static void close_attachment(Handle *handle)
{
    Attachments *attachments = handle->tree->attachments;
    Attachment *attachment = handle->state;

    if (!attachment)
        return;
    attachment->handle = NULL;

    const Job *job = queue_find(attachments->sched, attachment->job);
    if (!job || job_state_is_finished(job_state(job)))
        g_hash_table_remove(attachments->all, attachment);
    else if (!attachments->removing)
        attachments->removing = g_idle_add_full(G_PRIORITY_DEFAULT, review_now, attachments, NULL);
}

static int find_attachment(const Call *call, const char *name, Node **node, GError **error)
{
    static const Source source = {
        .blocks = true, .open = open_attachment, .more = more_lines, .close = close_attachment};
    static const Entry entry = {NULL, MODE_READ_ONLY, ENTRY_EVICTABLE, .source = &source};
    Job *job;
    int result = find_job(call, name, &job, error);

    if (result == 0)
        *node = node_get(call->node, &entry, JOB_ID_NONE, name);
    return result;
}

const Directory attach_directory = {.find = find_attachment};
