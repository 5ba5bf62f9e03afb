/* Takes Requirements and the slots' Start apart, to show which clause rules out which slots. */
#pragma once

#include "sched/match/fit.h"

/* The job's Requirements or the slot's Start, as the other side meets it. */
typedef struct {
    const Ad *my;
    const Ad *target;
    Expr *expr;
    gint64 now;
} Condition;

Condition condition_requirements(const Job *job, Slot *slot, View view);
Condition condition_start(const Job *job, Slot *slot, View view);
/* Whether each clause is true, or is false and depends on the time. */
bool condition_may_come_true(Condition condition);
/* Such as "Arch == "ARM" is false", of the clause most to blame. */
char *condition_blame(Condition condition);
/* An expression of only the clauses that are true, or may come true with time. */
char *condition_relaxed(Condition condition);

void clauses_explain(const Job *job, View view, GString *out);
/* If Requirements tests a slot's Memory, which is seldom what was meant. */
void clauses_warn_of_memory(const Job *job, GString *out);

/* "MY.", "TARGET." or nothing. */
const char *scope_prefix(Scope scope);
/* What to write in place of the name and its scope, or NULL. */
char *name_meant(const Ad *my, const Ad *target, Scope scope, const char *name);
/* The condition with such names put right, if that makes it true; else NULL. */
char *condition_corrected(Condition condition);
