#include "fs/fuse/cache.h"

#include "fs/tree/tree.h"
#include "sched/job.h"

void cache_describe(Node *node, off_t size, struct stat *status)
{
    node_stat(node, status);
    node->kernels_size = size;
    status->st_size = S_ISREG(status->st_mode) ? MAX(size, 1) : 0;
}

bool cache_needs_lookup(const Call *call, const struct fuse_file_info *file)
{
    const Node *node = call->node;
    gpointer thread = GINT_TO_POINTER(call->caller.pid);

    /* Threads outside our pid namespace are all 0. */
    if (!thread || g_hash_table_remove(call->tree->reopeners, thread))
        return false;
    if ((file->flags & O_ACCMODE) != O_RDONLY || node->writers > 0 ||
        !(node->entry->flags & ENTRY_CACHED) || !entry_has_size(node->entry))
        return false;
    return entry_size(call) != node->kernels_size &&
           g_hash_table_add(call->tree->reopeners, thread);
}

void cache_count_opener(Node *node, const struct fuse_file_info *file, int step)
{
    if ((file->flags & O_ACCMODE) != O_RDONLY) {
        node->writers += step;
        node->kernels_size = 0;
    }
}

void cache_tell_size(Node *node, off_t size, bool for_lseek)
{
    /* stat() gets the 0, and the kernel takes it for outdated. lseek() goes by the kernel's. */
    if (size == 0 && !for_lseek && S_ISREG(node->entry->mode))
        fuse_lowlevel_notify_inval_inode(node->tree->fuse, (uintptr_t)node, -1, 0);
    else
        node->kernels_size = size;
}

/* A process's own read names the owner of its locks. */
bool cache_is_reading(const struct fuse_file_info *file)
{
    return file->lock_owner == 0;
}

bool cache_may_read(const Handle *handle)
{
    Call call;

    /* Whoever else has the file open can read what is cached. */
    if (handle_call(handle, &call) < 0 || (call.job && secrets_are_in(job_ad(call.job))))
        return false;

    off_t size = entry_size(&call);
    return size > 0 && call.node->writers == 0 && size == call.node->kernels_size;
}
