/* Pausing and ending a job's processes. Every step is safe to repeat. */
#include <stdio.h>
#include <unistd.h>

#include "exec/keeper/pause_fixup.h"
#include "exec/keeper/run.h"

#define KILL_AGAIN_US (20 * MS)
#define CUT_SHORT "a pause may have cut short a system call"

static void resume(KeeperRun *run)
{
    if (run->pause == PAUSE_FROZEN)
        cgroup_thaw(&run->record.confinement);
    else if (run->pause == PAUSE_STOPPED)
        family_signal(SIGCONT);
    pause_fixup_release();
    run->pause = PAUSE_NONE;
}

static void check_inside(pid_t pid, void *data)
{
    KeeperRun *run = data;

    if (!cgroup_contains(&run->record.confinement, pid))
        run->pause = PAUSE_STOPPED;
}

/* No freezer reaches a process that has left the cgroup. */
static void begin_pause(KeeperRun *run)
{
    run->has_used_freezer = true;
    run->pause = PAUSE_FROZEN;
    if (run_has_cgroup(run))
        family_each(check_inside, run);
    pause_fixup_prepare();
    if (run->pause == PAUSE_FROZEN && cgroup_freeze(&run->record.confinement))
        return;
    run->pause = PAUSE_STOPPED;
    family_stop();
    run->can_be_woken = !pause_fixup_hold();
}

void control_apply_pause(KeeperRun *run)
{
    if (run->stopping || !(run->suspended || run->park.holds_job || run->guard.out_of_patience)) {
        resume(run);
    } else if (run->pause == PAUSE_NONE) {
        begin_pause(run);
    } else if (run->pause == PAUSE_STOPPED && run->can_be_woken) {
        family_stop();
    }
}

void control_warn_of_pause(KeeperRun *run)
{
    const char *program = pause_fixup_take_doubt();
    char *warning = run->keeper->setup->message;
    size_t length = strlen(warning);

    if (!program || strstr(warning, CUT_SHORT) || length + 2 >= WARNING_MAX)
        return;
    snprintf(warning + length, WARNING_MAX - length,
             "%s" CUT_SHORT " of %s, and jobfs could not finish it: check the job's results",
             length ? "; " : "", program);
    run->owes_report = true;
}

void control_stop(KeeperRun *run, int signal, int64_t grace_us)
{
    int64_t now_us = clock_us(CLOCK_MONOTONIC);

    if (grace_us < run->kill_us - now_us)
        run->kill_us = now_us + grace_us;
    if (run->stopping && signal != SIGKILL)
        return;
    run->stopping = true;
    family_signal(signal);
    /* A process can act on the signal only if it runs, even one that had stopped itself. */
    resume(run);
    family_signal(SIGCONT);
}

void control_kill(KeeperRun *run)
{
    run->stopping = true;
    cgroup_kill(&run->record.confinement);
    family_signal(SIGKILL);
    /* v1's freezer holds back even SIGKILL. */
    resume(run);
    run->kill_us = clock_us(CLOCK_MONOTONIC) + KILL_AGAIN_US;
}
