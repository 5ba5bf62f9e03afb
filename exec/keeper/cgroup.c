/* One run's memory cgroup, on v1 or v2. */
#include "exec/keeper/cgroup.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <linux/sched.h>
#include <poll.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "exec/keeper/system.h"

static const struct {
    const char *hard_limit;
    const char *total;
    const char *peak;
    const char *events;
    /* v1's `tasks` moves one thread, and so avoids a machine-wide lock. */
    const char *join;
} files[] = {
    [CGROUP_V1] = {"memory.limit_in_bytes", "memory.usage_in_bytes", "memory.max_usage_in_bytes",
                   "memory.oom_control", "tasks"},
    [CGROUP_V2] = {"memory.max", "memory.current", "memory.peak", "memory.events", "cgroup.procs"},
};

CgroupFile cgroup_file(const char *directory, const char *name)
{
    CgroupFile path;

    snprintf(path.text, sizeof path.text, "%s/%s", directory, name);
    return path;
}

static bool is_v1(const Cgroup *cgroup)
{
    return cgroup->where->version == CGROUP_V1;
}

static int64_t read_kib(int directory, const char *file)
{
    int64_t bytes = sysfile_number(directory, file);

    return bytes < 0 ? -1 : bytes / 1024;
}

bool cgroup_make(const char *path)
{
    return mkdir(path, 0755) == 0 ||
           (errno == EEXIST && rmdir(path) == 0 && mkdir(path, 0755) == 0);
}

bool cgroup_create(Cgroup *cgroup, const Confinement *where, int64_t hard_kib)
{
    struct sysinfo machine;

    *cgroup = CGROUP_CLOSED;
    cgroup->where = where;
    if (!cgroup_make(where->cgroup))
        return false;
    cgroup->directory = open(where->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (cgroup->directory < 0)
        return false;

    /* Without swap accounting these files are missing; swappiness then keeps v1 out of swap. */
    cgroup->limits_swap = sysinfo(&machine) == 0 && machine.totalswap > 0;
    if (cgroup->limits_swap)
        sysfile_write(cgroup->directory, is_v1(cgroup) ? "memory.swappiness" : "memory.swap.max",
                      "0");
    return cgroup_set_hard_limit(cgroup, hard_kib);
}

void cgroup_close(Cgroup *cgroup)
{
    if (cgroup->alarm >= 0)
        close(cgroup->alarm);
    if (cgroup->directory >= 0)
        close(cgroup->directory);
    if (cgroup->total >= 0)
        close(cgroup->total);
    *cgroup = CGROUP_CLOSED;
}

static int remove_if_directory(const char *path, G_GNUC_UNUSED const struct stat *status, int type,
                               G_GNUC_UNUSED struct FTW *place)
{
    if (type == FTW_DP)
        rmdir(path);
    return 0;
}

void cgroup_remove(const char *path)
{
    if (path[0] && rmdir(path) != 0 && errno == EBUSY)
        nftw(path, remove_if_directory, 16, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

pid_t cgroup_fork_into(const Cgroup *cgroup)
{
    struct clone_args arguments = {
        .flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD, .cgroup = (unsigned)cgroup->directory};

    return is_v1(cgroup) ? -1 : (pid_t)syscall(SYS_clone3, &arguments, sizeof arguments);
}

bool cgroup_join(const Cgroup *cgroup)
{
    return sysfile_write(cgroup->directory, files[cgroup->where->version].join, "0");
}

static void limit_memory_and_swap(const Cgroup *cgroup, int64_t kib)
{
    if (is_v1(cgroup) && cgroup->limits_swap)
        sysfile_write_number(cgroup->directory, "memory.memsw.limit_in_bytes", kib * 1024);
}

bool cgroup_set_hard_limit(Cgroup *cgroup, int64_t kib)
{
    /* v1 wants the limit on memory and swap to be the larger one at all times. */
    bool rises = kib > cgroup->hard_kib;

    if (rises)
        limit_memory_and_swap(cgroup, kib);
    if (!sysfile_write_number(cgroup->directory, files[cgroup->where->version].hard_limit,
                              kib * 1024))
        return false;
    if (!rises)
        limit_memory_and_swap(cgroup, kib);
    cgroup->hard_kib = kib;
    return true;
}

void cgroup_set_high(Cgroup *cgroup, int64_t kib)
{
    if (!is_v1(cgroup) && kib != cgroup->high_kib &&
        sysfile_write_number(cgroup->directory, "memory.high", kib * 1024))
        cgroup->high_kib = kib;
}

int cgroup_total_file(Cgroup *cgroup)
{
    if (cgroup->total < 0)
        cgroup->total =
            openat(cgroup->directory, files[cgroup->where->version].total, O_RDONLY | O_CLOEXEC);
    return cgroup->total;
}

int64_t cgroup_read_total_kib(int file)
{
    char text[32] = "";

    return pread(file, text, sizeof text - 1, 0) > 0 ? strtoll(text, NULL, 10) / 1024 : -1;
}

static bool add_threshold(Cgroup *cgroup, int64_t kib)
{
    char line[64];

    snprintf(line, sizeof line, "%d %d %" PRId64, cgroup->alarm, cgroup_total_file(cgroup),
             kib * 1024);
    return sysfile_write(cgroup->directory, "cgroup.event_control", line);
}

bool cgroup_arm(Cgroup *cgroup, int64_t kib)
{
    if (cgroup->alarm >= 0)
        close(cgroup->alarm);
    if (is_v1(cgroup)) {
        cgroup->alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
        cgroup->alarm_events = POLLIN;
        return add_threshold(cgroup, kib);
    }
    cgroup->alarm = openat(cgroup->directory, "memory.events", O_RDONLY | O_CLOEXEC);
    cgroup->alarm_events = POLLPRI;
    return cgroup->alarm >= 0;
}

void cgroup_silence(const Cgroup *cgroup)
{
    char text[256];
    eventfd_t count;

    if (is_v1(cgroup))
        eventfd_read(cgroup->alarm, &count);
    else
        (void)!pread(cgroup->alarm, text, sizeof text, 0);
}

static int64_t stat_kib(const char *text, const char *key)
{
    return sysfile_key(text, key) / 1024;
}

static int64_t pages_kib(const char *text, const char *key)
{
    return sysfile_key(text, key) * (getpagesize() / 1024);
}

/* `unevictable` has anonymous and shared pages too. Those of files are the ones on neither list. */
static void part_cache(Charge *charge, int64_t inactive_kib, int64_t unevictable_kib)
{
    int64_t unlisted_kib = charge->cache_kib - charge->active_kib - inactive_kib;

    charge->locked_kib = CLAMP(unlisted_kib, 0, unevictable_kib);
    charge->cache_kib -= charge->locked_kib;
}

/* No more of it can be dentries and inodes than the whole machine has. */
static int64_t unreclaimable_v1(int64_t kernel_kib)
{
    char text[4096];

    if (kernel_kib < 16 * MIB || !sysfile_read(AT_FDCWD, "/proc/meminfo", text, sizeof text))
        return 0;
    return MAX(0, kernel_kib - sysfile_key(text, "SReclaimable"));
}

static Charge charge_v1(const Cgroup *cgroup, const char *text)
{
    int64_t shared = stat_kib(text, "total_shmem");
    int64_t kernel = read_kib(cgroup->directory, "memory.kmem.usage_in_bytes");
    Charge charge = {
        .memory_kib = stat_kib(text, "total_rss") + shared + stat_kib(text, "total_swap"),
        .shared_kib = shared,
        .cache_kib = MAX(0, stat_kib(text, "total_cache") - shared),
        .active_kib = stat_kib(text, "total_active_file"),
        .refaulted_kib = pages_kib(text, "total_workingset_refault_file"),
        .mapped_kib = stat_kib(text, "total_mapped_file"),
        .kernel_kib = kernel,
        .unreclaimable_kib = unreclaimable_v1(kernel),
        .huge_faults_kib = stat_kib(text, "total_rss_huge"),
    };

    part_cache(&charge, stat_kib(text, "total_inactive_file"), stat_kib(text, "total_unevictable"));
    return charge;
}

/* Before Linux 5.18 no key has the sum, and none has pipes. They are what the total has beyond its
 * parts, less what each CPU may have charged ahead or not yet told. */
static int64_t kernel_v2(const char *text, int64_t total_kib)
{
    if (strstr(text, "\nkernel "))
        return stat_kib(text, "kernel") - stat_kib(text, "zswap");

    int64_t named = stat_kib(text, "kernel_stack") + stat_kib(text, "pagetables") +
                    stat_kib(text, "percpu") + stat_kib(text, "slab");
    int64_t rest = total_kib - stat_kib(text, "anon") - stat_kib(text, "file") -
                   stat_kib(text, "sock") - stat_kib(text, "swapcached");
    return MAX(named, rest - 4 * MIB - sysconf(_SC_NPROCESSORS_ONLN) * MIB / 2);
}

Charge cgroup_charge_v2(const char *text, int64_t total_kib, int64_t swap_kib)
{
    int64_t shared = stat_kib(text, "shmem");
    int64_t swapped = swap_kib - stat_kib(text, "swapcached");
    int64_t kernel = kernel_v2(text, total_kib) + stat_kib(text, "sock");
    Charge charge = {
        .memory_kib = stat_kib(text, "anon") + shared + MAX(0, swapped),
        .shared_kib = shared,
        .cache_kib = MAX(0, stat_kib(text, "file") - shared),
        .active_kib = stat_kib(text, "active_file"),
        /* The key has had the longer name since Linux 5.9. */
        .refaulted_kib =
            pages_kib(text, "workingset_refault_file") + pages_kib(text, "workingset_refault"),
        .mapped_kib = stat_kib(text, "file_mapped"),
        .kernel_kib = kernel,
        .unreclaimable_kib = MAX(0, kernel - stat_kib(text, "slab_reclaimable")),
        .huge_faults_kib = sysfile_key(text, "thp_fault_alloc") * HUGE_PAGE_KIB,
    };

    part_cache(&charge, stat_kib(text, "inactive_file"), stat_kib(text, "unevictable"));
    return charge;
}

Charge cgroup_charge(const Cgroup *cgroup)
{
    char text[8192];

    sysfile_read(cgroup->directory, "memory.stat", text, sizeof text);
    if (is_v1(cgroup))
        return charge_v1(cgroup, text);

    int64_t total_kib = 0;
    /* The total may move while its parts are read, so the lower of two looks counts. */
    if (!strstr(text, "\nkernel ")) {
        total_kib = read_kib(cgroup->directory, "memory.current");
        sysfile_read(cgroup->directory, "memory.stat", text, sizeof text);
        int64_t after_kib = read_kib(cgroup->directory, "memory.current");
        total_kib = MIN(total_kib, after_kib);
    }
    return cgroup_charge_v2(text, total_kib, read_kib(cgroup->directory, "memory.swap.current"));
}

int64_t cgroup_peak_kib(const Cgroup *cgroup)
{
    return read_kib(cgroup->directory, files[cgroup->where->version].peak);
}

int64_t cgroup_kernel_peak_kib(const Cgroup *cgroup)
{
    return is_v1(cgroup) ? read_kib(cgroup->directory, "memory.kmem.max_usage_in_bytes") : 0;
}

OomKill cgroup_oom_kill(const Cgroup *cgroup)
{
    char text[256];

    sysfile_read(cgroup->directory, files[cgroup->where->version].events, text, sizeof text);
    if (sysfile_key(text, "oom_kill") == 0)
        return OOM_NONE;
    /* oom_kill also counts kills for a shortage further up. */
    bool own = is_v1(cgroup) ? cgroup_peak_kib(cgroup) >= cgroup->hard_kib - HUGE_PAGE_KIB
                             : sysfile_key(text, "oom") > 0;
    return own ? OOM_AT_OWN_LIMIT : OOM_FROM_OUTSIDE;
}

int64_t cgroup_hard_limit_at(CgroupVersion version, const char *path)
{
    return read_kib(AT_FDCWD, cgroup_file(path, files[version].hard_limit).text);
}

static void count_pid(G_GNUC_UNUSED pid_t pid, void *count)
{
    ++*(int *)count;
}

static int count_processes(const char *path)
{
    int count = 0;

    sysfile_each_pid(AT_FDCWD, cgroup_file(path, "cgroup.procs").text, count_pid, &count);
    return count;
}

size_t cgroup_count_processes(const Confinement *where)
{
    return (size_t)count_processes(where->cgroup);
}

bool cgroup_contains(const Confinement *where, pid_t pid)
{
    const char *name = strrchr(where->cgroup, '/');
    char text[8192] = "\n";
    ProcStat stat;

    sysfile_read(AT_FDCWD, proc_path(pid, "cgroup").text, text + 1, sizeof text - 1);
    const char *line = strstr(text, where->version == CGROUP_V1 ? ":memory:" : "\n0::");
    if (!line || memmem(line, strcspn(line + 1, "\n") + 1, name, strlen(name)))
        return true;
    /* v1 shows a process that is ending as in the root. */
    return !proc_stat(pid, &stat) || stat.image_bytes == 0;
}

static void move_pid(pid_t pid, void *processes_file)
{
    sysfile_write_number(AT_FDCWD, processes_file, pid);
}

/* v1's freezer is a hierarchy of its own, which a job joins only if it is ever paused. */
static bool freeze_v1(const Confinement *where)
{
    CgroupFile frozen = cgroup_file(where->freezer, "cgroup.procs");

    if (!where->freezer[0] || (mkdir(where->freezer, 0755) != 0 && errno != EEXIST) ||
        !sysfile_write(AT_FDCWD, cgroup_file(where->freezer, "freezer.state").text, "FROZEN"))
        return false;
    /* A process that is not yet moved may fork. */
    for (int round = 0; round < 8; round++) {
        if (count_processes(where->freezer) >= count_processes(where->cgroup))
            break;
        sysfile_each_pid(AT_FDCWD, cgroup_file(where->cgroup, "cgroup.procs").text, move_pid,
                         frozen.text);
    }
    return true;
}

bool cgroup_freeze(const Confinement *where)
{
    if (where->version == CGROUP_V2)
        return sysfile_write(AT_FDCWD, cgroup_file(where->cgroup, "cgroup.freeze").text, "1");
    return freeze_v1(where);
}

void cgroup_thaw(const Confinement *where)
{
    if (where->version == CGROUP_V2)
        sysfile_write(AT_FDCWD, cgroup_file(where->cgroup, "cgroup.freeze").text, "0");
    else if (where->freezer[0])
        sysfile_write(AT_FDCWD, cgroup_file(where->freezer, "freezer.state").text, "THAWED");
}

static void kill_pid(pid_t pid, void *any)
{
    if (kill(pid, SIGKILL) == 0)
        *(bool *)any = true;
}

bool cgroup_kill(const Confinement *where)
{
    bool any = false;

    if (where->version == CGROUP_V2)
        sysfile_write(AT_FDCWD, cgroup_file(where->cgroup, "cgroup.kill").text, "1");
    if (where->version != CGROUP_NONE)
        sysfile_each_pid(AT_FDCWD, cgroup_file(where->cgroup, "cgroup.procs").text, kill_pid, &any);
    return any;
}
