#include "sched/why/cpus.h"

#include <math.h>

#include "sched/core/edit.h"
#include "sched/why/say.h"

#define FAR_MORE 1.5
/* Less than this beyond its share says nothing, and harms nobody. */
#define EXCESS_MIN_S 0.5

void cpus_warn(const Job *job, GString *out)
{
    double given = (double)job_int(job, ATTR_CpusProvisioned);
    double wall_s = ad_real(job->ad, ATTR_LastRemoteWallClockTime, 0);
    double cpu_s = ad_real(job->ad, ATTR_RemoteUserCpu, 0) + ad_real(job->ad, ATTR_RemoteSysCpu, 0);

    if (job_is_active(job) && run_is_current(job)) {
        const Usage *usage = &job->run->usage;
        wall_s = (double)(sched_now_us(job_sched(job)) - job_int(job, NOTE_STARTED_US)) / 1e6;
        cpu_s = (double)(usage->user_cpu_us + usage->system_cpu_us) / 1e6;
    }
    if (given < 1 || wall_s <= 0 || cpu_s < FAR_MORE * given * wall_s ||
        cpu_s - given * wall_s < EXCESS_MIN_S)
        return;
    say(out, "Warning: it kept %.1f CPUs busy on average, but asked for %.0f.", cpu_s / wall_s,
        given);
    say(out, "Next time, ask for %.0f (RequestCpus), or have it use $JOBFS_CPUS threads.",
        round(cpu_s / wall_s));
}
