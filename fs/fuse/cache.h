/* The kernel's page cache. Since Linux 6.5, sendfile(), splice() and copy_file_range() go through
 * it even for direct I/O, and stop at the size that the kernel last heard of: `busybox cat` would
 * print a stale part of a value, and nothing of `queue` or of a file of wait/. So a file that has a
 * size is looked up for each open, the size given is never 0, and such a read is served only if
 * that size still holds. Any other is refused with EINVAL, on which tools use read(). */
#pragma once

#include "fs/tree/handle.h"

/* For the answer to a lookup, which stat() never sees. `size` is 0 if it is not known. */
void cache_describe(Node *node, off_t size, struct stat *status);
/* Before answering a request for attributes. */
void cache_tell_size(Node *node, off_t size, bool for_lseek);
/* Call at each open and release: a writer changes the kernel's size behind our back. */
void cache_count_opener(Node *node, const struct fuse_file_info *file, int step);
bool cache_is_reading(const struct fuse_file_info *file);
bool cache_may_read(const Handle *handle);
