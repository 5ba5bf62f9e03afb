/* The tables of condor_q and condor_history that have a row for each job. */
#pragma once

#include "conf/classad/classad.h"

typedef enum {
    ROWS_QUEUE,
    ROWS_DAG,
    ROWS_HELD,
    ROWS_RUNNING,
    ROWS_IDLE,
    ROWS_HISTORY,
} Rows;

void rows_print(Rows rows, const GPtrArray *jobs);

typedef struct {
    char text[48];
} TimeText;

/* 12/25 13:05 */
TimeText rows_date(gint64 seconds_since_1970);
/* 0+01:02:03 */
TimeText rows_duration(gint64 seconds);
