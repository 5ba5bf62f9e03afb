/* Signals by name. */
#pragma once

#include "sched/core/model.h"

typedef struct {
    char text[16];
} SignalName;

/* TERM, SIGTERM, term or 15. */
bool signal_parse(const char *text, int *signal);
SignalName signal_name(int signal);
/* What asks the job to stop on its way to that state. */
int job_stop_signal(const Job *job, JobState next);
