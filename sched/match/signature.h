/* All that a match could read of a job, as text. Jobs with the same text match alike. */
#pragma once

#include "sched/match/machine.h"

/* Starts as all zeroes. It holds the last job's, which the next most often shares. */
typedef struct {
    GString *text;
    bool is_volatile;     /* the time may decide whether the job matches */
    bool depends_on_load; /* so may the jobs that are running */
    bool is_opaque;       /* so may any attribute, so the text is this job's alone */

    const Owner *owner;
    References further; /* the names that its expressions lead to */
    GPtrArray *exprs;   /* what it has for each of the machine's names, and then of those */
    Ad *names;          /* those names, as a set */
    Ad *parent;         /* the last one seen to give all of `exprs`; else NULL */
} Signature;

void signature_take(Signature *signature, const Job *job);
/* Also for when the machine's policies have changed. */
void signature_clear(Signature *signature);
