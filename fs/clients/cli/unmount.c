/* jobfs unmount: asks the daemon to end, and waits until it has. */
#include <fcntl.h>
#include <poll.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "fs/clients/cli/client.h"
#include "fs/common/command.h"
#include "fs/common/mountpoint.h"

#define ORDER "unmount\n"
#define ENDING_TIME_S 60

/* An order and not a signal: the pid is the daemon's own view, which may not be ours. */
static int order_unmount(const char *mount, GError **error)
{
    g_autofree char *path = g_build_filename(mount, "ctl", NULL);
    int control = open(path, O_WRONLY | O_CLOEXEC);
    int result = 0;

    if (control < 0 || write(control, ORDER, strlen(ORDER)) < 0)
        result = refuse_errno(error, "cannot unmount %s", mount);
    if (control >= 0)
        close(control);
    return result;
}

static int end_daemon(const char *mount, GError **error)
{
    g_autofree char *number = NULL;
    int result = client_read_status(mount, "pid", &number, error);

    if (result != 0)
        return result;

    pid_t pid = (pid_t)g_ascii_strtoll(number, NULL, 10);
    struct pollfd daemon = {(int)syscall(SYS_pidfd_open, pid, 0), POLLIN, 0};
    result = order_unmount(mount, error);
    if (result == 0 && daemon.fd >= 0 && poll(&daemon, 1, ENDING_TIME_S * 1000) == 0)
        return refuse(error, EBUSY, "the daemon (pid %d) has not ended after %d s", pid,
                      ENDING_TIME_S);
    return result;
}

static int unmount(const char *mount, GError **error)
{
    MountState state = mountpoint_state(mount);
    int result = 0;

    if (state == MOUNT_NONE)
        return refuse(error, EINVAL, "no tree is mounted at %s", mount);
    if (state == MOUNT_LIVE)
        result = end_daemon(mount, error);
    if (mountpoint_state(mount) != MOUNT_DEAD)
        return result;
    g_clear_error(error);
    return mountpoint_detach(mount, error);
}

static int run_unmount(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    if (!command_parse(NULL, 1, &argc, &argv))
        return EXIT_USAGE;

    g_autofree char *mount = path_resolve(argv[1]);
    return unmount(mount, &error) < 0 ? command_fail(error) : 0;
}

COMMAND(run_unmount, "unmount", "DIR", "Ends the daemon. Running jobs carry on.")
