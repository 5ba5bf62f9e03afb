#include "exec/keeper/pids.h"

#include <fcntl.h>

#include "exec/keeper/cgroup.h"
#include "exec/keeper/system.h"

static bool has_own_cgroup(const Record *record)
{
    return record->pids.most > 0 && strcmp(record->pids.cgroup, record->confinement.cgroup) != 0;
}

static CgroupFile file(const Record *record, const char *name)
{
    return cgroup_file(record->pids.cgroup, name);
}

bool pids_set_limit(const Record *record)
{
    if (has_own_cgroup(record) && !cgroup_make(record->pids.cgroup))
        return false;
    return record->pids.most == 0 ||
           sysfile_write_number(AT_FDCWD, file(record, "pids.max").text, record->pids.most);
}

bool pids_join(const Record *record)
{
    return !has_own_cgroup(record) || sysfile_write(AT_FDCWD, file(record, "tasks").text, "0");
}

bool pids_limit_was_hit(const Record *record)
{
    char events[64];

    if (record->pids.most == 0 ||
        !sysfile_read(AT_FDCWD, file(record, "pids.events").text, events, sizeof events) ||
        sysfile_key(events, "max") == 0)
        return false;
    /* That can count refusals by a cgroup above too. Older kernels keep no peak to tell by. */
    int64_t peak = sysfile_number(AT_FDCWD, file(record, "pids.peak").text);
    return peak < 0 || peak >= record->pids.most;
}

void pids_remove(const Record *record)
{
    if (has_own_cgroup(record))
        cgroup_remove(record->pids.cgroup);
}
