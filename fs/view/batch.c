#include "fs/view/batch.h"

#include "conf/attributes.h"
#include "fs/tree/handle.h"

#define JOBS_AT_ONCE 100

/* One reading of `summary`. Jobs that have left the queue come first. */
typedef struct {
    const Batch *batch;
    GString *out;
    guint64 in_history;
    guint departed;
    bool is_in_queue;
    JobId after;
} Summary;

Batch *call_batch(const Call *call)
{
    return batch_labelled(call->sched, call->node->parent->name);
}

int batch_show_progress(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    if (!call_batch(call))
        return -ENOENT;

    BatchProgress progress = batch_progress(call_batch(call));
    guint total = 0, done = 0;
    for (JobState state = 0; state < JOB_STATE_COUNT; state++) {
        total += progress.counts[state];
        done += job_state_is_finished(state) ? progress.counts[state] : 0;
    }
    g_string_append_printf(out, "total %u\ndone %u\n", total, done);
    for (JobState state = 0; state < JOB_STATE_COUNT; state++)
        g_string_append_printf(out, "%s %u\n", job_state_name(state), progress.counts[state]);
    g_string_append_printf(out, "left_queue %u\n", progress.departed);
    if (progress.mean_s >= 0)
        g_string_append_printf(out, "mean_seconds %.1f\n", progress.mean_s);
    if (progress.left_s >= 0)
        g_string_append_printf(out, "seconds_left %" G_GINT64_FORMAT "\n", progress.left_s);
    return 0;
}

static void add_number(GString *out, double number, int decimals)
{
    if (number >= 0)
        g_string_append_printf(out, "\t%.*f", decimals, number);
    else
        g_string_append(out, "\t-");
}

static void add_row(GString *out, JobId id, JobState state, const Ad *ad)
{
    bool has_run = ad_int(ad, ATTR_NumJobStarts, 0) > 0;
    double cpu_s =
        ad_real(ad, ATTR_CumulativeRemoteUserCpu, 0) + ad_real(ad, ATTR_CumulativeRemoteSysCpu, 0);

    g_string_append(out, job_id_text(id).text);
    add_number(out, ad_real(ad, ATTR_ArrayTask, -1), 0);
    g_string_append_printf(out, "\t%s", job_state_name(state));
    add_number(out, has_run ? ad_real(ad, ATTR_RemoteWallClockTime, -1) : -1, 3);
    add_number(out, has_run ? cpu_s : -1, 3);
    add_number(out, ad_real(ad, ATTR_MemoryUsage, -1), 0);
    if (ad_int(ad, ATTR_ExitSignal, 0) > 0)
        g_string_append_printf(out, "\tsignal-%" G_GINT64_FORMAT, ad_int(ad, ATTR_ExitSignal, 0));
    else
        add_number(out, ad_real(ad, ATTR_ExitCode, -1), 0);
    g_string_append_c(out, '\n');
}

static void add_departed(JobId id, JobState state, const Ad *ad, void *data)
{
    Summary *summary = data;

    if (batch_has(summary->batch, id, ad)) {
        add_row(summary->out, id, state, ad);
        summary->departed++;
    }
}

static void forget_summary(Handle *handle)
{
    g_clear_pointer(&handle->state, g_free);
}

static int more_summary(Handle *handle, const Call *call, GString *out)
{
    const Batch *batch = call_batch(call);

    if (!batch)
        return -ENOENT;
    if (handle->cursor++ == 0) {
        forget_summary(handle);
        handle->state = g_new0(Summary, 1);
        g_string_append(out, "id\ttask\tstate\tseconds\tcpu_seconds\tpeak_mib\texit\n");
    }

    Summary *summary = handle->state;
    summary->batch = batch;
    summary->out = out;
    if (!summary->is_in_queue && summary->departed < batch_progress(batch).departed) {
        summary->in_history = queue_each_departed(call->sched, summary->in_history, JOBS_AT_ONCE,
                                                  add_departed, summary);
        if (summary->in_history > 0)
            return 0;
    }
    summary->is_in_queue = true;
    for (guint i = 0; i < JOBS_AT_ONCE; i++) {
        const Job *job = batch_next(batch, summary->after);
        handle->exhausted = !job;
        if (!job)
            break;

        g_autoptr(Ad) ad = job_current_ad(job);
        summary->after = job_id(job);
        add_row(out, job_id(job), job_state(job), ad);
    }
    return 0;
}

const Source batch_summary = {.more = more_summary, .close = forget_summary};
