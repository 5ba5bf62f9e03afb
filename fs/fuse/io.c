/* Requests on open files. There is no handler for flush, so the kernel stops sending it: a shell
 * causes several, and none of them says that the input has ended. */
#include "conf/refusal.h"
#include "fs/fuse/cache.h"
#include "fs/fuse/request.h"
#include "fs/tree/tempfile.h"

static void attach(struct fuse_file_info *file, Handle *handle)
{
    file->fh = (uintptr_t)handle;
    file->direct_io = true;
}

static int open_file(const Call *call, struct fuse_file_info *file, GError **error)
{
    Handle *handle = NULL;
    int result = 0;

    if ((file->flags & O_TRUNC) && tempfile_text(call->node)) {
        result = entry_check_change(call, error);
        if (result == 0)
            result = tempfile_resize(call->node, 0, error);
    }
    if (result == 0)
        result = handle_open(call, file->flags, &handle, error);
    attach(file, handle);
    return result;
}

static void on_open(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
    g_autoptr(GError) error = NULL;
    Call call;

    if (request_is_notifiers(request)) {
        Node *node = request_node(request, inode);
        attach(file, NULL);
        if (fuse_reply_open(request, file) == 0)
            cache_count_opener(node, file, 1);
        return;
    }
    if (!request_begin(request, inode, &call))
        return;

    int result = cache_needs_lookup(&call, file) ? -ESTALE : open_file(&call, file, &error);
    if (result < 0)
        request_end(request, &call, NULL, result, error);
    else if (fuse_reply_open(request, file) < 0)
        handle_free(request_handle(file));
    else
        cache_count_opener(call.node, file, 1);
}

static int create_node(const Call *directory, const char *name, int flags, Node **node,
                       GError **error)
{
    g_autoptr(GError) unknown = NULL;
    bool takes_tempfile = directory->node->entry->directory->unlink != NULL;
    int result = entry_check_change(directory, error);

    if (result < 0)
        return result;
    result = directory_find(directory, name, node, &unknown);
    if (result == 0 && !((*node)->entry->flags & ENTRY_CUSTOM))
        return refuse(error, EACCES, "%s cannot be made by hand", name);
    if (result == 0)
        return 0;
    if (takes_tempfile && ((flags & O_EXCL) || tempfile_is_name(name)))
        return tempfile_add(directory, name, node, error);
    g_propagate_error(error, g_steal_pointer(&unknown));
    return result;
}

static void on_create(fuse_req_t request, fuse_ino_t parent, const char *name,
                      mode_t mode G_GNUC_UNUSED, struct fuse_file_info *file)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Node) node = NULL;
    Call directory;
    Call call;

    if (!request_begin(request, parent, &directory))
        return;

    int result = create_node(&directory, name, file->flags, &node, &error);
    if (result == 0)
        result = call_prepare(&call, directory.tree, node, directory.caller);
    if (result == 0)
        result = open_file(&call, file, &error);
    if (result < 0) {
        request_end(request, &directory, name, result, error);
        return;
    }
    request_handle(file)->created = true;
    node->creators++;
    if (!request_reply_entry(request, &call, file))
        handle_free(request_handle(file));
}

static void on_read(fuse_req_t request, fuse_ino_t inode G_GNUC_UNUSED, size_t size, off_t offset,
                    struct fuse_file_info *file)
{
    Handle *handle = request_handle(file);

    if (cache_is_reading(file) && !cache_may_read(handle)) {
        fuse_reply_err(request, EINVAL);
        return;
    }
    /* fcntl() may have changed it since the open. */
    handle->flags = (handle->flags & ~O_NONBLOCK) | (file->flags & O_NONBLOCK);
    handle_read(handle, request, size, offset);
}

static void on_write(fuse_req_t request, fuse_ino_t inode G_GNUC_UNUSED, const char *text,
                     size_t size, off_t offset, struct fuse_file_info *file)
{
    if (request_is_notifiers(request))
        fuse_reply_write(request, size);
    else
        handle_write(request_handle(file), request, request_caller(request), text, size, offset);
}

static void on_poll(fuse_req_t request, fuse_ino_t inode G_GNUC_UNUSED, struct fuse_file_info *file,
                    struct fuse_pollhandle *poll)
{
    handle_poll(request_handle(file), request, poll);
}

static void on_release(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *file)
{
    cache_count_opener(request_node(request, inode), file, -1);
    if (request_handle(file))
        handle_release(request_handle(file));
    fuse_reply_err(request, 0);
}

void io_add_handlers(struct fuse_lowlevel_ops *ops)
{
    ops->open = on_open;
    ops->create = on_create;
    ops->read = on_read;
    ops->write = on_write;
    ops->poll = on_poll;
    ops->release = on_release;
    ops->opendir = on_open;
    ops->releasedir = on_release;
}
