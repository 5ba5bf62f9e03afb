/* Alone in its file, so that tests/unit/sched_charge.c can link another in its place. */
#include "sched/job.h"

gint64 job_charge_mib(const Job *job)
{
    return job_limit_mib(job);
}
