/* What a job holds through its descriptors and mappings. */
#pragma once

#include "exec/keeper/family.h"

typedef struct {
    int64_t locked_kib;  /* pages of files */
    int64_t buffers_kib; /* of pipes and sockets */
    int64_t input_kib;   /* the size of the files that it has open to read, or mapped */
    int64_t reread_kib;  /* those of the first that a process has read far more than the size of */
} Holdings;

/* Without these, only the processes that a census gives cause to are looked into. */
typedef struct {
    bool counts_buffers; /* in any process with many descriptors */
    bool suspects_buffers;
    bool suspects_thrashing;
} HoldingsSearch;

/* Follows a census. */
Holdings holdings_find(const Family *family, HoldingsSearch search);
