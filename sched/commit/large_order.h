/* The scheduler's side of large orders, which sched/queue.h starts. */
#pragma once

#include "sched/core/model.h"

/* Takes a record of an order that the last daemon left unfinished. False if it makes no sense. */
bool large_order_restore(Sched *sched, const char *key, const char *value);
