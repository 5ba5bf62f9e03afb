/* Reports from the executor: usage, pauses and ends. */
#pragma once

#include "exec/exec.h"

/* Its data is the Sched. */
extern const ExecListener outcome_listener;
