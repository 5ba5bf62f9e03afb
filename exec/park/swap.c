/* Sending a frozen job to swap. Its pages come back as it touches them. */
#include <inttypes.h>
#include <sys/sysinfo.h>

#include "exec/park/park.h"

/* In steps, so that an order is heard meanwhile. */
#define STEP_KIB (64 * MIB)
#define NEGLIGIBLE_KIB MIB
/* Pages are freed only once they are written, which takes a while. */
#define PATIENCE_US (1000 * MS)
#define RETRY_MS 20

static bool is_v1(const KeeperRun *run)
{
    return run->record.confinement.version == CGROUP_V1;
}

static void allow_swap(const KeeperRun *run, bool allowed)
{
    if (is_v1(run))
        sysfile_write(run->cgroup.directory, "memory.swappiness", allowed ? "100" : "0");
    else
        sysfile_write(run->cgroup.directory, "memory.swap.max", allowed ? "max" : "0");
}

/* What only swap can take, with what is on its way there. */
static int64_t resident_kib(const KeeperRun *run)
{
    char text[8192];

    sysfile_read(run->cgroup.directory, "memory.stat", text, sizeof text);
    return (sysfile_key(text, is_v1(run) ? "total_active_anon" : "active_anon") +
            sysfile_key(text, is_v1(run) ? "total_inactive_anon" : "inactive_anon") +
            sysfile_key(text, is_v1(run) ? "total_unevictable" : "unevictable")) /
           1024;
}

/* Before Linux 5.19, and on v1, by lowering a limit for a moment. Neither of these kills. */
static void reclaim(KeeperRun *run)
{
    int cgroup = run->cgroup.directory;
    const char *limit = is_v1(run) ? "memory.limit_in_bytes" : "memory.high";
    char before[32];

    if (sysfile_write_number(cgroup, "memory.reclaim", STEP_KIB * 1024) || errno == EAGAIN ||
        !sysfile_read(cgroup, limit, before, sizeof before))
        return;
    int64_t total_kib = cgroup_read_total_kib(cgroup_total_file(&run->cgroup));
    sysfile_write_number(cgroup, limit, MAX(total_kib - STEP_KIB, NEGLIGIBLE_KIB) * 1024);
    sysfile_write(cgroup, limit, before);
}

static int64_t free_swap_kib(void)
{
    struct sysinfo machine;

    return sysinfo(&machine) == 0 ? (int64_t)machine.freeswap * machine.mem_unit / 1024 : 0;
}

/* Returns what is left, or -1 if the order was taken back. */
static int64_t reclaim_all(KeeperRun *run)
{
    int64_t least_kib = NEVER;
    int64_t until_us = NEVER;

    while (park_is_wanted(run)) {
        int64_t total_kib = cgroup_read_total_kib(cgroup_total_file(&run->cgroup));
        int64_t left_kib = resident_kib(run);
        bool has_moved = total_kib < least_kib - NEGLIGIBLE_KIB;

        if (has_moved) {
            least_kib = total_kib;
            until_us = clock_us(CLOCK_MONOTONIC) + PATIENCE_US;
        }
        if (left_kib <= NEGLIGIBLE_KIB || clock_us(CLOCK_MONOTONIC) > until_us)
            return left_kib;
        park_listen(run, -1, has_moved ? 0 : RETRY_MS);
        /* Threads reach the freezer only as the keeper lets them go. */
        supervise_reap(run);
        reclaim(run);
    }
    return -1;
}

bool swap_out(KeeperRun *run)
{
    if (!run_has_cgroup(run))
        return park_fail(run, 0, "it has no cgroup, by which to send it to swap");

    int64_t kib = resident_kib(run);
    if (kib > free_swap_kib())
        return park_fail(run, 0, "it has %" PRId64 " MiB, and %" PRId64 " MiB of swap are free",
                         kib / MIB, free_swap_kib() / MIB);
    run->park.holds_job = true;
    control_apply_pause(run);
    allow_swap(run, true);
    int64_t left_kib = reclaim_all(run);
    allow_swap(run, false);
    int64_t all_kib = run->meter.usage.memory_kib;
    int64_t swapped_kib = MAX(0, kib - left_kib);
    if (left_kib < 0)
        return false;
    if (left_kib > MAX(all_kib / 2, 4 * NEGLIGIBLE_KIB))
        return park_fail(run, 0,
                         "the kernel sent only %" PRId64 " of its %" PRId64
                         " MiB to swap: they are locked, or vm.swappiness or a cgroup above "
                         "forbids it",
                         swapped_kib / MIB, all_kib / MIB);
    return true;
}
