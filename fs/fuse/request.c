#include "fs/fuse/request.h"

#include "fs/fuse/cache.h"
#include "fs/notify/notices.h"
#include "fs/tree/tree.h"

/* Telling the kernel to drop a name takes its directory's lock, which could deadlock with a request
 * that waits for the loop. So a name is cached for good, or not at all, and attributes never are.
 */
#define FOR_GOOD_S 1e9

Tree *request_tree(fuse_req_t request)
{
    return fuse_req_userdata(request);
}

Node *request_node(fuse_req_t request, fuse_ino_t inode)
{
    return inode == FUSE_ROOT_ID ? request_tree(request)->root : (Node *)(uintptr_t)inode;
}

Caller request_caller(fuse_req_t request)
{
    const struct fuse_ctx *context = fuse_req_ctx(request);

    return (Caller){context->uid, context->gid, context->pid};
}

Handle *request_handle(const struct fuse_file_info *file)
{
    return (Handle *)(uintptr_t)file->fh;
}

bool request_is_notifiers(fuse_req_t request)
{
    return notices_is_notifier(request_tree(request)->notices, fuse_req_ctx(request)->pid);
}

bool request_begin(fuse_req_t request, fuse_ino_t inode, Call *call)
{
    Node *node = request_node(request, inode);

    if (call_prepare(call, node->tree, node, request_caller(request)) == 0 &&
        entry_is_present(call))
        return true;
    fuse_reply_err(request, ENOENT);
    return false;
}

void request_end(fuse_req_t request, const Call *call, const char *name, int result,
                 const GError *error)
{
    if (error)
        tree_report(call->node, name, call->caller.user, NULL, 0, error);
    fuse_reply_err(request, -result);
}

static struct fuse_entry_param entry_of(Node *node, off_t size)
{
    bool is_cached = node->entry->flags & ENTRY_CACHED;
    struct fuse_entry_param entry = {.ino = (uintptr_t)node,
                                     .entry_timeout = is_cached ? FOR_GOOD_S : 0};

    cache_describe(node, size, &entry.attr);
    return entry;
}

bool request_reply_entry(fuse_req_t request, const Call *call, const struct fuse_file_info *file)
{
    struct fuse_entry_param entry = entry_of(call->node, entry_size(call));

    entry_stat_owner(call, &entry.attr);
    if ((file ? fuse_reply_create(request, &entry, file) : fuse_reply_entry(request, &entry)) < 0)
        return false;
    if (file)
        cache_count_opener(call->node, file, 1);
    node_hand_out(call->node, true);
    notices_flush(call->tree->notices);
    return true;
}

void request_reply_to_notifier(fuse_req_t request, Node *node)
{
    if (!node) {
        fuse_reply_err(request, ENOENT);
        return;
    }

    struct fuse_entry_param entry = entry_of(node, 0);
    if (fuse_reply_entry(request, &entry) == 0)
        node_hand_out(node, false);
    node_unref(node);
}
