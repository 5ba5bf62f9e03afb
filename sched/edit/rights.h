/* Administrators change requests, priorities and policies. What a job runs, its environment and its
 * paths are for its owner and root. */
#pragma once

#include "sched/core/model.h"

/* For a user who has passed job_check_access(). `name` is an attribute, with its new value or NULL;
 * or else words such as "the command". */
int rights_check(uid_t user, const Job *job, const char *name, const Expr *expr, GError **error);
