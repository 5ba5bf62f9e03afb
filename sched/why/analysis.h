/* Works out what keeps an idle job from starting. */
#pragma once

#include "sched/match/fit.h"

typedef enum {
    NEVER_TOO_LARGE,
    NEVER_REQUIREMENTS,
    NEVER_START,
    NEVER_AFTER,
    WAITS_FOR_TIME,
    WAITS_FOR_OLD_RUN,
    WAITS_FOR_JOBS,
    WAITS_OUT_SHORTAGE,
    WAITS_BETWEEN_STARTS,
    WAITS_FOR_RESUME,
    WAITS_FOR_MACHINE,
    WAITS_FOR_RESERVATION,
    WAITS_FOR_HOST, /* other programs hold the memory */
    WAITS_FOR_ROOM,
} Verdict;

typedef struct {
    Verdict verdict;
    bool whole;
    Slot *slot; /* the one that comes closest */
    View view;  /* the most that the job could have of it */
    Fit fit;
    Resources need;
    guint short_kind; /* the resource that it lacks, or RESOURCE_MAX */
    const Job *hopeless_parent;
} Analysis;

Analysis analysis_of(const Job *job);

/* Makes the change that it offers to `trial`, a copy of a job. True if more may be in the way, and
 * then `analysis` tells what. */
bool idle_say_cure(Job *trial, Analysis *analysis, GString *out);
