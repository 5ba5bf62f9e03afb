/* condor_q's usual table: a row for each DAG, each JobBatchName, and each other cluster. */
#pragma once

#include <glib.h>

/* The jobs are in the order of their ids. */
void batches_print(const char *tree, const GPtrArray *jobs);

/* Puts the nodes of each DAG straight after it. */
void batches_sort_by_dag(GPtrArray *jobs);
