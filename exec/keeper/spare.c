#include "exec/keeper/spare.h"

#include <stdio.h>

bool spare_keep(Spare *spare, Cgroup *cgroup, uid_t owner)
{
    spare_drop(spare);
    if (!cgroup_renew(cgroup))
        return false;
    memcpy(spare->path, cgroup->where->cgroup, sizeof spare->path);
    spare->cgroup = *cgroup;
    spare->cgroup.where = NULL;
    spare->owner = owner;
    *cgroup = CGROUP_CLOSED;
    return true;
}

bool spare_take(Spare *spare, Cgroup *cgroup, const Confinement *where, uid_t owner,
                int64_t hard_kib)
{
    if (!spare_exists(spare) || spare->owner != owner || rename(spare->path, where->cgroup) != 0) {
        spare_drop(spare);
        return cgroup_create(cgroup, where, hard_kib);
    }
    spare->path[0] = '\0';
    *cgroup = spare->cgroup;
    cgroup->where = where;
    return hard_kib == cgroup->hard_kib || cgroup_set_hard_limit(cgroup, hard_kib);
}

void spare_drop(Spare *spare)
{
    if (!spare_exists(spare))
        return;
    cgroup_close(&spare->cgroup);
    cgroup_remove(spare->path);
    spare->path[0] = '\0';
}
