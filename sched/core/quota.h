/* What is charged to each user's budget, and what that may be. */
#pragma once

#include "sched/core/model.h"

/* Charges the job as it is now. */
void quota_count(Job *job);
/* Counts the job, and then gives EDQUOT unless its owner has room for `more` bytes. */
int quota_check(Job *job, gsize more, GError **error);

/* Room that is set aside for a large order. Each step of its trial goes between begin and end, and
 * adds what it took. Each step that carries it out does too, and draws on that. */
typedef struct Allowance Allowance;

Allowance *allowance_new(Sched *sched);
void allowance_free(Allowance *allowance);
void allowance_begin(Allowance *allowance, bool is_trial);
void allowance_end(Allowance *allowance, bool is_trial);
