/* The notifier's own process, which repeats each notice through the mount. */
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "conf/backport.h"
#include "exec/reexec.h"
#include "fs/common/command.h"
#include "fs/common/mountpoint.h"
#include "fs/notify/notifier.h"

#define COPIER_STACK_BYTES 65536

typedef struct {
    const char *path;
    guint64 device;
    int copy; /* the root of a mount of the tree that is attached nowhere, or -1 */
} Mount;

/* A write and not a truncation, which would leave the kernel with a size of 0 (see cache.h). */
static int modify(int root, const char *path)
{
    int file = openat(root, path, O_WRONLY | O_NOFOLLOW);

    if (file < 0)
        return file;

    ssize_t written = write(file, "", 1);
    return close(file) < 0 || written < 0 ? -1 : 0;
}

static int act(int root, NoticeKind kind, const char *path)
{
    struct statx status;

    switch (kind) {
    case NOTICE_MODIFY:
        return modify(root, path);
    case NOTICE_LOOK_AGAIN:
        return utimensat(root, path, NULL, AT_SYMLINK_NOFOLLOW);
    case NOTICE_MKDIR:
        return mkdirat(root, path, 0755);
    case NOTICE_RMDIR:
        return unlinkat(root, path, AT_REMOVEDIR);
    case NOTICE_SYMLINK:
        return symlinkat("-", root, path);
    case NOTICE_UNLINK:
        return unlinkat(root, path, 0);
    default:
        return statx(root, path, AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC, 0, &status);
    }
}

/* After a lazy unmount the path may lead to a tree that would take the notices in earnest. */
static int open_root(const Mount *mount)
{
    int root = open(mount->path, O_PATH);

    if (root < 0 || mountpoint_device(root, "") == mount->device)
        return root;
    close(root);
    return -1;
}

static int open_root_for_parent(void *data)
{
    const Mount *mount = data;
    int root = open_root(mount);

    return root < 0 || dup2(root, mount->copy) < 0 || close(root) < 0;
}

/* Acting through the users' mount would make `fusermount3 -u` find it busy. So a child opens the
 * root in a mount namespace of its own, which ends with it and leaves only that one mount. */
static void copy_mount(Mount *mount)
{
    static _Alignas(16) char stack[COPIER_STACK_BYTES];
    int flags = CLONE_FILES | CLONE_NEWNS | (geteuid() == 0 ? 0 : CLONE_NEWUSER) | SIGCHLD;
    int status = 1;

    mount->copy = dup(STDIN_FILENO);

    pid_t child = clone(open_root_for_parent, stack + sizeof stack, flags, mount);
    if (child < 0 || waitpid(child, &status, 0) < 0 || status != 0) {
        close(mount->copy);
        mount->copy = -1;
    }
}

/* The copy keeps the filesystem, and so the daemon, alive. It goes when the users' mount does. */
static void check_copy(Mount *mount)
{
    if (mount->copy >= 0 && mountpoint_device(AT_FDCWD, mount->path) != mount->device) {
        close(mount->copy);
        mount->copy = -1;
    }
}

static bool serve_notice(const Mount *mount)
{
    char packet[PATH_MAX + 2];
    ssize_t size = read(REEXEC_FD, packet, sizeof packet - 1);

    if (size <= 0)
        return false;
    packet[size] = '\0';

    int root = mount->copy >= 0 ? mount->copy : open_root(mount);
    if (root >= 0)
        act(root, (NoticeKind)packet[0], packet + 1);
    if (root != mount->copy)
        close(root);
    return write(REEXEC_FD, "", 1) == 1;
}

static int run_notifier(int argc, char **argv)
{
    if (argc != 3)
        return EXIT_USAGE;
    close_from(REEXEC_FD + 1);
    prctl(PR_SET_NAME, "jobfs-notifier");
    prctl(PR_SET_PDEATHSIG, SIGKILL);

    Mount mount = {argv[1], g_ascii_strtoull(argv[2], NULL, 10), -1};
    struct pollfd sources[] = {{REEXEC_FD, POLLIN, 0},
                               {open("/proc/self/mountinfo", O_RDONLY), POLLPRI, 0}};
    if (sources[1].fd >= 0)
        copy_mount(&mount);
    while (poll(sources, G_N_ELEMENTS(sources), -1) > 0 || errno == EINTR) {
        if (sources[1].revents)
            check_copy(&mount);
        if (sources[0].revents && !serve_notice(&mount))
            break;
    }
    return 0;
}

COMMAND(run_notifier, "notifier", "DIR DEVICE", NULL)
