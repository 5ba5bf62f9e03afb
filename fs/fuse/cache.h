/* The kernel's page cache. Since Linux 6.5, sendfile(), splice() and copy_file_range() go through
 * it even for direct I/O, and stop at the size that the kernel last heard of: `busybox cat` would
 * print a stale part of a value, and nothing of `queue` or of a file of wait/. So an open brings
 * the kernel's size up to date, the size given is never 0, and such a read is served only if that
 * size still holds. Any other is refused with EINVAL, on which tools use read(). */
#pragma once

#include "fs/tree/handle.h"

/* For the answer to a lookup, which stat() never sees. `size` is 0 if it is not known. */
void cache_describe(Node *node, off_t size, struct stat *status);
/* Before answering a request for attributes. */
void cache_tell_size(Node *node, off_t size, bool for_lseek);
/* Whether to answer an open with ESTALE, on which the kernel looks the name up again, hears the
 * size, and repeats the open. It does so once, so this never holds twice
 * running for a thread. */
bool cache_needs_lookup(const Call *call, const struct fuse_file_info *file);
/* Call at each open and release: a writer changes the kernel's size behind our back. */
void cache_count_opener(Node *node, const struct fuse_file_info *file, int step);
bool cache_is_reading(const struct fuse_file_info *file);
bool cache_may_read(const Handle *handle);
