/* What was meant by a name that neither the job nor the slot defines. */
#pragma once

#include "sched/why/clauses.h"

/* "MY.", "TARGET." or nothing. */
const char *scope_prefix(Scope scope);
/* What to write in place of the name and its scope, or NULL. */
char *name_meant(const Ad *my, const Ad *target, Scope scope, const char *name);
/* The condition with such names put right, if that makes it true; else NULL. */
char *condition_corrected(Condition condition);
