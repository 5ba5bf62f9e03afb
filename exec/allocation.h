/* The allocation of Slurm or HTCondor that this process runs inside, as its variables tell. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* A figure that is not known is 0. */
typedef struct {
    bool exists;
    gint64 cpus;
    gint64 memory_mib;
    gint64 gpus;
} Allocation;

Allocation allocation_find(void);

/* The process that the allocation lasts as long as, such as a batch script. */
typedef struct {
    pid_t pid; /* 0 if there is none */
    gint64 started_us;
} AllocationLeader;

/* It is among this process's ancestors, so ask before becoming a daemon. */
AllocationLeader allocation_leader(void);
bool allocation_has_ended(AllocationLeader leader);
