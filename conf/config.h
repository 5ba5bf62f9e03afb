/* The configuration file, in libconfig's syntax. Every key is optional. */
#pragma once

#include <glib.h>
#include <sys/types.h>

#include "conf/classad/classad.h"

typedef enum {
    ENFORCE_AUTO,
    ENFORCE_CGROUP,
    ENFORCE_POLL,
    ENFORCE_RLIMIT,
    ENFORCE_NONE,
} Enforcement;

typedef enum {
    ON_EXCEEDED_HOLD,
    ON_EXCEEDED_GROW,
    ON_EXCEEDED_SUSPEND,
    ON_EXCEEDED_REMOVE,
} OnExceeded;

typedef enum {
    PARKING_AUTO,
    PARKING_SWAP,
    PARKING_CRIU,
    PARKING_NONE,
} ParkingMethod;

/* Which jobs lend what they request and do not use. */
typedef enum {
    LEND_GROWING,
    LEND_ALL,
    LEND_NONE,
} Lend;

const char *enforcement_name(Enforcement enforcement);
const char *on_exceeded_name(OnExceeded action);
bool on_exceeded_parse(const char *text, OnExceeded *action);

/* machine.resources = { GPUs = ["0", "1"]; Licences = 3; }. A count of n has the ids 0 to n-1. */
typedef struct {
    char *name;
    char **ids;
    bool is_counted;
} ResourceConfig;

/* One entry of `slots`. */
typedef struct {
    guint count;
    bool partitionable;
    /* Of each slot. 0 means an equal share of what the other entries leave. */
    gint64 cpus;
    gint64 memory_mib;
    gint64 disk_kib;
    Ad *resources;  /* name = how many each slot gets; a resource not named is shared likewise */
    Ad *attributes; /* `attributes`, and `start`, `rank` and `preempt` as Start, Rank, Preempt */
} SlotConfig;

typedef enum {
    POOL_NONE,
    POOL_SLURM,
    POOL_HTCONDOR,
} PoolEngine;

const char *pool_engine_name(PoolEngine engine);

/* How Slurm is told a job's memory. */
typedef enum {
    MEMORY_PER_NODE,
    MEMORY_PER_CPU,
    MEMORY_UNSAID,
} MemoryOption;

typedef struct {
    PoolEngine engine;
    MemoryOption memory_option;
    bool adopt;
    bool bundle;
    gint64 max_jobs;        /* 1000 of each owner are with the engine at once */
    gint64 batch_jobs;      /* 200 in one submission */
    gint64 poll_interval_s; /* 5 */
    gint64 timeout_s;       /* 120 for one call */
    /* Defaults for jobs' +Attributes: `attributes`, and `partition`, `account` and `qos`. */
    Ad *attributes;
} PoolConfig;

#define USER_UNLIMITED G_MAXINT64

/* What one user may have running at once, and for how long. */
typedef struct {
    gint64 running_jobs;
    gint64 cpus;
    gint64 memory_mib;
    gint64 gpus;
    gint64 default_run_time_s;
    gint64 max_run_time_s;
    double weight; /* in fair share */
} UserConfig;

typedef struct {
    /* machine; 0 means what the host has */
    gint64 cpus;
    gint64 memory_mib;
    gint64 disk_kib;
    GArray *resources; /* ResourceConfig */
    Ad *attributes;    /* `attributes`, and `arch` and `opsys` as Arch and OpSys */

    GArray *slots; /* SlotConfig; one partitionable slot if the file has none */

    /* memory */
    Enforcement enforce;
    OnExceeded on_exceeded;
    Expr *default_request;
    gint64 suspend_timeout_s; /* 86400 */
    bool hard_sbatch_limit;
    bool learn; /* true */
    ParkingMethod parking;
    Lend lend;
    gint64 lend_limit_mib; /* -1, for as much as can be parked */
    bool yield;            /* true */

    /* policy; the reasons are NULL unless set */
    Expr *start;
    Expr *rank;
    Expr *preempt;
    bool park_preempted; /* by a Rank, in place of evicting */
    Expr *system_periodic_hold;
    Expr *system_periodic_hold_reason;
    Expr *system_periodic_release;
    Expr *system_periodic_remove;
    Expr *system_periodic_remove_reason;
    gint64 grace_time_s;  /* 10: from SIGTERM to SIGKILL */
    gint64 linger_time_s; /* 5: for what a main process leaves running */
    gint64 max_evictions; /* 5 */
    gint64 max_processes; /* of one job; 0 is no limit, and -1 the default for this machine */
    gint64 fair_share_half_life_s; /* 86400 */

    /* retention */
    gint64 finished_jobs;  /* 10000 stay in jobs/ */
    gint64 finished_age_s; /* 0, for no limit */
    gint64 history_jobs;   /* 100000 */
    gint64 events;         /* 100000 */
    gint64 output_mib;     /* 0, for no limit, on the kept output of finished jobs */
    gint64 job_output_mib; /* 10240, on that of one running job; 0 is no limit */

    /* limits, for each user who is not an administrator */
    gint64 jobs_per_user;      /* 1000000 */
    gint64 drafts_per_user;    /* 10000 */
    gint64 bytes_per_user_mib; /* 0, for a share of the memory */
    gint64 handles_per_user;   /* 4096 */
    gint64 waiters_per_user;   /* 2048 */

    UserConfig per_user;
    GHashTable *users; /* a name or a uid in decimal, to its UserConfig */

    PoolConfig pool;

    char **administrators; /* names, besides root and the daemon's owner; never NULL */
} Config;

/* `text` may be empty, for the defaults. Errors start with `file_name` and the line. */
int config_parse(const char *text, const char *file_name, Config **config, GError **error);
void config_free(Config *config);
const UserConfig *config_of_user(const Config *config, const char *name, uid_t uid);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Config, config_free)
