/* A restored job needs its old pids, so it gets a pid namespace, and a mount namespace for that
 * one's /proc. Their first process, jobfs-init, adopts the job and tells the keeper of its end. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include "conf/backport.h"
#include "exec/park/park.h"

/* The kernel's, below which pids are not used again. */
#define RESERVED_PIDS 300

/* Any other news is the main process's status. */
enum {
    NEWS_EMPTY = -1,
};

static void tell(int news)
{
    (void)!write(STDOUT_FILENO, &news, sizeof news);
}

static _Noreturn void become_init(pid_t main_pid, int news)
{
    sigset_t children;
    int status;

    prctl(PR_SET_NAME, "jobfs-init");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(news, STDOUT_FILENO);
    close_from(STDERR_FILENO + 1);
    bool is_ready = unshare(CLONE_NEWNS) == 0 && mount("", "/", "", MS_REC | MS_SLAVE, NULL) == 0 &&
                    mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0;
    tell(is_ready ? 0 : errno);
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    for (bool has_ended = false;; sigwaitinfo(&children, NULL)) {
        pid_t pid;

        while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0)
            if (pid == main_pid && !has_ended) {
                has_ended = true;
                tell(status);
            }
        if (pid < 0 && has_ended)
            tell(NEWS_EMPTY);
    }
}

static bool enter(pid_t pid, const char *kind)
{
    int fd = open(proc_path(pid, kind).text, O_RDONLY | O_CLOEXEC);
    bool has_entered = setns(fd, 0) == 0;

    close(fd);
    return has_entered;
}

/* After the keeper has chosen another pid namespace for its children. */
static pid_t fork_elsewhere(void)
{
    pid_t pid = fork();
    int cause = errno;

    if (pid != 0)
        enter(getpid(), "ns/pid");
    errno = cause;
    return pid;
}

bool namespace_create(KeeperRun *run)
{
    int ends[2];
    int failure = EINTR;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return park_fail(run, errno, "cannot make a pipe");
    pid_t pid = unshare(CLONE_NEWPID) == 0 ? fork_elsewhere() : -1;
    if (pid == 0)
        become_init(run->park.own_pid, ends[1]);
    if (pid < 0)
        failure = errno;
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
    } else {
        (void)!read(ends[0], &failure, sizeof failure);
        fcntl(ends[0], F_SETFL, O_NONBLOCK);
        run->park.init = pid;
        run->park.news = ends[0];
        family_choose(pid, 0);
    }
    return !failure || park_fail(run, failure, "cannot make a pid namespace");
}

/* Programs name files in /tmp after their pids, so two restored jobs must not count from 2. */
static void scatter_pids(void)
{
    int64_t span = sysfile_number(AT_FDCWD, "/proc/sys/kernel/pid_max") - RESERVED_PIDS;
    uint32_t chance = 0;

    (void)!getrandom(&chance, sizeof chance, GRND_NONBLOCK);
    sysfile_write_number(AT_FDCWD, "/proc/sys/kernel/ns_last_pid",
                         RESERVED_PIDS + chance % MAX(span, 1));
}

pid_t namespace_fork(const KeeperRun *run)
{
    pid_t init = run->park.init;

    if (!init)
        return fork();
    pid_t pid = enter(init, "ns/pid") ? fork_elsewhere() : -1;
    if (pid == 0 && !enter(init, "ns/mnt"))
        _exit(127);
    return pid;
}

void namespace_scatter_pids(const KeeperRun *run)
{
    pid_t pid = namespace_fork(run);

    if (pid == 0) {
        scatter_pids();
        _exit(0);
    }
    if (pid > 0)
        waitpid(pid, NULL, 0);
}

void namespace_destroy(KeeperRun *run)
{
    if (!run->park.init)
        return;
    kill(run->park.init, SIGKILL);
    close(run->park.news);
    run->park.init = 0;
    family_choose(0, 0);
}

bool park_hear_init(KeeperRun *run, int *status)
{
    ssize_t size = run->park.init ? read(run->park.news, status, sizeof *status) : -1;

    if (size < 0)
        return false;
    if (size > 0 && *status != NEWS_EMPTY)
        return true;
    /* If it was killed, so was the job. */
    namespace_destroy(run);
    *status = SIGKILL;
    return run_main_pid(run) != 0;
}

pid_t namespace_own_pid(pid_t pid)
{
    char text[PROC_STATUS_MAX];

    sysfile_read(AT_FDCWD, proc_path(pid, "status").text, text, sizeof text);
    char *at = strstr(text, "\nNSpid:");
    if (!at)
        return pid;
    at[strcspn(at + 1, "\n") + 1] = '\0';
    return (pid_t)strtol(strrchr(at, '\t'), NULL, 10);
}
