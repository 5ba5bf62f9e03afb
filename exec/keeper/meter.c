/* A run's usage. docs/enforcement.md gives the method and its accuracy.
 *
 * Both of the kernel's high-water marks include things that do not count: a cgroup's has file
 * cache, a process's has mapped files. A peak is inferred from them only after taking off as much
 * as those can have been. */
#include "exec/keeper/meter.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define CENSUS_PERIOD_US (1000 * MS)
#define STEADY_CENSUS_PERIOD_US (16000 * MS)
#define CLOSE_CENSUS_PERIOD_US (250 * MS)
/* What does not decide about the limit gets about one part in this many of a core. */
#define THRIFT 200
/* A program and its libraries. More than this is data, which can come and go unseen. */
#define ORDINARY_MAPPED_KIB (16 * MIB)

void meter_start(Meter *meter, Cgroup *cgroup, int64_t now_us)
{
    *meter = (Meter){
        .cgroup = cgroup,
        .usage.peak_disk_kib = -1,
        .started_us = now_us,
        .sampled_us = now_us,
    };
}

void meter_clear(Meter *meter)
{
    family_clear(&meter->family);
    tmpfs_clear(&meter->tmpfs);
}

static void raise_to(int64_t *figure, int64_t value)
{
    if (value > *figure)
        *figure = value;
}

void meter_alert(Meter *meter)
{
    meter->has_run = meter->has_changed = true;
}

/* The first process takes the keeper's high-water mark with it through its exec(). */
static bool may_be_keepers_mark(int64_t kib)
{
    struct rusage own;

    return getrusage(RUSAGE_SELF, &own) == 0 && kib <= own.ru_maxrss + MIB;
}

void meter_add_reaped(Meter *meter, pid_t pid, const struct rusage *usage)
{
    Totals *reaped = &meter->reaped;

    reaped->user_us += usage->ru_utime.tv_sec * 1000 * MS + usage->ru_utime.tv_usec;
    reaped->system_us += usage->ru_stime.tv_sec * 1000 * MS + usage->ru_stime.tv_usec;
    reaped->faults += usage->ru_minflt;
    reaped->read_kib += usage->ru_inblock / 2;
    reaped->written_kib += usage->ru_oublock / 2;
    if (pid != meter->family.main_pid || !may_be_keepers_mark(usage->ru_maxrss))
        raise_to(&reaped->largest_resident_kib, usage->ru_maxrss);
    meter_alert(meter);
}

void meter_raise_peak(Meter *meter, int64_t kib)
{
    Usage *usage = &meter->usage;

    raise_to(&usage->peak_memory_kib, kib);
    raise_to(&usage->peak_proportional_kib, kib);
    raise_to(&usage->peak_resident_kib, usage->peak_proportional_kib);
    raise_to(&usage->peak_image_kib, usage->peak_resident_kib);
}

/* Every process needs some of the kernel's memory, and no request is meant to cover that. */
static int64_t with_overhead(int64_t memory_kib, int64_t locked_kib, int64_t kernel_kib)
{
    return memory_kib + locked_kib + MAX(0, kernel_kib - MIB - memory_kib / 256);
}

/* A cgroup misses processes that have left it, and locked pages that another brought into the
 * cache. On v1 it does not tell what kernel memory is for. */
static int64_t memory_in_use(const Meter *meter)
{
    const Charge *charge = &meter->charge;

    return with_overhead(
        MAX(charge->memory_kib, meter->processes_kib),
        MAX(charge->locked_kib, meter->holdings.locked_kib),
        MAX(charge->unreclaimable_kib, meter->processes_kernel_kib + meter->holdings.buffers_kib));
}

bool meter_needs_census(const Meter *meter)
{
    const Charge *charge = &meter->charge;

    return !meter->cgroup || meter->has_strays ||
           memory_in_use(meter) >
               with_overhead(charge->memory_kib, charge->locked_kib, charge->unreclaimable_kib) +
                   MIB;
}

static void note_memory(Meter *meter)
{
    int64_t kib = memory_in_use(meter);

    meter->usage.memory_kib = kib;
    meter_raise_peak(meter, kib);
}

static void read_charge(Meter *meter)
{
    meter->charge = cgroup_charge(meter->cgroup);
    raise_to(&meter->most_files_kib, meter->charge.active_kib);
    raise_to(&meter->baseline.most_cache_since_kib, meter->charge.cache_kib);
    raise_to(&meter->most_mapped_kib, MIN(meter->charge.mapped_kib, meter->charge.cache_kib));
    raise_to(&meter->most_kernel_kib, meter->charge.kernel_kib);
    raise_to(&meter->most_huge_faults_kib, meter->charge.huge_faults_kib);
}

static int64_t machine_huge_faults_kib(void)
{
    char text[16384];

    sysfile_read(AT_FDCWD, "/proc/vmstat", text, sizeof text);
    return sysfile_key(text, "thp_fault_alloc") * HUGE_PAGE_KIB;
}

static int64_t faults_kib(const Meter *meter, const Totals *totals)
{
    return totals->faults * (getpagesize() / 1024) + meter->most_huge_faults_kib;
}

/* What no faults explain may have been a file in memory, which counts, or cache that took no input.
 */
static int64_t bound_by_faults(Meter *meter, const Baseline *before, int64_t peak_kib)
{
    int64_t most_kib = before->memory_kib + meter->baseline.faulted_kib - before->faulted_kib;

    if (peak_kib > most_kib && meter->cgroup->where->version == CGROUP_V1)
        most_kib += machine_huge_faults_kib() - meter->machine_huge_faults_kib;
    if (peak_kib > most_kib)
        raise_to(&meter->likely_kib, peak_kib);
    return MIN(peak_kib, most_kib);
}

/* The cache cannot have grown by more than the job has read from disk and written. */
static int64_t peak_by_cgroup(Meter *meter, const Totals *totals, int64_t peak_kib)
{
    Baseline before = meter->baseline;

    meter->baseline = (Baseline){.peak_kib = peak_kib,
                                 .memory_kib = meter->charge.memory_kib,
                                 .cache_kib = meter->charge.cache_kib,
                                 .io_kib = meter->io_kib,
                                 .faulted_kib = faults_kib(meter, totals)};
    if (peak_kib <= before.peak_kib)
        return 0;

    int64_t explained_kib = before.cache_kib + meter->io_kib - before.io_kib;
    int64_t page_tables_kib = peak_kib / 512;
    raise_to(&meter->most_kernel_kib, cgroup_kernel_peak_kib(meter->cgroup));
    int64_t rest_kib = peak_kib - MAX(explained_kib, before.most_cache_since_kib) -
                       MAX(meter->most_kernel_kib, page_tables_kib);
    /* Holes in files and some network filesystems fill the cache without counting as input. */
    if (before.most_cache_since_kib - explained_kib > rest_kib / 8)
        return 0;
    return bound_by_faults(meter, &before, rest_kib);
}

/* Memory takes a fault for each page, while files are mapped many pages to a fault. Huge pages
 * blur that, and only v2 counts them by job. The machine's count makes a peak likely, not sure. */
static int64_t peak_by_process(Meter *meter, const Totals *totals, int64_t cgroup_peak)
{
    int64_t resident_kib = totals->largest_resident_kib;
    int64_t mapped_kib = meter->most_mapped_kib;
    int64_t faulted_kib = faults_kib(meter, totals);

    if (mapped_kib > MAX(ORDINARY_MAPPED_KIB, resident_kib / 4))
        return 0;
    /* Without a cgroup's mark to check it by, what was written may have been mapped. */
    int64_t kib = cgroup_peak >= 0 ? MIN(resident_kib - mapped_kib, cgroup_peak)
                                   : resident_kib - mapped_kib - totals->written_kib;
    int64_t known_kib = MAX(meter->usage.peak_memory_kib, faulted_kib);
    if (kib > known_kib + HUGE_PAGE_KIB && meter->census_us &&
        kib <= known_kib + machine_huge_faults_kib() - meter->machine_huge_faults_kib)
        meter->likely_kib = kib;
    return faulted_kib < resident_kib / 2 ? 0 : MIN(kib, faulted_kib);
}

/* If the mark has risen since it was read, a file may have come and gone between a census's reads.
 * The next census then judges the whole time. */
static bool census_covers_mark(const Meter *meter, const Totals *totals, int64_t cgroup_peak)
{
    return cgroup_peak >= 0 && !totals->misses_io && cgroup_peak_kib(meter->cgroup) == cgroup_peak;
}

/* `is_covered` says that the totals and the charge have all that went into `cgroup_peak`. */
static void infer_peak(Meter *meter, const Totals *totals, int64_t cgroup_peak, bool is_covered)
{
    Usage *usage = &meter->usage;
    int64_t kib = peak_by_process(meter, totals, meter->has_strays ? -1 : cgroup_peak);

    raise_to(&meter->io_kib, totals->read_kib + totals->written_kib);
    if (is_covered)
        raise_to(&kib, peak_by_cgroup(meter, totals, cgroup_peak));
    /* A sample is exact, so it stands unless the marks are clearly above it. */
    if (kib > usage->peak_memory_kib + usage->peak_memory_kib / 1000)
        raise_to(&meter->inferred_kib, kib);
    raise_to(&usage->user_cpu_us, totals->user_us);
    raise_to(&usage->system_cpu_us, totals->system_us);
}

static Shares read_shares(Meter *meter, int64_t now_us)
{
    int64_t cpu_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
    Shares shares = family_shares(&meter->family);

    if (meter->family.count > 1 && shares.memory_kib > meter->usage.peak_memory_kib) {
        int64_t confirmed_kib = family_shares(&meter->family).memory_kib;

        shares.proportional_kib -= shares.memory_kib - confirmed_kib;
        shares.memory_kib = confirmed_kib;
    }
    raise_to(&meter->usage.peak_proportional_kib, shares.proportional_kib);
    meter->next_shares_us = now_us + (clock_us(CLOCK_THREAD_CPUTIME_ID) - cpu_us) * THRIFT;
    return shares;
}

static int64_t memory_by_census(Meter *meter, const Census *census, int64_t now_us)
{
    bool may_share = census->memory_kib > census->largest_memory_kib + MIB;
    int64_t kib = may_share ? read_shares(meter, now_us).memory_kib : census->memory_kib;

    tmpfs_find_files(&meter->tmpfs, &meter->family);
    int64_t unmapped_kib = tmpfs_kib(&meter->tmpfs) - census->shared_kib;
    raise_to(&meter->most_shared_kib, census->shared_kib + MAX(0, unmapped_kib));
    return kib + MAX(0, unmapped_kib);
}

static bool finds_strays(const Meter *meter)
{
    const Confinement *where = meter->cgroup->where;

    if (cgroup_count_processes(where) >= meter->family.count)
        return false;
    for (size_t i = 0; i < meter->family.count; i++)
        if (!cgroup_contains(where, meter->family.members[i].pid))
            return true;
    return false;
}

/* It may take long, but what was found before must not make a new peak. */
static void find_holdings(Meter *meter, int64_t now_us)
{
    const Charge *charge = &meter->charge;
    bool may_be_stale = meter->holdings.locked_kib + meter->holdings.buffers_kib > MIB &&
                        memory_in_use(meter) > meter->usage.peak_memory_kib;
    int64_t cpu_us = clock_us(CLOCK_THREAD_CPUTIME_ID);

    meter->owes_holdings = now_us < meter->next_holdings_us && !may_be_stale;
    if (meter->owes_holdings)
        return;

    HoldingsSearch search = {
        .counts_buffers =
            !meter->cgroup || meter->has_strays || meter->cgroup->where->version == CGROUP_V1,
        .suspects_thrashing = charge->refaulted_kib > ORDINARY_MAPPED_KIB,
    };
    meter->holdings = holdings_find(&meter->family, search);
    meter->next_holdings_us = now_us + (clock_us(CLOCK_THREAD_CPUTIME_ID) - cpu_us) * THRIFT / 10;
    raise_to(&meter->most_files_kib, meter->holdings.reread_kib);
    raise_to(&meter->most_input_kib, meter->holdings.input_kib);
}

static void take_census(Meter *meter, int64_t now_us)
{
    int64_t cpu_us = clock_us(CLOCK_THREAD_CPUTIME_ID);
    int64_t cgroup_peak = meter->cgroup ? cgroup_peak_kib(meter->cgroup) : -1;
    Totals totals = meter->reaped;

    if (!meter->census_us)
        meter->machine_huge_faults_kib = machine_huge_faults_kib();
    family_list(&meter->family);
    Census census = family_census(&meter->family, &totals);
    raise_to(&meter->most_mapped_kib, census.largest_mapped_kib);
    raise_to(&meter->usage.peak_image_kib, census.image_kib);
    raise_to(&meter->usage.peak_resident_kib, census.resident_kib);

    meter->runtime = MAX(meter->runtime, census.runtime);
    meter->processes_kernel_kib = census.kernel_kib;
    if (meter->cgroup) {
        /* Until its exec(), the first process may not have joined. */
        meter->has_strays = census.image_kib > 0 && finds_strays(meter);
        read_charge(meter);
    }
    meter->processes_kib =
        !meter->cgroup || meter->has_strays ? memory_by_census(meter, &census, now_us) : 0;
    find_holdings(meter, now_us);
    note_memory(meter);
    raise_to(&meter->most_files_kib, census.largest_mapped_kib - meter->holdings.locked_kib);
    infer_peak(meter, &totals, cgroup_peak, census_covers_mark(meter, &totals, cgroup_peak));
    meter->census_cost_us = clock_us(CLOCK_THREAD_CPUTIME_ID) - cpu_us;
    meter->census_us = meter->cpu_read_us = now_us;
    meter->has_run = meter->has_changed = false;

    /* Not while it grows fast, when the keeper has no time to lose. */
    if (now_us >= meter->next_shares_us && meter->growth_kib_per_ms < 64 &&
        census.resident_kib != meter->resident_at_shares_kib) {
        meter->resident_at_shares_kib = census.resident_kib;
        read_shares(meter, now_us);
    }
}

void meter_refresh_cpu(Meter *meter, int64_t age_max_us, int64_t now_us)
{
    Totals totals = meter->reaped;

    if (!meter->has_run ||
        now_us - meter->cpu_read_us < MAX(age_max_us, meter->census_cost_us * THRIFT / 4))
        return;
    family_list(&meter->family);
    family_census(&meter->family, &totals);
    raise_to(&meter->usage.user_cpu_us, totals.user_us);
    raise_to(&meter->usage.system_cpu_us, totals.system_us);
    meter->cpu_read_us = now_us;
}

static bool census_is_due(const Meter *meter, Look look, int64_t now_us)
{
    int64_t period_us = look == LOOK_CLOSELY ? CLOSE_CENSUS_PERIOD_US : CENSUS_PERIOD_US;
    int64_t age_us = now_us - meter->started_us;

    if (look == LOOK_AT_ALL || (meter->has_changed && meter_needs_census(meter)))
        return true;
    period_us = meter->has_changed ? MIN(age_us / 4, period_us)
                                   : MIN(age_us * 2 / 3, STEADY_CENSUS_PERIOD_US);
    return now_us - meter->census_us >= MAX(period_us, meter->census_cost_us * THRIFT / 4);
}

/* A cgroup's total never stands quite still, and far from the limit a MiB is of no account. */
static bool has_moved(Meter *meter, Look look)
{
    if (meter_needs_census(meter)) {
        uint64_t before = meter->fingerprint;

        meter->fingerprint = family_fingerprint(&meter->family);
        if (!meter->cgroup || meter->fingerprint != before)
            return meter->fingerprint != before;
    }
    int64_t total_kib = cgroup_read_total_kib(cgroup_total_file(meter->cgroup));

    if (imaxabs(total_kib - meter->total_kib) <= (look == LOOK_ROUTINE ? MIB : 0))
        return false;
    meter->total_kib = total_kib;
    return true;
}

bool meter_is_calm(const Meter *meter)
{
    /* A large cache may be giving way to memory while the total stands still. */
    return !meter->has_changed && meter->charge.cache_kib <= ORDINARY_MAPPED_KIB &&
           !meter->has_strays;
}

/* Each step is taken only if a cheaper one shows that it may be needed. */
static bool look_at(Meter *meter, Look look, int64_t now_us)
{
    if (meter->owes_holdings && now_us >= meter->next_holdings_us)
        look = LOOK_AT_ALL;
    meter->has_run = meter->has_run || look == LOOK_AT_ALL || family_has_run(&meter->family);
    if (!meter->has_run)
        return false;

    if (has_moved(meter, look) || meter->family.count == 0)
        meter->has_changed = true;
    if (census_is_due(meter, look, now_us)) {
        take_census(meter, now_us);
        return true;
    }
    if (meter_needs_census(meter) || meter_is_calm(meter))
        return false;
    read_charge(meter);
    /* What the last census found may be gone, and must not be added to what has replaced it. */
    if (meter_needs_census(meter))
        take_census(meter, now_us);
    else
        note_memory(meter);
    return true;
}

bool meter_sample(Meter *meter, Look look, int64_t now_us)
{
    int64_t before_kib = meter->usage.memory_kib;
    int64_t elapsed_ms = MAX(1, (now_us - meter->sampled_us) / MS);
    bool has_looked = look_at(meter, look, now_us);

    meter->sampled_us = now_us;
    /* It fades, so that a job that was off the CPU for one sample is not taken for calm. */
    meter->growth_kib_per_ms =
        MAX(meter->growth_kib_per_ms / 2, (meter->usage.memory_kib - before_kib) / elapsed_ms);
    return has_looked;
}

void meter_ignore_mark(Meter *meter)
{
    if (meter->cgroup)
        raise_to(&meter->baseline.peak_kib, cgroup_peak_kib(meter->cgroup));
}

void meter_finish(Meter *meter)
{
    int64_t cgroup_peak = meter->cgroup ? cgroup_peak_kib(meter->cgroup) : -1;

    meter->was_tiny = cgroup_peak >= 0 && cgroup_peak <= MIB;
    if (meter->was_tiny) {
        meter_raise_peak(meter, cgroup_peak);
        cgroup_peak = -1;
        meter->reaped.faults = 0;
    } else if (meter->cgroup) {
        read_charge(meter);
        meter_raise_peak(meter, meter->charge.memory_kib);
    }
    infer_peak(meter, &meter->reaped, cgroup_peak, cgroup_peak >= 0);
    raise_to(&meter->usage.peak_resident_kib, meter->reaped.largest_resident_kib);
    meter_raise_peak(meter, 1);
    /* Mapped files are what a process's mark has beyond all that counts. */
    raise_to(&meter->most_files_kib, meter->reaped.largest_resident_kib -
                                         MAX(meter->usage.peak_memory_kib, meter->inferred_kib));
    meter->usage.memory_kib = 0;
}
