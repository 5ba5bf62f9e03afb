/* How jobs leave the queue: dropped by hand, or once finished and past the configured bounds. */
#pragma once

#include "sched/core/model.h"

void retention_init(Sched *sched);
void retention_clear(Sched *sched);
/* Called as a job is settled. */
void retention_settle(Job *job);
void retention_leave(Job *job);
void retention_apply(Sched *sched);
gint64 retention_next_us(const Sched *sched);
/* Takes it out of the queue, whatever its state. */
void retention_drop(Job *job);
