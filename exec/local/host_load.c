/* How much memory is really free, on the host and within the cgroups that hold the daemon. */
#include <fcntl.h>
#include <stdlib.h>

#include "exec/keeper/cgroup.h"
#include "exec/keeper/system.h"
#include "exec/local/local.h"

#define TEXT_MAX 16384
#define RUNS_MEASURED_MAX 128
#define RUNS_MEASURED_US (10 * G_USEC_PER_SEC)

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

/* -1 unless each run has a cgroup. */
static gint64 measure_runs_kib(const Local *local, gint64 anonymous_kib)
{
    GHashTableIter each;
    gpointer data;
    gint64 kib = 0;

    if (g_hash_table_size(local->runs) > RUNS_MEASURED_MAX)
        return -1;
    for (g_hash_table_iter_init(&each, local->runs); g_hash_table_iter_next(&each, NULL, &data);) {
        const Run *run = data;
        if (run->enforcement != ENFORCE_CGROUP || !run->cgroup)
            return -1;
        kib += cgroup_held_kib(run->version, run->cgroup, anonymous_kib);
    }
    return kib;
}

/* It takes a few reads for each run, so it is left out while most is free, and seldom repeated
 * while nothing moves. */
static gint64 runs_mib(Local *local, const HostLoad *load, gint64 anonymous_kib)
{
    gint64 now_us = g_get_monotonic_time();

    if (load->free_mib > load->total_mib / 8 * 7)
        return -1;
    if (ABS(load->free_mib - local->load.free_mib) > load->total_mib / 256 ||
        now_us - local->load_us > RUNS_MEASURED_US) {
        gint64 kib = measure_runs_kib(local, anonymous_kib);
        local->load = *load;
        local->load.runs_mib = kib < 0 ? -1 : kib / 1024;
        local->load_us = now_us;
    }
    return local->load.runs_mib;
}

HostLoad host_load_read(Local *local)
{
    const BaseCgroup *base = &local->base_cgroup;
    g_autofree char *directory = g_strdup(base->path ? base->path : "");
    char text[TEXT_MAX];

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

    HostLoad load = {.total_mib = total_kib / 1024,
                     .free_mib = CLAMP(free_kib, 0, total_kib) / 1024};
    getloadavg(&load.load_average, 1);
    load.runs_mib = runs_mib(local, &load, anonymous_kib);
    return load;
}
