/* Reading a job's samples and log, for the tables and the plot of its usage. */
#pragma once

#include "sched/job.h"

static inline const Sample *sample_at(const GArray *samples, guint index)
{
    return &g_array_index(samples, Sample, index);
}

static inline const LogEntry *log_entry_at(const GArray *log, guint index)
{
    return &g_array_index(log, LogEntry, index);
}

static inline double sample_memory_mib(const Sample *sample)
{
    return (double)MAX(sample->memory_kib, 0) / 1024;
}

static inline bool sample_starts_attempt(const GArray *samples, guint index)
{
    return index == 0 ||
           sample_at(samples, index - 1)->attempt != sample_at(samples, index)->attempt;
}

/* The kernel counts CPU time in ticks, so a rate over less time than this is noise. */
#define CPU_RATE_SPAN_US 250000

/* How many CPUs were busy just before this sample. */
static inline double sample_cpus(const GArray *samples, guint index)
{
    const Sample *now = sample_at(samples, index);

    while (!sample_starts_attempt(samples, index) &&
           now->time_us - sample_at(samples, index)->time_us < CPU_RATE_SPAN_US)
        index--;

    const Sample *before = sample_at(samples, index);
    if (now->time_us <= before->time_us || now->cpu_us <= MAX(before->cpu_us, 0))
        return 0;
    return (double)(now->cpu_us - MAX(before->cpu_us, 0)) /
           (double)(now->time_us - before->time_us);
}
