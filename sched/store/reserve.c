#include "sched/store/reserve.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define RESERVE_BYTES (4 << 20)
#define SLICE_BYTES (64 << 10)
/* It takes no more than this part of a small disk. */
#define DISK_PARTS 8

bool reserve_spend(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && status.st_size > 0 &&
           truncate(path, MAX(status.st_size - SLICE_BYTES, 0)) == 0;
}

static bool lacks(const struct statvfs *disk, off_t bytes)
{
    fsblkcnt_t free_blocks = geteuid() == 0 ? disk->f_bfree : disk->f_bavail;

    return disk->f_blocks > 0 && (off_t)(free_blocks * disk->f_frsize) < bytes;
}

bool reserve_is_all_that_is_left(const char *path)
{
    struct statvfs disk;

    return statvfs(path, &disk) == 0 && lacks(&disk, SLICE_BYTES);
}

/* Asks for a slice more than it keeps, so that it never takes the disk's last block. */
static int fill(int file)
{
    struct stat status;
    struct statvfs disk;

    if (fstat(file, &status) < 0 || fstatvfs(file, &disk) < 0)
        return errno;

    off_t size = RESERVE_BYTES;
    if (disk.f_blocks > 0)
        size = MIN(size, (off_t)(disk.f_blocks * disk.f_frsize / DISK_PARTS));

    off_t wanted = MAX(size - status.st_size, 0) + SLICE_BYTES;
    if (lacks(&disk, wanted))
        return ENOSPC;

    int failure = posix_fallocate(file, status.st_size, wanted);
    return ftruncate(file, failure ? status.st_size : size) < 0 && !failure ? errno : failure;
}

bool reserve_refill(const char *path)
{
    int file = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    int failure = file < 0 ? errno : fill(file);

    if (file >= 0)
        close(file);
    return failure != ENOSPC && failure != EDQUOT;
}
