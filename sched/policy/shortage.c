#include "sched/policy/shortage.h"

#include "sched/core/edit.h"
#include "sched/core/state.h"

#define FIRST_PAUSE_US 250000
#define LONGEST_PAUSE_US (4 * G_USEC_PER_SEC)

bool shortage_is_recent(const Owner *owner)
{
    return sched_now_us(owner->sched) < owner->backoff_until_us + 2 * owner->backoff_us;
}

void shortage_retry(Job *job, const char *reason)
{
    Owner *owner = job->owner;
    gint64 now_us = sched_now_us(owner->sched);

    /* Jobs that were started together count as one try. */
    if (now_us >= owner->backoff_until_us) {
        owner->backoff_us = shortage_is_recent(owner) ? MIN(owner->backoff_us * 2, LONGEST_PAUSE_US)
                                                      : FIRST_PAUSE_US;
        owner->backoff_until_us = now_us + owner->backoff_us;
    }
    job_apply(job, EVENT_RETRY, (Cause){.reason = reason});
    /* Longer, so that a job which can never start does not keep the others behind it. */
    job_set_int(job, NOTE_NOT_BEFORE_US, owner->backoff_until_us + owner->backoff_us);
}
