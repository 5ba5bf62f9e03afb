/* A start that failed for want of pids, descriptors or memory is nobody's fault. The job stays
 * idle, and its owner's line rests, or every job in it would fail in turn. Other owners' lines go
 * on, since the shortage may be that owner's alone. */
#pragma once

#include "sched/core/model.h"

void shortage_retry(Job *job, const char *reason);
/* Whether that is why the owner's jobs are not starting. */
bool shortage_is_recent(const Owner *owner);
