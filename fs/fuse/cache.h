/* Keeps the kernel's page cache out of use. Since Linux 6.5, sendfile(), splice() and
 * copy_file_range() go through it even for direct I/O, and stop at the size that the kernel last
 * heard of: `busybox cat` would print a stale part of a value, and nothing of `queue` or of a file
 * of wait/. So the kernel's own idea of a size is kept above 0, and the read that it then makes is
 * refused with EINVAL. On that, tools use read(), as they do in /proc. */
#pragma once

#include <fuse_lowlevel.h>

#include "fs/tree/node.h"

/* For the answer to a lookup, which stat() never sees. */
void cache_describe(const Node *node, struct stat *status);
/* Before answering an open for reading: a truncation may have set the kernel's size to 0. */
void cache_restore_size(const Node *node);
/* Before answering with a size of 0: stat() gets it, and the kernel takes it for outdated. */
void cache_keep_size(const Node *node);
bool cache_is_reading(const struct fuse_file_info *file);
