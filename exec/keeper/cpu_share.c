#include "exec/keeper/cpu_share.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exec/keeper/cgroup.h"
#include "exec/keeper/family.h"
#include "exec/keeper/system.h"

/* What the kernel gives a cgroup by default stands for one CPU. */
#define V1_SHARES 1024
#define V1_SHARES_MAX 262144
#define V2_WEIGHT 100
#define V2_WEIGHT_MAX 10000

static void move_process(pid_t pid, void *file)
{
    sysfile_write_number(AT_FDCWD, file, pid);
}

static void apply_v1(const CpuShare *share)
{
    CgroupFile processes = cgroup_file(share->cgroup, "cgroup.procs");

    if ((mkdir(share->cgroup, 0755) != 0 && errno != EEXIST) ||
        !sysfile_write_number(AT_FDCWD, cgroup_file(share->cgroup, "cpu.shares").text,
                              MIN(share->cpus * V1_SHARES, V1_SHARES_MAX)))
        return;
    /* Twice, since a process that is not yet moved may fork. */
    family_each(move_process, processes.text);
    family_each(move_process, processes.text);
}

static void apply_v2(const CpuShare *share, const char *cgroup)
{
    CgroupFile weight = cgroup_file(cgroup, "cpu.weight");

    if (access(weight.text, F_OK) != 0)
        sysfile_write(AT_FDCWD, cgroup_file(cgroup, "../cgroup.subtree_control").text, "+cpu");
    sysfile_write_number(AT_FDCWD, weight.text, MIN(share->cpus * V2_WEIGHT, V2_WEIGHT_MAX));
}

void cpu_share_apply(const Record *record)
{
    if (record->cpu_share.cgroup[0])
        apply_v1(&record->cpu_share);
    else if (record->confinement.version == CGROUP_V2)
        apply_v2(&record->cpu_share, record->confinement.cgroup);
}

void cpu_share_remove(const Record *record)
{
    cgroup_remove(record->cpu_share.cgroup);
}
