/* read() and poll() on an open file. */
#include <poll.h>

#include "fs/tree/handle.h"
#include "fs/tree/tempfile.h"
#include "fs/tree/tree.h"

#define SMALL_READ_MAX 8192
/* A read of a long table may be short, so that other requests get their turn. */
#define SHORT_READ_MIN 4096
#define PARTS_AT_ONCE 3

/* The files of the root sum up the queue, so they change whenever the root does. */
static guint version_of(const Node *node)
{
    return node->parent->parent ? node->version : node->parent->version;
}

static off_t text_end(const Handle *handle)
{
    return handle->start + (off_t)handle->text->len;
}

static void start_over(Handle *handle)
{
    g_string_truncate(handle->text, 0);
    handle->start = 0;
    handle->cursor = 0;
    handle->exhausted = false;
    handle->rendered = true;
    handle->version = version_of(handle->node);
}

static void drop_text(Handle *handle)
{
    g_string_free(handle->text, TRUE);
    handle->text = g_string_new(NULL);
}

static bool needs_rendering(const Handle *handle, off_t offset)
{
    guint flags = handle->node->entry->flags;

    if (!handle->rendered)
        return true;
    if (flags & ENTRY_READ_ONCE)
        return false;
    return offset == 0 || offset < handle->start ||
           (handle->node->entry->grow && offset >= text_end(handle) &&
            handle->version != version_of(handle->node));
}

static int render(Handle *handle, pid_t reader, off_t offset)
{
    const Entry *entry = handle->node->entry;
    g_autoptr(GError) error = NULL;
    Call call;
    int result = handle_call(handle, &call);

    if (result < 0)
        return result;
    call.caller.pid = reader;
    /* A reader at the end carries on from there, even if the file has lost its start. */
    if (entry->grow && handle->rendered && offset > 0 && offset >= text_end(handle)) {
        handle->start = text_end(handle);
        handle->version = version_of(handle->node);
        g_string_truncate(handle->text, 0);
    } else {
        start_over(handle);
    }
    if (entry->grow)
        entry->grow(&call, &handle->cursor, handle->text);
    else
        result = entry->show(&call, handle->text, &error);
    if (result == 0)
        result = handle_check_room(handle, 0, &error);
    if (result < 0)
        drop_text(handle);
    handle->rendered = result == 0;
    if (error)
        tree_report(handle->node, NULL, handle->opener.user, NULL, 0, error);
    return result;
}

/* Keeps only what lies at or after `offset`, so that a table of any length takes little memory.
 * EINPROGRESS if a seek has gone so far ahead that getting there takes more turns of the loop. */
static int draw_from_source(Handle *handle, off_t offset, size_t wanted)
{
    Call call;
    int result = handle_call(handle, &call);

    for (int parts = 0;
         result == 0 && !handle->exhausted && text_end(handle) < offset + (off_t)wanted; parts++) {
        off_t used = MIN(offset, text_end(handle)) - handle->start;
        if (parts == PARTS_AT_ONCE)
            return text_end(handle) > offset ? 0 : -EINPROGRESS;
        g_string_erase(handle->text, 0, used);
        handle->start += used;
        result = handle->node->entry->source->more(handle, &call, handle->text);
    }
    return result;
}

static int make_text(Handle *handle, pid_t reader, off_t offset, size_t size)
{
    const Entry *entry = handle->node->entry;

    if (entry->show)
        return needs_rendering(handle, offset) ? render(handle, reader, offset) : 0;
    if (!entry->source)
        return 0;
    if (entry->source->blocks)
        return draw_from_source(handle, offset, 1);
    if (needs_rendering(handle, offset) || offset < handle->start)
        start_over(handle);
    return draw_from_source(handle, offset, MIN(size, SHORT_READ_MIN));
}

static size_t reply_with_part(fuse_req_t request, const GString *text, off_t offset, size_t size)
{
    size_t skipped = MIN((size_t)offset, text->len);

    size = MIN(size, text->len - skipped);
    fuse_reply_buf(request, text->str + skipped, size);
    return size;
}

/* A seek is not seen here, so after one poll() could not tell that lines are left, and `read -t`
 * would miss them. Readers with small buffers therefore get an endless file a line at a time. So
 * with ids, where seeks count for nothing but must succeed: sftp-server makes one for each write.
 */
static size_t size_to_give(const Handle *handle, off_t offset, size_t size)
{
    bool is_endless = handle->is_waiter && handle->node->entry->source->is_endless;

    if (!(is_endless || handle_reads_ids(handle)) || size > SMALL_READ_MAX)
        return size;
    return MIN(size, strcspn(handle->text->str + (offset - handle->start), "\n") + 1);
}

static void reply_with_text(Handle *handle, fuse_req_t request, int result, off_t offset,
                            size_t size)
{
    if (result < 0) {
        fuse_reply_err(request, -result);
        return;
    }
    size = reply_with_part(request, handle->text, offset - handle->start,
                           size_to_give(handle, offset, size));
    handle->position = offset + (off_t)size;
    handle->at_end = size == 0;
    /* The next slice of a table is made while the reader works on this one. */
    if (handle->node->entry->source && !handle->is_waiter)
        draw_from_source(handle, offset, size + 1);
}

static void read_on(Handle *handle, fuse_req_t request, size_t size, off_t offset)
{
    int result = draw_from_source(handle, offset, 1);

    if (result == -EINPROGRESS)
        handle_go_on_later(handle, request, size, offset, read_on);
    else
        reply_with_text(handle, request, result, offset, size);
}

void handle_read(Handle *handle, fuse_req_t request, size_t size, off_t offset)
{
    if (tempfile_text(handle->node)) {
        reply_with_part(request, tempfile_text(handle->node), offset, size);
        return;
    }
    /* The kernel's offset also counts what was written. */
    if (handle_reads_ids(handle))
        offset = handle->position;
    /* `head` and bash's `read` seek back to the end of what they wanted. */
    if (handle->is_waiter)
        offset = handle->position = CLAMP(offset, handle->start, text_end(handle));
    if (handle->node->entry->source && handle->parked.request) {
        fuse_reply_err(request, EBUSY);
        return;
    }

    int result = make_text(handle, fuse_req_ctx(request)->pid, offset, size);
    handle_count(handle);
    if (result == -EINPROGRESS) {
        handle_go_on_later(handle, request, size, offset, read_on);
    } else if (result == -EAGAIN && !(handle->flags & O_NONBLOCK)) {
        handle_park(handle, request, size, offset);
        handle_allow_interrupt(handle);
    } else {
        reply_with_text(handle, request, result, offset, size);
    }
}

static void notify_poller(Handle *handle)
{
    fuse_lowlevel_notify_poll(handle->poll);
    g_clear_pointer(&handle->poll, fuse_pollhandle_destroy);
}

void handle_wake(Handle *handle)
{
    size_t size = handle->parked.size;

    if (!handle->parked.request && !handle->poll)
        return;

    int result = draw_from_source(handle, handle->position, 1);
    if (result == -EAGAIN)
        return;
    if (handle->parked.request)
        reply_with_text(handle, handle_unpark(handle), result, handle->position, size);
    if (handle->poll)
        notify_poller(handle);
}

static bool has_changed(const Handle *handle)
{
    return handle->node->parent->gone || handle->version != version_of(handle->node);
}

/* POLLPRI tells of a change, as in sysfs. POLLIN holds until the end has been read, because
 * busybox's `read` polls before every byte. */
static unsigned ready_events(Handle *handle)
{
    if (handle->is_waiter)
        return draw_from_source(handle, handle->position, 1) == -EAGAIN ? 0 : POLLIN;
    if (handle_reads_ids(handle) || tempfile_text(handle->node))
        return POLLIN | POLLOUT;
    if (!handle->rendered || has_changed(handle))
        return POLLIN | POLLPRI | POLLOUT;
    return handle->at_end ? POLLOUT : POLLIN | POLLOUT;
}

void handle_poll(Handle *handle, fuse_req_t request, struct fuse_pollhandle *poll)
{
    if (poll) {
        g_clear_pointer(&handle->poll, fuse_pollhandle_destroy);
        handle->poll = poll;
        if (!handle->is_waiter)
            g_hash_table_add(handle->tree->pollers, handle);
    }
    fuse_reply_poll(request, ready_events(handle));
}

static gboolean wake_if_changed(gpointer handle, gpointer value G_GNUC_UNUSED,
                                gpointer data G_GNUC_UNUSED)
{
    if (!has_changed(handle))
        return FALSE;
    notify_poller(handle);
    return TRUE;
}

void handles_wake_pollers(Tree *tree)
{
    g_hash_table_foreach_remove(tree->pollers, wake_if_changed, NULL);
}
