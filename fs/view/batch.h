/* A batch's `progress` and `summary`. */
#pragma once

#include "fs/tree/entry.h"
#include "sched/batch.h"

/* For a call on a file in a batch's directory. NULL if the batch has gone. */
Batch *call_batch(const Call *call);
int batch_show_progress(const Call *call, GString *out, GError **error);
extern const Source batch_summary;
