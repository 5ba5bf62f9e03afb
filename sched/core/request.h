/* What a job asks for in memory. policy/request.h guesses and raises it. */
#pragma once

#include "sched/core/model.h"

/* Today's number, always positive. `slot` may be NULL. */
gint64 request_memory_mib(const Job *job, const Ad *slot);
OnExceeded request_action(const Job *job);
/* What the configuration gives a job that has none. */
gint64 request_default_mib(const Job *job);
