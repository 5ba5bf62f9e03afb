/* Pausing and parking jobs while other programs need their memory. */
#pragma once

#include "sched/core/model.h"

/* Before anything is settled: looks at the host if that is due, and acts on what it sees. */
void yield_settle(Sched *sched);
/* When that is next due. Never while no job runs or waits for the host. */
gint64 yield_next_us(const Sched *sched);
