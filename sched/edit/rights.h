/* Administrators change requests, priorities and policies. What a job runs, its environment and its
 * paths are for its owner and root. */
#pragma once

#include "sched/core/model.h"

/* For a user who has passed job_check_access(). `name` is an attribute, with its new value or NULL;
 * or else words such as "the command". */
int rights_check(uid_t user, const Job *job, const char *name, const Expr *expr, GError **error);

/* Notes in a slot who has last changed one of its attributes. */
void rights_note_slot_edit(Sched *sched, uid_t user, const char *slot, const char *name);
/* Takes back, in an ad from claim_slot_ad(), the edits that may not reach the job's arguments. */
void rights_hide_slot_edits(const Job *job, Ad *slot_ad);
