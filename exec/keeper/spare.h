/* Making and removing a cgroup costs half as much as the whole of a trivial job. So a keeper holds
 * on to one that was barely used, for a moment, in case its owner has another job to start.
 * Only v1 can rename a cgroup and reset its peak. */
#pragma once

#include "exec/keeper/cgroup.h"

#define SPARE_LIFETIME_MS 50

typedef struct {
    char path[CGROUP_PATH_MAX]; /* empty if there is none */
    Cgroup cgroup;
    uid_t owner;
} Spare;

/* Takes over the cgroup of a run that has ended and never had a MiB. False if it is not as new. */
bool spare_keep(Spare *spare, Cgroup *cgroup, uid_t owner);
/* As cgroup_create(). No spare is left afterwards. */
bool spare_take(Spare *spare, Cgroup *cgroup, const Confinement *where, uid_t owner,
                int64_t hard_kib);
void spare_drop(Spare *spare);

static inline bool spare_exists(const Spare *spare)
{
    return spare->path[0];
}
