/* Making and removing a cgroup costs half as much as the whole of a trivial job. So a keeper holds
 * on to one that was barely used, for a moment, in case its owner has another job to start.
 * Only v1 can rename a cgroup and reset its peak. */
#pragma once

#include "exec/keeper/cgroup.h"

#define SPARE_LIFETIME_MS 50

typedef struct {
    bool exists;
    Cgroup cgroup;
    /* Those of the last run. */
    Confinement where;
    uid_t owner;
    int64_t hard_kib;
} Spare;

/* Takes back the cgroup that spare_take() gave, once its run has ended and never had a MiB. False
 * if it is not as new. */
bool spare_keep(Spare *spare, Cgroup *cgroup);
/* Makes one like the last run's, while the daemon waits for the disk. */
void spare_make(Spare *spare);
/* As cgroup_create(). No spare is left afterwards. */
bool spare_take(Spare *spare, Cgroup *cgroup, const Confinement *where, uid_t owner,
                int64_t hard_kib);
void spare_drop(Spare *spare);
