/* What `why` says of a job that gives way to other jobs or to other programs. Each that returns a
 * bool says nothing, and returns false, if the job is not of its sort. */
#pragma once

#include "sched/core/model.h"

/* One that is parked, or being parked. */
bool parking_explain(const Job *job, GString *out);
/* One that is paused for other programs. */
bool parking_explain_pause(const Job *job, GString *out);
/* One that was restarted, and waits out another's run. */
bool parking_explain_idle(const Job *job, GString *out);
/* A few words for any of those; else NULL. */
const char *parking_brief(const Job *job);
/* Why the host has no room for so much. */
char *parking_describe_host(const Job *job, gint64 need_mib);
