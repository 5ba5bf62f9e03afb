/* A start that failed for want of pids, descriptors or memory is nobody's fault. The job stays
 * idle, and its owner backs off, or each of their jobs would fail in turn. Other owners go
 * on, since the shortage may be that owner's alone. */
#pragma once

#include "sched/core/model.h"

void shortage_retry(Job *job, const char *reason);
/* Whether that is why the owner's jobs are not starting. */
bool shortage_is_recent(const Owner *owner);
