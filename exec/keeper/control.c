/* Pausing and ending a job's processes. Every step is safe to repeat. */
#include <unistd.h>

#include "exec/keeper/job.h"
#include "exec/keeper/pause_fixup.h"

#define KILL_AGAIN_US (20 * MS)

static void resume(Job *job)
{
    if (job->pause == PAUSE_FROZEN)
        cgroup_thaw(&job->record.confinement);
    else if (job->pause == PAUSE_STOPPED)
        family_signal(SIGCONT);
    job->pause = PAUSE_NONE;
}

void job_apply_pause(Job *job)
{
    if (job->stopping || !(job->suspended || job->guard.out_of_patience)) {
        resume(job);
    } else if (job->pause == PAUSE_NONE) {
        syscalls_protect();
        job->has_used_freezer = true;
        job->pause = cgroup_freeze(&job->record.confinement) ? PAUSE_FROZEN : PAUSE_STOPPED;
        if (job->pause == PAUSE_STOPPED)
            family_stop();
    }
}

void job_stop(Job *job, int signal, int64_t grace_us)
{
    int64_t now_us = clock_us(CLOCK_MONOTONIC);

    if (grace_us < job->kill_us - now_us)
        job->kill_us = now_us + grace_us;
    if (job->stopping && signal != SIGKILL)
        return;
    job->stopping = true;
    family_signal(signal);
    /* A process can act on the signal only if it runs, even one that had stopped itself. */
    resume(job);
    family_signal(SIGCONT);
}

void job_kill(Job *job)
{
    job->stopping = true;
    cgroup_kill(&job->record.confinement);
    family_signal(SIGKILL);
    /* v1's freezer holds back even SIGKILL. */
    resume(job);
    job->kill_us = clock_us(CLOCK_MONOTONIC) + KILL_AGAIN_US;
}
