#include "fs/fuse/cache.h"

#include "fs/tree/tree.h"

#define KERNELS_SIZE 1

void cache_describe(const Node *node, struct stat *status)
{
    node_stat(node, status);
    status->st_size = S_ISREG(status->st_mode) ? KERNELS_SIZE : 0;
}

void cache_restore_size(const Node *node)
{
    struct fuse_bufvec nothing = FUSE_BUFVEC_INIT(0);

    if (S_ISREG(node->entry->mode))
        fuse_lowlevel_notify_store(node->tree->fuse, (uintptr_t)node, KERNELS_SIZE, &nothing, 0);
}

void cache_keep_size(const Node *node)
{
    if (S_ISREG(node->entry->mode))
        fuse_lowlevel_notify_inval_inode(node->tree->fuse, (uintptr_t)node, -1, 0);
}

/* A process's own read names the owner of its locks. */
bool cache_is_reading(const struct fuse_file_info *file)
{
    return file->lock_owner == 0;
}
