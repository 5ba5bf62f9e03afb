/* The zygote: a fresh, small copy of this program that forks a keeper for each socket that the
 * daemon passes to it. It ends with its daemon. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/backport.h"
#include "exec/keeper/fd_message.h"
#include "exec/keeper/idle_watcher.h"
#include "exec/keeper/run.h"
#include "exec/keeper/zygote.h"

#include "exec/reexec.h"

const char zygote_name[] = ZYGOTE_NAME;

static _Noreturn void serve(const char *state_directory)
{
    close_from(REEXEC_FD + 1);
    prctl(PR_SET_NAME, "jobfs-zygote");
    signal(SIGCHLD, SIG_IGN);
    umask(022);
    if (chdir(state_directory) != 0)
        _exit(1);

    int idle_watcher = idle_watcher_start();
    for (FdMessage order; fd_message_receive(REEXEC_FD, &order) && order.fd_count;
         close(order.fds[0])) {
        if (fork() == 0) {
            close(REEXEC_FD);
            keeper_serve(order.fds[0], idle_watcher);
        }
    }
    _exit(0);
}

/* Before main(), so that every program that links the executor can be its own zygote. glibc
 * passes constructors the arguments of main(). */
__attribute__((constructor)) static void become_zygote_if_asked(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[0], zygote_name) == 0)
        serve(argv[1]);
}
