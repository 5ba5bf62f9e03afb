/* SuggestedMemory: a request under which the job neither breaks nor slows down. */
#pragma once

#include "sched/core/model.h"

/* At the end of a run. */
void advice_take_findings(Job *job, const RunFindings *findings);
/* After any run, once the job's state says how that went. */
void advice_update(Job *job);
/* For a job that uses `used_mib`, and needs `files_mib` in the cache beside that. */
gint64 advice_for(const Job *job, gint64 used_mib, gint64 files_mib);
