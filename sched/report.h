/* What the runs of each user and kind of job have come to. It outlasts the jobs. */
#pragma once

#include "conf/period.h"
#include "sched/sched.h"

/* Their order is a stored format. */
typedef enum {
    /* These count where a run ends. */
    FIGURE_RUNS,
    FIGURE_FAILED_RUNS,
    FIGURE_LOST_RUNS, /* cut short: held, evicted, removed or killed at a limit */
    /* These are spread evenly over it. */
    FIGURE_SECONDS,
    FIGURE_LOST_SECONDS,
    FIGURE_CPU_SECONDS,
    FIGURE_LOST_CPU_SECONDS,
    FIGURE_ASKED_CPU_SECONDS,
    FIGURE_GPU_SECONDS,
    FIGURE_ASKED_MIB_SECONDS,
    FIGURE_PEAK_MIB_SECONDS,
    FIGURE_MEASURED_SECONDS, /* of the runs whose peak is known */
    /* This is the largest, and no sum. */
    FIGURE_PEAK_MIB,
    FIGURE_COUNT,
} Figure;

typedef struct {
    double of[FIGURE_COUNT];
} Figures;

typedef struct {
    char *user;
    char *kind; /* NULL for the sum of all the user's */
    Figures figures;
} ReportRow;

/* Totals are kept by the hour, then by the day, then by the month. This widens a period to those.
 */
Period report_period(const Sched *sched, Period asked);
/* ReportRow, for such a period and with the runs under way. By user: the sum, then each kind, the
 * longest first. */
GArray *report_rows(Sched *sched, Period period);
