/* A run's usage: samples, and what the kernel's high-water marks prove about the time between. */
#pragma once

#include "exec/keeper/cgroup.h"
#include "exec/keeper/holdings.h"
#include "exec/keeper/tmpfs.h"

/* What the cgroup's high-water mark is next compared with. */
typedef struct {
    int64_t peak_kib;
    int64_t memory_kib;
    int64_t cache_kib;
    int64_t io_kib;
    int64_t faulted_kib;
    int64_t most_cache_since_kib;
} Baseline;

typedef struct {
    Cgroup *cgroup; /* NULL without one */
    Usage usage;
    Charge charge;
    /* A new peak that no sample saw, else 0. The reader judges it, records it and resets it. */
    int64_t inferred_kib;
    int64_t likely_kib; /* likewise, but too doubtful to end a job for */
    int64_t growth_kib_per_ms;
    int64_t census_cost_us;
    bool was_tiny; /* it has ended, and never had as much as a MiB */
    Family family;
    Tmpfs tmpfs;     /* without a cgroup */
    bool has_strays; /* processes that have left the cgroup */
    Runtime runtime;
    int64_t most_shared_kib; /* without a cgroup */
    int64_t most_files_kib;  /* that it has mapped, or read more than once */
    int64_t most_input_kib;  /* as in Holdings */

    /* As of the last census. */
    int64_t processes_kib; /* their anonymous and shared memory, unless the cgroup has it all */
    int64_t processes_kernel_kib;
    int64_t io_kib; /* read from disk and written */
    Holdings holdings;
    int64_t next_holdings_us;
    bool owes_holdings; /* that census came too soon to look for them */

    int64_t started_us;
    int64_t sampled_us;
    int64_t census_us;
    int64_t cpu_read_us;
    int64_t next_shares_us;
    /* Since the last census. */
    bool has_run;
    bool has_changed;
    uint64_t fingerprint; /* without a cgroup */
    int64_t total_kib;    /* with one */
    int64_t resident_at_shares_kib;
    Totals reaped;
    Baseline baseline;
    int64_t most_mapped_kib;
    int64_t most_kernel_kib;
    int64_t most_huge_faults_kib;
    int64_t machine_huge_faults_kib; /* at the first census */
} Meter;

typedef enum {
    LOOK_ROUTINE,
    LOOK_CLOSELY, /* the job is near its limit */
    LOOK_AT_ALL,  /* whatever it costs */
} Look;

void meter_start(Meter *meter, Cgroup *cgroup, int64_t now_us);
void meter_clear(Meter *meter);
void meter_add_reaped(Meter *meter, pid_t pid, const struct rusage *usage);
/* Something has happened that the next sample must look into. */
void meter_alert(Meter *meter);
/* Returns false, at almost no cost, if nothing has changed. */
bool meter_sample(Meter *meter, Look look, int64_t now_us);
/* A steady job's census is too rare for a rate. This reads its CPU time, if that is older. */
void meter_refresh_cpu(Meter *meter, int64_t age_max_us, int64_t now_us);
/* Whether a sample would now learn nothing unless the cgroup's total had moved. */
bool meter_is_calm(const Meter *meter);
/* Whether its memory is known only from a census, as it is without a cgroup. */
bool meter_needs_census(const Meter *meter);
/* No spike is inferred from the cgroup's mark until that has risen further. */
void meter_ignore_mark(Meter *meter);
/* Once no process is left. */
void meter_finish(Meter *meter);
void meter_raise_peak(Meter *meter, int64_t kib);
