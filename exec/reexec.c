#include "exec/reexec.h"

#include <fcntl.h>
#include <glib.h>
#include <spawn.h>
#include <sys/socket.h>
#include <unistd.h>

/* posix_spawn() does not copy the daemon, and /proc/self/exe is this very program even after its
 * file is replaced. */
int reexec_start(const char *const *argv, char *const *environment, int socket_type, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    int ends[2];

    if (socketpair(AF_UNIX, socket_type | SOCK_CLOEXEC, 0, ends) < 0)
        return -errno;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], REEXEC_FD);
    for (int fd = 0; fd < REEXEC_FD; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawn_file_actions_addchdir_np(&actions, "/");

    posix_spawnattr_init(&attributes);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    /* sigfillset() leaves out glibc's own two signals, which posix_spawn() would then ignore. */
    memset(&signals, 0xff, sizeof signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

    int code =
        posix_spawn(pid, "/proc/self/exe", &actions, &attributes, (char **)argv, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (code)
        close(ends[0]);
    return code ? -code : ends[0];
}

static void on_end(GPid pid G_GNUC_UNUSED, int status G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
}

void reexec_reap_later(pid_t pid)
{
    g_child_watch_add(pid, on_end, NULL);
}
