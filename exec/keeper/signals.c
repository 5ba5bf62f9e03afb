/* Which of a job's processes get the signal that someone sends to the job. */
#include <stdlib.h>
#include <unistd.h>

#include "conf/signals.h"
#include "exec/keeper/command.h"
#include "exec/keeper/run.h"

#define WATCH_US (10000 * MS)
#define WATCH_STEP_US (20 * MS)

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

static bool handles(const KeeperRun *run, pid_t pid, int signal)
{
    char status[PROC_STATUS_MAX];

    sysfile_read(AT_FDCWD, proc_path(pid, "status").text, status, sizeof status);
    /* For a trap on EXIT, bash catches every deadly signal, and dies of it all the same. It
     * catches SIGINT whenever it waits. */
    if (command_is_our_shell(pid))
        return has_signal(status, "\nSigCgt:", signal) &&
               (signal == SIGINT ? strstr(run->plan->argv[2], "trap") != NULL
                                 : !has_signal(status, "\nSigCgt:", SIGVTALRM));
    /* A shell makes the commands that it puts in the background ignore SIGINT and SIGQUIT. */
    return has_signal(status, "\nSigCgt:", signal) || has_signal(status, "\nSigBlk:", signal) ||
           (signal != SIGINT && signal != SIGQUIT && has_signal(status, "\nSigIgn:", signal));
}

static void signal_descendants(const Family *family, pid_t parent, int signal)
{
    for (size_t i = 0; i < family->count; i++)
        if (family->members[i].parent == parent) {
            kill(family->members[i].pid, signal);
            signal_descendants(family, family->members[i].pid, signal);
        }
}

/* Many programs catch a request to end only to tidy up, and then die of it. Their shell is kept
 * stopped meanwhile, or it would take their status and go on as if their work were done. */
static void watch(KeeperRun *run, pid_t shell, pid_t pid, int signal)
{
    SignalWatch *watch = &run->signal_watch;
    ProcStat stat;

    if ((signal != SIGHUP && signal != SIGINT && signal != SIGQUIT && signal != SIGTERM) ||
        watch->count == G_N_ELEMENTS(watch->programs))
        return;
    watch->programs[watch->count++] = (SignalledProgram){pid, shell, signal};
    watch->until_us = clock_us(CLOCK_MONOTONIC) + WATCH_US;
    kill(shell, SIGSTOP);
    for (int i = 0; i < 500 && !run->pause && proc_stat(shell, &stat) && !stat.is_stopped; i++)
        usleep(MS);
}

void signal_watch_check(KeeperRun *run, int64_t now_us)
{
    SignalWatch *watch = &run->signal_watch;
    bool is_any_alive = false;
    ProcStat stat;

    if (!watch->count || run->pause)
        return;
    for (size_t i = 0; i < watch->count; i++) {
        SignalledProgram program = watch->programs[i];

        if (!proc_stat(program.pid, &stat) || stat.parent != program.shell)
            continue;
        is_any_alive |= !stat.is_zombie;
        if (stat.is_zombie && (WTERMSIG(stat.status) == program.signal ||
                               WEXITSTATUS(stat.status) == 128 + program.signal))
            watch->fatal_signal = program.signal;
    }
    if (is_any_alive && !watch->fatal_signal && now_us < watch->until_us) {
        run->next_sample_us = MIN(run->next_sample_us, now_us + WATCH_STEP_US);
        return;
    }
    /* Bash outlives SIGQUIT, and may SIGINT. */
    if (watch->fatal_signal && run_main_pid(run))
        kill(run_main_pid(run), SIGTERM);
    for (size_t i = 0; i < watch->count; i++) {
        pid_t shell = watch->programs[i].shell;

        if (!command_is_our_shell(shell))
            continue;
        if (watch->fatal_signal)
            kill(shell, SIGTERM);
        kill(shell, SIGCONT);
    }
    watch->count = 0;
}

/* Each program of the shell's that handles the signal gets it as a main process would. */
static bool signal_handlers(KeeperRun *run, const Family *family, pid_t shell, int signal)
{
    bool has_sent = false;

    for (size_t i = 0; i < family->count; i++) {
        pid_t pid = family->members[i].pid;

        if (family->members[i].parent != shell)
            continue;
        if (handles(run, pid, signal)) {
            has_sent = true;
            watch(run, shell, pid, signal);
            kill(pid, signal);
            if (is_shell(pid))
                signal_descendants(family, pid, signal);
        } else if (command_is_our_shell(pid)) {
            has_sent |= signal_handlers(run, family, pid, signal);
        }
    }
    return has_sent;
}

/* srun would pass the signal on, but only to its own children. */
static void signal_steps(int signal)
{
    Family family = {0};
    char name[32];

    family_list(&family);
    for (size_t i = 0; i < family.count; i++)
        if (sysfile_read(AT_FDCWD, proc_path(family.members[i].pid, "comm").text, name,
                         sizeof name) &&
            strcmp(name, STEP_PROGRAM "\n") == 0)
            signal_descendants(&family, family.members[i].pid, signal);
    family_clear(&family);
}

/* A shell runs a trap only once its command has ended, so its whole group gets the signal. That
 * would kill a line's own shell, or its `tee`, from under a program that handles the signal. */
void signal_job(KeeperRun *run, int signal)
{
    pid_t pid = run_main_pid(run);
    bool has_sent = !pid;

    if (signal & SIGNAL_TO_STEPS)
        signal_steps(signal & ~SIGNAL_TARGETS);
    if (signal & SIGNAL_TO_MAIN && pid)
        kill(pid, signal & ~SIGNAL_TARGETS);
    if (signal & SIGNAL_TARGETS)
        return;
    if (pid && run->plan->head->is_line && signal != SIGCONT && command_is_our_shell(pid) &&
        !handles(run, pid, signal)) {
        Family family = {0};

        family_list(&family);
        has_sent = signal_handlers(run, &family, pid, signal);
        family_clear(&family);
    }
    if (!has_sent)
        kill(is_shell(pid) ? -pid : pid, signal);
}
