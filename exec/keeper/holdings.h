/* What a job holds through its descriptors and mappings. */
#pragma once

#include "exec/keeper/family.h"

typedef struct {
    int64_t locked_kib;  /* pages of files */
    int64_t buffers_kib; /* of pipes and sockets */
    int64_t input_kib;   /* the size of the files that it has open to read, or mapped */
    int64_t reread_kib;  /* those of the first that a process has read far more than the size of */
} Holdings;

typedef struct {
    bool counts_buffers;
    bool suspects_thrashing; /* else only a process that has read much is looked into for input */
} HoldingsSearch;

/* Follows a census. */
Holdings holdings_find(const Family *family, HoldingsSearch search);
