/* Pausing and ending a job's processes. Every step is safe to repeat. */
#include <unistd.h>

#include "exec/keeper/pause_fixup.h"
#include "exec/keeper/run.h"

#define KILL_AGAIN_US (20 * MS)

static void resume(KeeperRun *run)
{
    if (run->pause == PAUSE_FROZEN)
        cgroup_thaw(&run->record.confinement);
    else if (run->pause == PAUSE_STOPPED)
        family_signal(SIGCONT);
    run->pause = PAUSE_NONE;
}

void control_apply_pause(KeeperRun *run)
{
    if (run->stopping || !(run->suspended || run->guard.out_of_patience)) {
        resume(run);
    } else if (run->pause == PAUSE_NONE) {
        pause_fixup_prepare();
        run->has_used_freezer = true;
        run->pause = cgroup_freeze(&run->record.confinement) ? PAUSE_FROZEN : PAUSE_STOPPED;
        if (run->pause == PAUSE_STOPPED)
            family_stop();
    }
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
