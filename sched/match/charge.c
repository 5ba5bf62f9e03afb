#include "sched/core/edit.h"

gint64 job_charge_mib(const Job *job)
{
    gint64 limit = job_limit_mib(job);
    gint64 charge = ad_int(job->ad, NOTE_CHARGE, limit);

    return MIN(charge, limit);
}
