/* The inside of the executor for this machine. */
#pragma once

#include "exec/local/base_cgroup.h"
#include "exec/local/keeper_connection.h"
#include "exec/local/run_files.h"

typedef struct {
    ParkingMethod wanted;
    bool may_swap;
    const char *criu_obstacle; /* NULL if it can be used */
    guint probe;
    gint64 decided_us;
} LocalParking;

typedef struct {
    Executor base;
    char *state_directory;
    int state;
    char *cgroup_prefix; /* of the names of the cgroups of this state directory's runs */
    bool has_rebooted;   /* since the last daemon's sweep */
    BaseCgroup base_cgroup;
    Keepers *keepers;
    RunFileTable *run_files;
    GHashTable *runs;   /* RunId to Run, until it has ended */
    GHashTable *latest; /* JobId to the newest of those */
    ExecFacts facts;
    Ad *machine;
    char *reason;
    gint64 machine_kib;
    gint64 output_mib;
    gint64 linger_us;
    gint64 max_processes; /* 0 if jobs get no bound */
    HostLoad load;        /* as it was when the runs were last measured */
    gint64 load_us;
    LocalParking parking;
} Local;

typedef struct {
    RunId id;
    Local *local;
    Connection *connection;
    /* Every order so far, for another keeper should this one die before it starts the job. */
    GByteArray *replay;
    guint keepers_tried;
    bool is_stray;      /* the queue does not know it: it is ended, and nobody is told */
    guint pending;      /* the source that will deliver `ending`, or try again after a shortage */
    GByteArray *unsent; /* orders for a keeper that a shortage keeps out of reach */
    Report *ending;

    Limits limits;
    bool has_ordered_limits; /* else the keeper knows them better */
    Enforcement enforcement;
    CgroupVersion version;
    char *cgroup;
    gint64 max_processes;
    bool is_being_reaped;
    bool has_scratch;
    bool has_old_keeper; /* that cannot park */
    guint park_answer;   /* the source that will say so */
    /* The last of their kinds, for the keeper that takes over its image. Until then, zeros. */
    Order park_order;
    Order suspension_order;
    Order stop_order;
} Run;

/* runs.c */
void runs_init(Local *local);
void runs_clear(Local *local);
Run *run_find(const Local *local, RunId id);
void run_start(Local *local, const Launch *launch);
void run_adopt(Local *local, RunId id);
/* The store has no current figures, and a write may come before any keeper has answered. */
void runs_tell_recorded_usage(const Local *local);
RunStatus run_inspect(const Local *local, RunId id);
/* Does nothing for NULL. */
void run_order(Run *run, const Order *order);
/* Of a run that belongs to an earlier daemon and to no job. */
void run_end_stray(Local *local, RunId id);
/* NULL unless the job has a run that has not ended. */
Run *run_of_job(const Local *local, JobId job);
/* A ReportHandler, whose user is a Run. */
void run_hear(void *user, const Report *report);

/* plan.c */
Confinement plan_confinement(const Local *local, RunId id);
PidsLimit plan_pids_limit(const Local *local, RunId id);
/* Its place, and not yet its size. */
CpuShare plan_cpu_share(const Local *local, RunId id);
/* An ORDER_LAUNCH with its plan. */
GByteArray *plan_encode(const Local *local, const Launch *launch, const Confinement *confinement,
                        RunFiles files);
/* They name the scratch directory, if the run has one. */
char **plan_own_environment(const Local *local, RunId id, const Ad *ad, bool has_disk);

/* parking.c */
void parking_configure(Local *local, const Config *config);
/* Brings the facts up to date. It makes a system call every few seconds at most. */
void parking_refresh(Local *local);
gint64 parking_room_mib(Local *local);
bool parking_has_image(const Local *local, RunId id);
/* Does nothing for NULL. */
void parking_order(Run *run, ParkOrder order);
void parking_tell(const Run *run, ReportKind kind, const char *message);

/* machine.c */
Ad *machine_describe(const BaseCgroup *base, const char *state_directory);

/* host_load.c */
HostLoad host_load_read(Local *local);

/* state.c */
int state_open(Local *local, GError **error);
void state_sweep(Local *local);
void state_sweep_cgroups(const Local *local);
