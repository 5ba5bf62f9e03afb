#include "fs/daemon/state.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "fs/common/mountpoint.h"
#include "fs/daemon/host.h"

#define LOCK_WAIT_US (10 * G_USEC_PER_SEC)
#define LOCK_RETRY_US 10000

int state_open_file(const Options *options, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(options->state_directory, name, NULL);
    int file = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);

    return file < 0 ? refuse_errno(error, "cannot open %s", path) : file;
}

static int make_directory(const Options *options, GError **error)
{
    const char *path = options->state_directory;
    /* Other users' jobs have to reach their own output in it. */
    mode_t mode = options->shared ? 0711 : 0700;
    struct stat status;

    if (g_mkdir_with_parents(path, (int)mode) < 0 || stat(path, &status) < 0)
        return refuse_errno(error, "cannot make the state directory %s", path);
    if (status.st_uid != geteuid())
        return refuse_with_cure(error, EACCES, "give --state a directory of your own",
                                "the state directory %s belongs to user %u", path, status.st_uid);
    if (chmod(path, mode) < 0)
        return refuse_errno(error, "cannot make %s private", path);
    return 0;
}

/* The file names its holder's mount point. A holder with no tree there is starting or ending, as
 * after `fusermount3 -u`, and is given time. Unlike flock(), this lock does not pass to children.
 */
static int take_lock(const Options *options, int file, GError **error)
{
    gint64 deadline = g_get_monotonic_time() + LOCK_WAIT_US;
    struct flock lock = {.l_type = F_WRLCK};

    while (fcntl(file, F_SETLK, &lock) < 0) {
        char holder[PATH_MAX] = "";
        if ((errno != EAGAIN && errno != EACCES) || pread(file, holder, sizeof holder - 1, 0) < 0)
            return refuse_errno(error, "cannot lock %s", options->state_directory);
        if (mountpoint_state(holder) == MOUNT_LIVE || g_get_monotonic_time() > deadline)
            return refuse_with_cure(error, EBUSY, "unmount that tree, or give another --state",
                                    "the state in %s is already in use by the daemon for %s",
                                    options->state_directory, holder);
        g_usleep(LOCK_RETRY_US);
    }
    /* A full disk must not keep the daemon from starting. */
    if (ftruncate(file, 0) < 0 || write(file, options->mount_path, strlen(options->mount_path)) < 0)
        g_debug("cannot note the mount point in the lock: %s", g_strerror(errno));
    return 0;
}

int state_lock(const Options *options, char **host_file, GError **error)
{
    int result = make_directory(options, error);

    /* First, since a lock that another host holds would not say which. */
    if (result == 0 && !options->take_over)
        result = host_check(options->state_directory, error);

    int lock = result < 0 ? result : state_open_file(options, "lock", error);
    result = lock < 0 ? lock : take_lock(options, lock, error);
    return result < 0 ? result : host_mark(options, host_file, error);
}
