/* The one state machine. It changes a job's state and ad, and does no I/O. */
#pragma once

#include "sched/core/model.h"

typedef enum {
    EVENT_SUBMIT,
    EVENT_START,
    EVENT_HOLD,
    EVENT_RELEASE,
    EVENT_REMOVE,
    EVENT_EVICT,
    EVENT_SUSPEND,
    EVENT_CONTINUE,
    EVENT_COMPLETE,
    EVENT_FAIL,
    EVENT_RETRY,
    EVENT_RERUN,
    EVENT_SIGNAL, /* changes no state */
    EVENT_COUNT,
} JobEvent;

/* HTCondor's numbers. */
enum {
    VACATE_JOB_POLICY = 1000,
    VACATE_BY_USER = 1004,
    VACATE_SLOT_POLICY = 1011,
    VACATE_DRAINING = 1014,
    VACATE_PRIORITY = 1019,
};

typedef struct {
    const char *reason;
    int hold_code; /* or that of an eviction */
    int hold_subcode;
    bool kill; /* no grace time */
} Cause;

typedef enum {
    STEP_REFUSED,
    STEP_ALREADY, /* what was asked for holds, so nothing happens */
    STEP_TAKEN,
} Step;

Step state_step(JobState state, JobEvent event, JobState *next);
Step job_apply(Job *job, JobEvent event, Cause cause);
/* Part of a rerun. Repeat it for as long as that leaves NOTE_FORGETTING set. */
void job_forget_usage(Job *job);
