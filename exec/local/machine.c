/* This machine as an ad, with HTCondor's names for things. */
#include "exec/local/machine.h"

#include <sched.h>
#include <sys/statvfs.h>
#include <sys/utsname.h>
#include <unistd.h>

static gint64 usable_cpus(void)
{
    cpu_set_t allowed;

    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return sysconf(_SC_NPROCESSORS_ONLN);
    return CPU_COUNT(&allowed);
}

static const char *arch_name(const char *machine)
{
    if (strcmp(machine, "x86_64") == 0)
        return "X86_64";
    return g_pattern_match_simple("i?86", machine) ? "INTEL" : machine;
}

static void describe_distribution(Ad *ad)
{
    g_autofree char *id = g_get_os_info(G_OS_INFO_KEY_ID);
    g_autofree char *long_name = g_get_os_info(G_OS_INFO_KEY_PRETTY_NAME);
    g_autofree char *version = g_get_os_info(G_OS_INFO_KEY_VERSION_ID);

    if (long_name)
        ad_set_string(ad, "OpSysLongName", long_name);
    if (!id || !version)
        return;
    id[0] = g_ascii_toupper(id[0]);
    gint64 major = g_ascii_strtoll(version, NULL, 10);
    g_autofree char *both = g_strdup_printf("%s%" G_GINT64_FORMAT, id, major);
    ad_set_string(ad, "OpSysName", id);
    ad_set_int(ad, "OpSysMajorVer", major);
    ad_set_string(ad, "OpSysAndVer", both);
}

Ad *machine_describe(const Home *home, const char *state_directory)
{
    Ad *ad = ad_new(NULL);
    gint64 memory_kib = sysconf(_SC_PHYS_PAGES) * (sysconf(_SC_PAGESIZE) / 1024);
    gint64 cpus = usable_cpus();
    gint64 cgroup_memory_kib = home_memory_kib(home);
    gint64 cgroup_cpus = home_cpus(home);
    struct statvfs disk = {0};
    struct utsname system;

    uname(&system);
    statvfs(state_directory, &disk);
    ad_set_string(ad, "Machine", system.nodename);
    ad_set_string(ad, "Arch", arch_name(system.machine));
    ad_set_string(ad, "OpSys", "LINUX");
    describe_distribution(ad);
    ad_set_int(ad, "DetectedCpus", cpus);
    ad_set_int(ad, "DetectedMemory", memory_kib / 1024);
    ad_set_int(ad, "TotalCpus", MIN(cpus, cgroup_cpus));
    ad_set_int(ad, "TotalMemory", MIN(memory_kib, cgroup_memory_kib) / 1024);
    ad_set_int(ad, "TotalDisk", (gint64)(disk.f_bavail * disk.f_frsize / 1024));
    return ad;
}
