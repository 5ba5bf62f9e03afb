/* Which of a job's processes get the signal that someone sends to the job. */
#include <stdlib.h>
#include <unistd.h>

#include "exec/keeper/command.h"
#include "exec/keeper/run.h"

static bool is_shell(pid_t pid)
{
    static const char *const shells[] = {"sh", "dash", "bash", "zsh", "ksh", "busybox"};
    char program[PATH_MAX] = "";

    if (readlink(proc_path(pid, "exe").text, program, sizeof program - 1) < 0)
        return false;
    for (size_t i = 0; i < G_N_ELEMENTS(shells); i++) {
        if (strcmp(basename(program), shells[i]) == 0)
            return true;
    }
    return false;
}

static bool has_signal(const char *status, const char *key, int signal)
{
    const char *at = strstr(status, key);

    return at && strtoull(at + strlen(key), NULL, 16) >> (signal - 1) & 1;
}

static bool handles(pid_t pid, int signal)
{
    char status[PROC_STATUS_MAX];

    sysfile_read(AT_FDCWD, proc_path(pid, "status").text, status, sizeof status);
    /* For a trap on EXIT, bash catches every deadly signal, and dies of it all the same. */
    if (command_is_our_shell(pid))
        return has_signal(status, "\nSigCgt:", signal) &&
               (signal == SIGINT || !has_signal(status, "\nSigCgt:", SIGVTALRM));
    /* A shell makes the commands that it puts in the background ignore SIGQUIT. */
    return has_signal(status, "\nSigCgt:", signal) || has_signal(status, "\nSigBlk:", signal) ||
           (signal != SIGQUIT && has_signal(status, "\nSigIgn:", signal));
}

static void signal_descendants(const Family *family, pid_t parent, int signal)
{
    for (size_t i = 0; i < family->count; i++)
        if (family->members[i].parent == parent) {
            kill(family->members[i].pid, signal);
            signal_descendants(family, family->members[i].pid, signal);
        }
}

/* Each program of the shell's that handles the signal gets it as a main process would. */
static bool signal_handlers(const Family *family, pid_t shell, int signal)
{
    bool has_sent = false;

    for (size_t i = 0; i < family->count; i++) {
        pid_t pid = family->members[i].pid;

        if (family->members[i].parent != shell)
            continue;
        if (handles(pid, signal)) {
            has_sent = true;
            kill(pid, signal);
            if (is_shell(pid))
                signal_descendants(family, pid, signal);
        } else if (command_is_our_shell(pid)) {
            has_sent |= signal_handlers(family, pid, signal);
        }
    }
    return has_sent;
}

/* A shell runs a trap only once its command has ended, so its whole group gets the signal. That
 * would kill a line's own shell, or its `tee`, from under a program that handles the signal. */
void signal_job(const KeeperRun *run, int signal)
{
    pid_t pid = run_main_pid(run);
    bool has_sent = !pid;

    if (pid && run->plan->head->is_line && signal != SIGCONT && command_is_our_shell(pid) &&
        !handles(pid, signal)) {
        Family family = {0};

        family_list(&family);
        has_sent = signal_handlers(&family, pid, signal);
        family_clear(&family);
    }
    if (!has_sent)
        kill(is_shell(pid) ? -pid : pid, signal);
}
