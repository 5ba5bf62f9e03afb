/* The names of the states, which the store keeps and users read. */
#include "sched/job.h"

static const char *const names[JOB_STATE_COUNT] = {
    [JOB_DRAFT] = "draft",         [JOB_IDLE] = "idle",       [JOB_RUNNING] = "running",
    [JOB_SUSPENDED] = "suspended", [JOB_HELD] = "held",       [JOB_COMPLETED] = "completed",
    [JOB_FAILED] = "failed",       [JOB_REMOVED] = "removed",
};

const char *job_state_name(JobState state)
{
    return names[state];
}

bool job_state_parse(const char *text, JobState *state)
{
    for (JobState each = 0; each < JOB_STATE_COUNT; each++) {
        if (g_ascii_strcasecmp(text, names[each]) == 0) {
            *state = each;
            return true;
        }
    }
    return false;
}
