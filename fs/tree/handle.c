/* Opening and closing, and parking a request. */
#include "fs/tree/handle.h"

#include "conf/refusal.h"
#include "fs/tree/input.h"
#include "fs/tree/tree.h"
#include "sched/queue.h"

/* However full their budget, users can read and give orders. */
#define FREE_BUFFER_BYTES (1 << 20)
#define FREE_HANDLE_BYTES 4096

static bool blocks(const Entry *entry)
{
    return entry->source && entry->source->blocks;
}

Handle *handle_new(const Call *call, int flags)
{
    Handle *handle = g_new(Handle, 1);
    User *user = tree_user(call->tree, call->caller.user);

    *handle = (Handle){.tree = call->tree,
                       .node = node_ref(call->node),
                       .opener = call->caller,
                       .flags = flags,
                       .is_waiter = blocks(call->node->entry),
                       .text = g_string_new(NULL)};
    user->handles++;
    user->waiters += handle->is_waiter;
    g_hash_table_add(call->tree->handles, handle);
    return handle;
}

static int check_limits(const Call *call, GError **error)
{
    const Config *config = sched_config(call->sched);
    const User *user = tree_user(call->tree, call->caller.user);
    const char *cure = "close some, or ask an administrator to raise the limit";
    gint64 spare = call->node->entry->flags & ENTRY_SPARED ? 16 : 0;

    if (sched_is_administrator(call->sched, call->caller.user))
        return 0;
    if (user->handles >= config->handles_per_user + spare)
        return refuse_with_cure(error, EDQUOT, cure,
                                "you have %u files of the tree open (limits.handles_per_user)",
                                user->handles);
    if (blocks(call->node->entry) && user->waiters >= config->waiters_per_user)
        return refuse_with_cure(error, EDQUOT, cure,
                                "you have %u files of wait/ open (limits.waiters_per_user)",
                                user->waiters);
    return 0;
}

int handle_open(const Call *call, int flags, Handle **handle, GError **error)
{
    const Source *source = call->node->entry->source;
    int result = check_limits(call, error);

    if (result == 0 && (flags & O_ACCMODE) != O_WRONLY)
        result = entry_check_read(call, error);
    if (result < 0)
        return result;
    *handle = handle_new(call, flags);
    if (source && source->open)
        result = source->open(*handle, call, error);
    if (result < 0)
        g_clear_pointer(handle, handle_free);
    return result;
}

static void charge(Handle *handle, gsize bytes)
{
    if (bytes == handle->charged)
        return;
    tree_user(handle->tree, handle->opener.user)->buffered += bytes - handle->charged;
    budget_charge(quota_budget(handle->tree->sched, handle->opener.user), &handle->charged, bytes);
}

void handle_count(Handle *handle)
{
    gsize bytes = handle->text->allocated_len + (handle->block ? handle->block->allocated_len : 0) +
                  (handle->input ? input_bytes(handle->input) : 0);

    charge(handle, bytes > FREE_HANDLE_BYTES ? bytes : 0);
}

int handle_check_room(Handle *handle, gsize more, GError **error)
{
    uid_t user = handle->opener.user;

    handle_count(handle);
    if ((handle->charged == 0 && more <= FREE_HANDLE_BYTES) ||
        tree_user(handle->tree, user)->buffered + more <= FREE_BUFFER_BYTES)
        return 0;
    return budget_check(quota_budget(handle->tree->sched, user), more, error);
}

void handle_free(Handle *handle)
{
    Tree *tree = handle->tree;
    User *user = tree_user(tree, handle->opener.user);
    const Source *source = handle->node->entry->source;

    if (handle->parked.request)
        fuse_reply_err(handle_unpark(handle), ENOTCONN);
    if (source && source->close)
        source->close(handle);
    charge(handle, 0);
    user->handles--;
    user->waiters -= handle->is_waiter;
    handle->node->creators -= handle->created;
    g_hash_table_remove(tree->handles, handle);
    g_hash_table_remove(tree->pollers, handle);
    g_hash_table_remove(tree->settling, handle);
    g_clear_pointer(&handle->input, input_free);
    g_clear_pointer(&handle->poll, fuse_pollhandle_destroy);
    g_clear_pointer(&handle->names, g_ptr_array_unref);
    if (handle->block)
        g_string_free(handle->block, TRUE);
    g_string_free(handle->text, TRUE);
    node_unref(handle->node);
    g_free(handle);
}

int handle_call(const Handle *handle, Call *call)
{
    return call_prepare(call, handle->tree, handle->node, handle->opener);
}

bool handle_reads_ids(const Handle *handle)
{
    const InputOps *input = handle->node->entry->input;

    return input && input->reads_ids;
}

void handle_park(Handle *handle, fuse_req_t request, size_t size, off_t offset)
{
    handle->parked.request = request;
    handle->parked.size = size;
    handle->parked.offset = offset;
}

static gboolean answer_interrupt(gpointer data)
{
    fuse_reply_err(handle_unpark(data), EINTR);
    return G_SOURCE_REMOVE;
}

/* libfuse holds the request's lock during this call, so the answer has to come from the loop. */
static void on_interrupt(fuse_req_t request G_GNUC_UNUSED, void *data)
{
    Handle *handle = data;

    if (!handle->parked.interruption)
        handle->parked.interruption =
            g_idle_add_full(G_PRIORITY_DEFAULT, answer_interrupt, handle, NULL);
}

void handle_allow_interrupt(Handle *handle)
{
    fuse_req_interrupt_func(handle->parked.request, on_interrupt, handle);
}

static gboolean take_turn(gpointer data)
{
    Handle *handle = data;

    handle->parked.go_on(handle, handle_unpark(handle), handle->parked.size, handle->parked.offset);
    return G_SOURCE_REMOVE;
}

void handle_go_on_later(Handle *handle, fuse_req_t request, size_t size, off_t offset,
                        Continuation go_on)
{
    handle_park(handle, request, size, offset);
    handle_allow_interrupt(handle);
    handle->parked.go_on = go_on;
    handle->parked.timer = g_idle_add_full(G_PRIORITY_DEFAULT, take_turn, handle, NULL);
}

fuse_req_t handle_unpark(Handle *handle)
{
    g_clear_handle_id(&handle->parked.timer, g_source_remove);
    g_clear_handle_id(&handle->parked.interruption, g_source_remove);
    fuse_req_interrupt_func(handle->parked.request, NULL, NULL);
    return g_steal_pointer(&handle->parked.request);
}
