/* The limits on what one user may queue. */
#pragma once

#include "conf/array.h"
#include "sched/core/model.h"

/* The jobs of a large submission that have been set aside so far. */
struct Staging {
    GArray *ids;
    Expr *mark;  /* NOTE_STAGED */
    Array array; /* the last to be begun, its first job, and how many it has so far */
    JobId array_first;
    guint array_jobs;
};

/* Refuses a job that would run in a directory that was deleted from under its writer. */
int admit_check_directory(const Job *job, GError **error);
/* EDQUOT if the owner may not have one more unfinished job. */
int admit_check_quota(const Owner *owner, bool stays_draft, GError **error);
/* Submits a new job, which is then held if it has been given a HoldReason. */
void admit_submit(Job *job);
