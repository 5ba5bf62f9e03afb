/* What a keeper finds out about a run beside its usage. It is part of a run's record, so its layout
 * is fixed, and zeros mean that nothing was found. */
#pragma once

#include <stdint.h>

typedef struct {
    int64_t files_kib;    /* that it maps or reads again and again, and so needs in the cache */
    int64_t thrashed_kib; /* read from disk anew, because its limit left no room for them */
    int64_t runtime_request_kib; /* with less, a runtime of it would choose too small a heap */
    int64_t left_kib;            /* of shared memory that outlasts a killed run */
    char left[160];              /* the files and segments that it probably is */
} RunFindings;
