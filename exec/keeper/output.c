/* Kept output, and its way from runs/ to output/. */
#include "exec/keeper/output.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define PRIVATE 0600

static const char *const suffixes[] = {[STREAM_OUT] = "out", [STREAM_ERR] = "err"};

RunPath output_path(JobId job, Stream stream)
{
    return job_path(OUTPUT_FOLDER, job, suffixes[stream]);
}

RunPath output_staged_path(RunFiles files, Stream stream)
{
    return run_file_path(files, suffixes[stream]);
}

static RunPath named(const Output *output)
{
    return output_path(output->job, output->stream);
}

static RunPath staged(const Output *output)
{
    return output_staged_path(output->files, output->stream);
}

int output_create(int state, RunPath path, uid_t owner, int flags)
{
    int fd = openat(state, path.text, flags | O_CREAT | O_EXCL | O_CLOEXEC, PRIVATE);

    /* Only a new file is given away. */
    if (fd < 0 && errno == EEXIST)
        return openat(state, path.text, flags | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && owner != geteuid() && fchown(fd, owner, (gid_t)-1) != 0) {
        close(fd);
        return -1;
    }
    return fd;
}

void output_set_aside(int state, RunPath path, uid_t owner)
{
    char aside[sizeof path.text + 16];
    struct stat status;

    if (geteuid() != 0 || fstatat(state, path.text, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        status.st_uid == owner)
        return;
    snprintf(aside, sizeof aside, "%s.%u", path.text, status.st_uid);
    if (renameat(state, path.text, state, aside) != 0)
        unlinkat(state, path.text, 0);
}

int output_open(const Output *output, uid_t owner)
{
    output_set_aside(output->state, named(output), owner);

    int fd = openat(output->state, named(output).text, O_WRONLY | O_TRUNC | O_NOFOLLOW | O_CLOEXEC);

    return fd < 0 && errno == ENOENT ? output_create(output->state, staged(output), owner, O_WRONLY)
                                     : fd;
}

bool output_publish(const Output *output)
{
    return linkat(output->state, staged(output).text, output->state, named(output).text, 0) == 0 ||
           errno == EEXIST || errno == ENOENT;
}

static int64_t size_at(int state, RunPath path)
{
    struct stat status;

    return fstatat(state, path.text, &status, AT_SYMLINK_NOFOLLOW) == 0 ? status.st_size : -1;
}

int64_t output_measure(const Output *output)
{
    int64_t bytes = size_at(output->state, named(output));

    if (bytes >= 0)
        return bytes;
    output_publish(output);
    return MAX(0, size_at(output->state, staged(output)));
}

static bool is_untouched(int fd)
{
    struct stat status;

    return fstat(fd, &status) == 0 && status.st_size == 0 && status.st_nlink == 1 &&
           (status.st_mode & ALLPERMS) == PRIVATE;
}

/* The job may have passed its descriptor on, as ssh does to a shared connection. The kernel grants
 * a lease only on a file that nobody else has open. The first look keeps the lease, which would
 * hinder readers, from a file that has its name. */
static bool is_as_new(int fd)
{
    return is_untouched(fd) && fcntl(fd, F_SETLEASE, F_WRLCK) == 0 && is_untouched(fd);
}

bool output_finish(const Output *output)
{
    RunPath path = staged(output);
    int fd = openat(output->state, path.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool may_stay = fd < 0 ? errno == ENOENT : is_as_new(fd);

    if (fd >= 0)
        close(fd);
    if (may_stay)
        return true;
    int failure = output_publish(output) ? 0 : errno;
    bool is_lost = failure && size_at(output->state, path) > 0;
    unlinkat(output->state, path.text, 0);
    errno = failure;
    return !is_lost;
}
