/* A job's use of memory and CPU over time, as its `usage`, `usage.svg` and `attempts` files. */
#pragma once

#include "sched/job.h"

/* `samples` is from job_samples(), `log` from job_log_from(). */
void usage_print_table(const GArray *samples, GString *out);
void usage_print_plot(const char *title, const GArray *samples, const GArray *log, GString *out);
void usage_print_attempts(const GArray *log, GString *out);
