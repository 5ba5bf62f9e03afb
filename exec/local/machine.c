/* This machine as an ad, with HTCondor's names for things. */
#include <sched.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "conf/attributes.h"
#include "conf/host.h"
#include "exec/allocation.h"
#include "exec/local/local.h"

static gint64 usable_cpus(void)
{
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return sysconf(_SC_NPROCESSORS_ONLN);
    return CPU_COUNT(&allowed);
}

Ad *machine_describe(const BaseCgroup *base, const char *state_directory)
{
    Ad *ad = ad_copy(host_ad());
    gint64 memory_kib = sysconf(_SC_PHYS_PAGES) * (sysconf(_SC_PAGESIZE) / 1024);
    gint64 cpus = usable_cpus();
    gint64 cgroup_memory_kib = base_cgroup_memory_kib(base);
    gint64 cgroup_cpus = base_cgroup_cpus(base);
    Allocation allocation = allocation_find();
    struct statvfs disk = {0};
    struct utsname system;

    uname(&system);
    statvfs(state_directory, &disk);
    ad_set_string(ad, ATTR_Machine, system.nodename);
    ad_set_int(ad, ATTR_DetectedCpus, cpus);
    ad_set_int(ad, ATTR_DetectedMemory, memory_kib / 1024);
    ad_set_int(ad, ATTR_TotalCpus, allocation.cpus ?: MIN(cpus, cgroup_cpus));
    ad_set_int(ad, ATTR_TotalMemory,
               MIN(MIN(memory_kib, cgroup_memory_kib) / 1024, allocation.memory_mib ?: G_MAXINT64));
    ad_set_int(ad, ATTR_TotalDisk, (gint64)(disk.f_bavail * disk.f_frsize / 1024));
    return ad;
}
