/* Users' changes to a job's attributes. */
#pragma once

#include "sched/edit/attributes.h"
#include "sched/sched.h"

/* Checks the right to change the job, and lists it if it is a fresh clone. */
int write_begin(const Sched *sched, uid_t user, Job *job, GError **error);
/* A refusal by either of these changes nothing. `name` is spelt as a file, with any +. */
int write_text(uid_t user, Job *job, const char *name, const char *text, GError **error);
/* `expr` is NULL to unset it. `name` is spelt as in an ad. */
int write_expr(uid_t user, Job *job, const char *name, Expr *expr, GError **error);
/* A value was written back. On a draft that makes a default a choice, which later edits keep. */
void write_unchanged(Job *job, const char *name);
int write_check_at_rest(const Job *job, const char *name, GError **error);

/* For a user who has passed job_check_access(). `name` is an attribute, with its new value or NULL;
 * or else words such as "the command". */
int rights_check(uid_t user, const Job *job, const char *name, const Expr *expr, GError **error);

/* A copy of the ad for given_keep(), taken before an edit. NULL if no run lies behind the job. */
Ad *given_before_edit(const Job *job);
void given_keep(Job *job, const Ad *before);
void given_note_environment(Job *job);
/* For the few custom attributes whose value has a syntax. */
int write_check_custom(const char *name, const Expr *expr, GError **error);
