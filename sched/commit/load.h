/* Rebuilds the queue from the store. */
#pragma once

#include "sched/core/model.h"

int sched_load(Sched *sched, GError **error);
