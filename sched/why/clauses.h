/* Takes Requirements and the slots' Start apart, to show which clause rules out which slots. */
#pragma once

#include "sched/match/fit.h"

void clauses_explain(const Job *job, View view, GString *out);
/* If Requirements tests a slot's Memory, which is seldom what was meant. */
void clauses_warn_of_memory(const Job *job, GString *out);
