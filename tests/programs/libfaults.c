/* Preloaded into a daemon, fails its calls on the store's files with EIO while FAULT_FLAG exists.
 *
 * FAULT_CALLS    which: any of sync, write and read
 * FAULT_THREADS  if set, only those that are not the loop's
 * FAULT_NTH      if set, only that one of them
 * FAULT_REPORT   a file that is made when one has been failed */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static bool is_the_stores(int fd)
{
    char link[64];
    char path[PATH_MAX] = "";

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return readlink(link, path, sizeof path - 1) > 0 && strstr(path, "/store.db");
}

static bool fails(const char *call, int fd)
{
    static atomic_long count;
    const char *calls = getenv("FAULT_CALLS");
    const char *nth = getenv("FAULT_NTH");

    if (!calls || !strstr(calls, call) || (getenv("FAULT_THREADS") && gettid() == getpid()) ||
        access(getenv("FAULT_FLAG"), F_OK) < 0 || !is_the_stores(fd) ||
        (nth && ++count != atol(nth)))
        return false;
    close(open(getenv("FAULT_REPORT"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
    errno = EIO;
    return true;
}

int fsync(int fd)
{
    return fails("sync", fd) ? -1 : NEXT(fsync)(fd);
}

int fdatasync(int fildes)
{
    return fails("sync", fildes) ? -1 : NEXT(fdatasync)(fildes);
}

ssize_t pwrite64(int fd, const void *buf, size_t n, off64_t offset)
{
    return fails("write", fd) ? -1 : NEXT(pwrite64)(fd, buf, n, offset);
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
    return fails("read", fd) ? -1 : NEXT(pread64)(fd, buf, nbytes, offset);
}
