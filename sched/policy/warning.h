/* WarningSignal, which a run gets once, WarningSeconds before its time is up. */
#pragma once

#include "sched/core/model.h"

void warning_settle(Job *job, gint64 deadline_us);
