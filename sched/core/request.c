/* What a job asks for in memory. policy/request.h guesses and raises it. */

#include "sched/core/edit.h"
#define LAST_RESORT_MIB 256

gint64 request_default_mib(const Job *job)
{
    const Sched *sched = job_sched(job);
    g_auto(Value) value =
        expr_eval(sched->config->default_request, job->ad, NULL, sched_date_s(sched));
    double mib;

    return value_as_real(&value, &mib) && mib >= 1 && mib < 0x1p40 ? (gint64)mib : LAST_RESORT_MIB;
}

gint64 request_memory_mib(const Job *job, const Ad *slot)
{
    gint64 mib = job_number(job, ATTR_RequestMemory, slot, 0);

    /* A request may be an expression of the slot, such as TARGET.Memory. */
    if (mib <= 0 && !slot)
        mib = job_limit_mib(job);
    return mib > 0 ? mib : request_default_mib(job);
}

OnExceeded request_action(const Job *job)
{
    const char *name = ad_string(job->ad, ATTR_OnMemoryExceeded);
    OnExceeded action;

    return name && on_exceeded_parse(name, &action) ? action : ON_EXCEEDED_HOLD;
}
