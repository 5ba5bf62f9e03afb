/* A condition that is tried on many jobs, as in where/ and `where` selectors. */
#pragma once

#include "sched/sched.h"

/* What a job's policy, or a condition on one job, may cost. An ordinary one takes under 100. */
#define STEPS_PER_JOB_MAX 5000

typedef struct {
    Expr *expr;
    bool reads_extras; /* State or JobId, which the JSON tables add to a job's ad */
} Where;

int where_parse(const char *text, Where **where, GError **error);
void where_free(Where *where);
/* EINVAL if it has a name that no job has, and that is likely a misspelling. `exempt` has the names
 * that are known to be meant, and may be NULL. Adds the jobs that it looked at to `*visits`. */
int where_check_spelling(Sched *sched, const Where *where, const Ad *exempt, guint64 *visits,
                         GError **error);
/* 1 if the condition holds for the job as `user` sees it, 0 if not, and -EFBIG if it is too costly
 * to try on all. */
int where_test(const Where *where, uid_t user, const Job *job, GError **error);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Where, where_free)
