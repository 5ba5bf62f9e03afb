/* The idle watcher. It holds the far end of a pipe for each watch, and closes that to wake the
 * keeper, so its death wakes them all. */
#include "exec/keeper/idle_watcher.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "exec/keeper/cgroup.h"
#include "exec/keeper/fd_message.h"
#include "exec/keeper/system.h"
#include "exec/reexec.h"

/* So that the keeper too has time to see a peak of 200 ms. */
#define PERIOD_US (180 * MS)

enum {
    TOTAL,
    WAKE_FD,
};

typedef struct {
    FdMessage *all; /* the number is the total, in KiB */
    size_t count;
} Watches;

static void close_watch(const FdMessage *watch)
{
    for (unsigned i = 0; i < watch->fd_count; i++)
        close(watch->fds[i]);
}

/* The file of a cgroup that has been removed cannot be read. */
static bool is_calm(const FdMessage *watch)
{
    int64_t kib = cgroup_read_total_kib(watch->fds[TOTAL]);

    return kib >= 0 && imaxabs(kib - watch->number) <= MIB;
}

static void make_round(Watches *watches)
{
    size_t kept = 0;

    for (size_t i = 0; i < watches->count; i++) {
        if (is_calm(&watches->all[i]))
            watches->all[kept++] = watches->all[i];
        else
            close_watch(&watches->all[i]);
    }
    watches->count = kept;
}

static void take_watch(Watches *watches, int socket)
{
    FdMessage watch;

    if (!fd_message_receive(socket, &watch))
        _exit(0);
    if (watch.fd_count <= WAKE_FD) {
        close_watch(&watch);
        return;
    }
    watches->all = must_resize(watches->all, watches->count + 1, sizeof watch);
    watches->all[watches->count++] = watch;
}

static _Noreturn void serve(int socket)
{
    Watches watches = {0};
    struct pollfd keepers = {socket, POLLIN, 0};
    struct rlimit files;

    prctl(PR_SET_NAME, "jobfs-sentry");
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    for (int64_t due_us = 0;;) {
        int64_t now_us = clock_us(CLOCK_MONOTONIC);

        if (now_us >= due_us) {
            make_round(&watches);
            due_us = now_us + PERIOD_US;
        }
        if (poll(&keepers, 1, watches.count ? (int)((due_us - now_us) / MS) + 1 : -1) > 0)
            take_watch(&watches, socket);
    }
}

int idle_watcher_start(void)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0)
        return -1;
    if (fork() == 0) {
        close(REEXEC_FD);
        close(ends[0]);
        serve(ends[1]);
    }
    close(ends[1]);
    return ends[0];
}

int idle_watcher_watch(int idle_watcher, int total, int64_t kib)
{
    int wake_fd[2];

    if (pipe(wake_fd) != 0)
        return -1;
    bool is_sent = fd_message_send(idle_watcher,
                                   (FdMessage){kib, {[TOTAL] = total, [WAKE_FD] = wake_fd[1]}, 2});
    close(wake_fd[1]);
    if (is_sent)
        return wake_fd[0];
    close(wake_fd[0]);
    return -1;
}
