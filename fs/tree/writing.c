/* write() and the last close of an open file. */
#include "conf/refusal.h"
#include "fs/tree/handle.h"
#include "fs/tree/input.h"
#include "fs/tree/tempfile.h"
#include "fs/tree/tree.h"
#include "sched/queue.h"

#define SETTLE_TIME_MS 1000
#define STDIO_BLOCK 1024

/* stdio writes a long value as whole blocks and then the rest, which must not replace them. */
static int store_value(Handle *handle, const Call *call, const char *text, size_t size,
                       GError **error)
{
    g_autoptr(GString) value = g_steal_pointer(&handle->block);

    if (handle->is_cut)
        return budget_refuse(quota_budget(call->sched, call->caller.user), error);
    if (!value)
        value = g_string_new(NULL);
    g_string_append_len(value, text, (gssize)size);

    int result = handle_check_room(handle, value->len, error);
    if (result == 0)
        result = entry_store(call, value->str, value->len, error);
    /* The rest of a value that had no room must not be taken for a whole one. */
    handle->is_cut = result == -EDQUOT && size % STDIO_BLOCK == 0;
    if (size > 0 && size % STDIO_BLOCK == 0 && text[size - 1] != '\n' && result != -EFBIG &&
        result != -EDQUOT)
        handle->block = g_steal_pointer(&value);
    return result;
}

static int check_writer(const Handle *handle, uid_t writer, Call *call, GError **error)
{
    if (handle_call(handle, call) < 0)
        return refuse(error, ENOENT, "the job or slot has gone since the file was opened");
    if (writer != handle->opener.user)
        return refuse_with_cure(error, EACCES, "open the file as the user who writes to it",
                                "the file was opened by user %u", handle->opener.user);
    return entry_check_change(call, error);
}

/* Reports a refusal. May give INPUT_PARKED. */
static int write_text(Handle *handle, Caller writer, const char *text, size_t size, off_t offset)
{
    g_autoptr(GError) error = NULL;
    Call call;
    int result = check_writer(handle, writer.user, &call, &error);

    handle->written = true;
    if (result == 0 && handle->node->entry->input) {
        if (!handle->input)
            handle->input = input_new(handle, writer.pid);
        else if (size > 0)
            input_follow_writer(handle->input, writer.pid);
        return input_write(handle->input, &call, text, size);
    }
    if (result == 0 && tempfile_text(handle->node))
        result = tempfile_write(handle->node, text, size, offset, &error);
    else if (result == 0)
        result = store_value(handle, &call, text, size, &error);
    if (result < 0)
        tree_report(handle->node, NULL, writer.user, text, size, error);
    return result;
}

static bool is_stopping(const Handle *handle)
{
    Call call;

    if (handle_call(handle, &call) < 0 || !job_has_processes(call.job))
        return false;
    return job_state(call.job) == JOB_HELD || job_state(call.job) == JOB_REMOVED;
}

static void answer_order(Handle *handle)
{
    fuse_reply_write(handle_unpark(handle), handle->parked.size);
}

static gboolean stop_waiting(gpointer data)
{
    Handle *handle = data;

    g_hash_table_remove(handle->tree->settling, handle);
    answer_order(handle);
    return G_SOURCE_REMOVE;
}

static gboolean answer_if_stopped(gpointer handle, gpointer value G_GNUC_UNUSED,
                                  gpointer data G_GNUC_UNUSED)
{
    if (is_stopping(handle))
        return FALSE;
    answer_order(handle);
    return TRUE;
}

void handles_settle(Tree *tree)
{
    g_hash_table_foreach_remove(tree->settling, answer_if_stopped, NULL);
}

void handle_write(Handle *handle, fuse_req_t request, Caller writer, const char *text, size_t size,
                  off_t offset)
{
    int result = handle->parked.request ? -EBUSY : write_text(handle, writer, text, size, offset);

    if (result < 0) {
        fuse_reply_err(request, -result);
    } else if (result == INPUT_PARKED) {
        handle_park(handle, request, size, offset);
    } else if ((handle->node->entry->flags & ENTRY_ORDERS) && is_stopping(handle)) {
        /* So that `echo remove > ctl; rm -r` finds the processes gone. */
        handle_park(handle, request, size, offset);
        handle->parked.timer = g_timeout_add(SETTLE_TIME_MS, stop_waiting, handle);
        g_hash_table_add(handle->tree->settling, handle);
    } else {
        fuse_reply_write(request, size);
    }
    handle_count(handle);
}

void handle_release(Handle *handle)
{
    /* Left until now, so that a refused first write leaves no attribute behind. */
    if (handle->created && !handle->written && !tempfile_text(handle->node))
        write_text(handle, handle->opener, "", 0, 0);
    if (!handle->input || input_close(handle->input) != INPUT_PARKED)
        handle_free(handle);
}

int handle_write_whole(const Call *call, const GString *text)
{
    Handle *handle = handle_new(call, O_WRONLY);
    g_autoptr(GString) ended = g_string_new_len(text->str, (gssize)text->len);

    if (ended->len > 0 && !strchr("\n", ended->str[ended->len - 1]))
        g_string_append_c(ended, '\n');

    int result = write_text(handle, call->caller, ended->str, ended->len, 0);
    if (result == 0 && handle->input)
        result = input_close(handle->input);
    handle_free(handle);
    return result;
}
