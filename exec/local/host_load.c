/* How much memory is really free, on the host and within the cgroups that hold the daemon. */
#include <fcntl.h>
#include <stdlib.h>

#include "exec/keeper/cgroup.h"
#include "exec/keeper/system.h"
#include "exec/local/local.h"

#define TEXT_MAX 16384

static gint64 sum_kib(const char *text, const char *const *keys)
{
    gint64 bytes = 0;

    for (; *keys; keys++)
        bytes += sysfile_key(text, *keys);
    return bytes / 1024;
}

static gint64 counter_kib(const char *directory, const char *file)
{
    g_autofree char *path = g_build_filename(directory, file, NULL);

    return MAX(sysfile_number(AT_FDCWD, path), 0) / 1024;
}

/* What the kernel cannot drop. memory.stat can be two seconds behind the cgroup's total, so what it
 * does not explain counts too, as far as the host has so much anonymous memory. */
static gint64 cgroup_held_kib(CgroupVersion version, const char *directory, gint64 anonymous_kib)
{
    static const struct Names {
        const char *total;
        const char *held[8];
        const char *cached[4];
    } v1 = {"memory.usage_in_bytes",
            {"total_active_anon", "total_inactive_anon", "total_unevictable"},
            {"total_active_file", "total_inactive_file"}},
      v2 = {"memory.current",
            {"active_anon", "inactive_anon", "unevictable", "sock", "kernel_stack", "pagetables",
             "slab_unreclaimable"},
            {"active_file", "inactive_file", "slab_reclaimable"}};
    const struct Names *names = version == CGROUP_V1 ? &v1 : &v2;
    g_autofree char *path = g_build_filename(directory, "memory.stat", NULL);
    gint64 total_kib = counter_kib(directory, names->total);
    char text[TEXT_MAX];

    /* v1 does not tell cached names and inodes from other kernel memory. */
    if (version == CGROUP_V1)
        total_kib -= counter_kib(directory, "memory.kmem.usage_in_bytes");
    sysfile_read(AT_FDCWD, path, text, sizeof text);

    gint64 uncached_kib = MIN(total_kib - sum_kib(text, names->cached), anonymous_kib);
    return MIN(total_kib, MAX(sum_kib(text, names->held), uncached_kib));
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
    gint64 anonymous_kib = sysfile_key(text, "AnonPages") + sysfile_key(text, "Shmem");
    for (char *slash; (slash = strrchr(directory, '/')); *slash = '\0') {
        gint64 limit_kib = cgroup_hard_limit_at(base->version, directory);
        if (limit_kib > 0 && limit_kib < host_kib) {
            total_kib = MIN(total_kib, limit_kib);
            free_kib =
                MIN(free_kib, limit_kib - cgroup_held_kib(base->version, directory, anonymous_kib));
        }
    }
    getloadavg(&load, 1);
    return (HostLoad){total_kib / 1024, CLAMP(free_kib, 0, total_kib) / 1024, load};
}
