#include "exec/keeper/earlier.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exec/keeper/output.h"

#define TAIL_BYTES (1 << 20)

static RunPath folder_path(JobId job)
{
    return job_path(OUTPUT_FOLDER, job, "earlier");
}

RunPath earlier_path(RunId run, Stream stream)
{
    char suffix[32];

    snprintf(suffix, sizeof suffix, "earlier/%u.%s", run.attempt,
             stream == STREAM_OUT ? "out" : "err");
    return job_path(OUTPUT_FOLDER, run.job, suffix);
}

/* Closes `to`, which gets nothing unless it is empty. */
static void copy_tail(int directory, const char *path, int to)
{
    struct stat status;
    bool is_wanted = to >= 0 && lseek(to, 0, SEEK_END) == 0 &&
                     fstatat(directory, path, &status, 0) == 0 && S_ISREG(status.st_mode);
    int from = is_wanted ? openat(directory, path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;

    if (from >= 0) {
        off_t start = MAX(status.st_size - TAIL_BYTES, 0);

        if (start > 0)
            dprintf(to, "[jobfs: the first %" PRId64 " bytes were not kept]\n", (int64_t)start);
        sendfile(to, from, &start, TAIL_BYTES);
        close(from);
    }
    if (to >= 0)
        close(to);
}

void earlier_set_aside(int state, RunId next, Stream stream, uid_t owner, bool is_named)
{
    RunPath path = earlier_path((RunId){next.job, next.attempt - 1}, stream);
    RunPath kept = output_path(next.job, stream);

    mkdirat(state, folder_path(next.job).text, 0711);
    if (next.attempt > EARLIER_ATTEMPTS + 2)
        unlinkat(state,
                 earlier_path((RunId){next.job, next.attempt - EARLIER_ATTEMPTS - 1}, stream).text,
                 0);
    /* Exclusive, because a start may be repeated once the new attempt has written. */
    copy_tail(state, kept.text, output_create(state, path, owner, O_WRONLY | O_EXCL));
    if (is_named)
        unlinkat(state, kept.text, 0);
}

void earlier_copy_named(const char *state, RunId next, Stream stream, const char *path)
{
    char copy[PATH_MAX];

    if (next.attempt > 1 &&
        snprintf(copy, sizeof copy, "%s/%s", state,
                 earlier_path((RunId){next.job, next.attempt - 1}, stream).text) < PATH_MAX)
        copy_tail(AT_FDCWD, path, open(copy, O_WRONLY));
}

static int64_t walk(int state, JobId job, bool discards)
{
    int fd = openat(state, folder_path(job).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    struct stat status;
    int64_t bytes = 0;

    if (!folder)
        return 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (discards)
            unlinkat(fd, entry->d_name, 0);
        else if (fstatat(fd, entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode))
            bytes += status.st_size;
    }
    closedir(folder);
    if (discards)
        unlinkat(state, folder_path(job).text, AT_REMOVEDIR);
    return bytes;
}

int64_t earlier_measure(int state, JobId job)
{
    return walk(state, job, false);
}

void earlier_discard(int state, JobId job)
{
    walk(state, job, true);
}
