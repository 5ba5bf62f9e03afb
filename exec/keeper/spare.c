#include "exec/keeper/spare.h"

#include <sched.h>
#include <stdio.h>

bool spare_keep(Spare *spare, Cgroup *cgroup)
{
    if (!cgroup_renew(cgroup))
        return false;
    spare->exists = true;
    spare->cgroup = *cgroup;
    spare->cgroup.where = &spare->where;
    *cgroup = CGROUP_CLOSED;
    return true;
}

void spare_make(Spare *spare)
{
    if (spare->exists || spare->where.version != CGROUP_V1)
        return;
    /* The daemon may have lost this CPU to us before it could start the disk. */
    sched_yield();
    spare->exists = true;
    if (!cgroup_create(&spare->cgroup, &spare->where, spare->hard_kib))
        spare_drop(spare);
}

bool spare_take(Spare *spare, Cgroup *cgroup, const Confinement *where, uid_t owner,
                int64_t hard_kib)
{
    bool is_taken =
        spare->exists && spare->owner == owner && rename(spare->where.cgroup, where->cgroup) == 0;

    if (is_taken) {
        *cgroup = spare->cgroup;
        cgroup->where = where;
    } else {
        spare_drop(spare);
    }
    *spare = (Spare){.where = *where, .owner = owner, .hard_kib = hard_kib};
    if (!is_taken)
        return cgroup_create(cgroup, where, hard_kib);
    return hard_kib == cgroup->hard_kib || cgroup_set_hard_limit(cgroup, hard_kib);
}

void spare_drop(Spare *spare)
{
    if (!spare->exists)
        return;
    cgroup_close(&spare->cgroup);
    cgroup_remove(spare->where.cgroup);
    spare->exists = false;
}
