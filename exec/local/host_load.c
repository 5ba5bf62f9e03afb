/* How much memory is really free, on the host and within the cgroups that hold the daemon. */
#include <fcntl.h>
#include <stdlib.h>

#include "exec/keeper/cgroup.h"
#include "exec/keeper/system.h"
#include "exec/local/local.h"

#define TEXT_MAX 16384

/* What the kernel cannot drop. The cgroup's own total would count cached names and inodes, which v1
 * does not tell apart from other kernel memory. */
static gint64 cgroup_held_kib(CgroupVersion version, const char *directory)
{
    static const char *const of_v1[] = {"total_active_anon", "total_inactive_anon",
                                        "total_unevictable", NULL};
    static const char *const of_v2[] = {
        "active_anon",  "inactive_anon", "unevictable",        "sock",
        "kernel_stack", "pagetables",    "slab_unreclaimable", NULL};
    g_autofree char *path = g_build_filename(directory, "memory.stat", NULL);
    char text[TEXT_MAX];
    gint64 bytes = 0;

    sysfile_read(AT_FDCWD, path, text, sizeof text);
    for (const char *const *key = version == CGROUP_V1 ? of_v1 : of_v2; *key; key++)
        bytes += sysfile_key(text, *key);
    return bytes / 1024;
}

/* A line is `NAME TYPE VALUE`. */
static gint64 arc_bytes(const char *text, const char *start)
{
    const char *line = strstr(text, start);
    char *value;

    if (!line)
        return 0;
    g_ascii_strtoll(line + strlen(start), &value, 10);
    return g_ascii_strtoll(value, NULL, 10);
}

/* ZFS has a cache of its own, by default half of the memory, which MemAvailable leaves out. */
static gint64 zfs_cache_kib(void)
{
    char text[TEXT_MAX];

    sysfile_read(AT_FDCWD, "/proc/spl/kstat/zfs/arcstats", text, sizeof text);
    return MAX(arc_bytes(text, "\nsize ") - arc_bytes(text, "\nc_min "), 0) / 1024;
}

HostLoad host_load_read(const BaseCgroup *base)
{
    g_autofree char *directory = g_strdup(base->path ? base->path : "");
    char text[TEXT_MAX];
    double load = 0;

    sysfile_read(AT_FDCWD, "/proc/meminfo", text, sizeof text);

    gint64 host_kib = sysfile_key(text, "MemTotal"), total_kib = host_kib;
    gint64 free_kib = sysfile_key(text, "MemAvailable") + zfs_cache_kib();
    for (char *slash; (slash = strrchr(directory, '/')); *slash = '\0') {
        gint64 limit_kib = cgroup_hard_limit_at(base->version, directory);
        if (limit_kib > 0 && limit_kib < host_kib) {
            total_kib = MIN(total_kib, limit_kib);
            free_kib = MIN(free_kib, limit_kib - cgroup_held_kib(base->version, directory));
        }
    }
    getloadavg(&load, 1);
    return (HostLoad){total_kib / 1024, CLAMP(free_kib, 0, total_kib) / 1024, load};
}
