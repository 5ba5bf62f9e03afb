/* What `why` says about lending. */
#pragma once

#include "sched/why/analysis.h"

/* For a running job. True if it is paused for a loan, and all is said. */
bool lending_explain(const Job *job, GString *out);
/* For an idle one: whether lending would start it, and how to get that. */
void lending_explain_idle(const Job *job, const Analysis *analysis, GString *out);
