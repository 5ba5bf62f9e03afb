/* A file is made under a hidden name beside its target, and renamed when it is complete. */
#include "exec/transfer/place.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* Signals wait for the end of each step. */
#define STEP_BYTES (16 << 20)

static char unfinished[PATH_MAX + 32];

static void give_up(int signal_number)
{
    unlink(unfinished);
    _exit(128 + signal_number);
}

void place_handle_signals(void)
{
    signal(SIGTERM, give_up);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

static const char *begin(const char *target)
{
    g_autofree char *directory = g_path_get_dirname(target);

    g_snprintf(unfinished, sizeof unfinished, "%s/.jobfs-%08x%08x", directory, g_random_int(),
               g_random_int());
    return unfinished;
}

/* Passes on `is_good`, or a failure of close(), and the errno of whichever came first. */
static bool close_after(int fd, bool is_good)
{
    int cause = errno;

    if (fd >= 0 && close(fd) != 0 && is_good)
        return false;
    errno = cause;
    return is_good;
}

/* After a power failure, a name that had a good file must not have an empty one. */
static bool sync_if_replacing(int fd, const char *target)
{
    return access(target, F_OK) != 0 || fsync(fd) == 0;
}

static bool finish(bool is_complete, const char *target)
{
    if (is_complete && rename(unfinished, target) == 0)
        return true;

    int cause = errno;
    unlink(unfinished);
    errno = cause;
    return false;
}

/* The kernel copies what it can by itself, and whatever it leaves is read and written. */
static bool pour(int from, int to)
{
    char block[1 << 17];
    ssize_t length;

    while (copy_file_range(from, NULL, to, NULL, STEP_BYTES, 0) > 0)
        ;
    while ((length = read(from, block, sizeof block)) > 0) {
        for (ssize_t done = 0, written; done < length; done += written) {
            written = write(to, block + done, (size_t)(length - done));
            if (written < 0)
                return false;
        }
    }
    return length == 0;
}

static bool replace_with(int from, const char *target)
{
    struct stat status;

    if (fstat(from, &status) != 0)
        return false;
    int to = open(begin(target), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool is_good = to >= 0 && pour(from, to);
    if (is_good) {
        /* Some filesystems have neither. */
        fchmod(to, status.st_mode & 0777);
        futimens(to, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, status.st_mtim});
    }
    return finish(close_after(to, is_good && sync_if_replacing(to, target)), target);
}

/* Such as /dev/null, which must be written to and never replaced. */
static bool is_special(const char *target)
{
    struct stat status;

    return stat(target, &status) == 0 && !S_ISREG(status.st_mode);
}

static bool write_into(int from, const char *target)
{
    int to = open(target, O_WRONLY | O_CLOEXEC | O_NOCTTY);

    return close_after(to, to >= 0 && pour(from, to));
}

bool place_copy(const char *source, const char *target)
{
    int from = open(source, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    return from >= 0 &&
           close_after(from, (is_special(target) ? write_into : replace_with)(from, target));
}

/* A set-group-ID directory gives new files its group, and a link would miss that. */
static bool would_link_alike(int from, const char *target)
{
    g_autofree char *directory = g_path_get_dirname(target);
    struct stat file;
    struct stat parent;

    return fstat(from, &file) == 0 && file.st_nlink == 1 && stat(directory, &parent) == 0 &&
           !(parent.st_mode & S_ISGID) && !is_special(target);
}

bool place_share(const char *source, const char *target)
{
    int from = open(source, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    if (from >= 0 && would_link_alike(from, target) && link(source, begin(target)) == 0)
        return finish(close_after(from, sync_if_replacing(from, target)), target);
    close_after(from, true);
    return place_copy(source, target);
}

bool place_symlink(const char *source, const char *target)
{
    g_autofree char *text = g_file_read_link(source, NULL);

    if (is_special(target) && !g_file_test(target, G_FILE_TEST_IS_SYMLINK)) {
        errno = EEXIST;
        return false;
    }
    return text && finish(symlink(text, begin(target)) == 0, target);
}
