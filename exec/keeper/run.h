/* The run that a keeper is supervising. The keeper's working directory is the state directory. */
#pragma once

#include <fcntl.h>

#include "exec/keeper/meter.h"
#include "exec/keeper/output.h"
#include "exec/keeper/pids.h"
#include "exec/keeper/scratch.h"

#define SHUTDOWN_GRACE_US (10000 * MS)
#define WARNING_MAX 240 /* of a report's message, for what the job's process says of its script */

/* What lasts from one run to the next. */
typedef struct {
    int daemon; /* -1 while there is none */
    int listener;
    int signals;
    int idle_watcher;
    char socket_path[sizeof((Record *)0)->keeper];
    bool is_spent;           /* its first daemon is gone, or it was told to end */
    bool parks_for_shutdown; /* it has had SIGPWR */
    bool has_oom_advantage;  /* which jobs must not inherit */
    Report *setup; /* why a transfer child failed, or the job's process before its exec() */
    /* Shared with the job's process too, which sets it and waits until the hard limit is raised. */
    volatile bool *starts_jvm;
    struct rlimit rlimits[RLIM_NLIMITS];
} Keeper;

/* A launch, unpacked. */
typedef struct {
    const PlanHead *head;
    size_t bytes; /* from the head on */
    const gid_t *groups;
    const char *directory;
    const char *in;
    const char *out;
    const char *err;
    const char *caller; /* the socket that has its descriptors; empty if there is none */
    char **argv;
    char **environment;
    Transfer transfer;
    char **container; /* empty unless it runs in one */
    char **needed;
} Plan;

typedef enum {
    PAUSE_NONE,
    PAUSE_FROZEN,
    PAUSE_STOPPED,
} Pause;

/* What the watch on memory remembers. */
typedef struct {
    int64_t highest_limit_kib;
    int64_t armed_kib; /* the limit for which the cgroup's alarm was last set */
    bool alarm_works;
    bool has_jvm;
    bool exceeded;   /* the size at which it pauses, until that changes */
    bool is_exposed; /* to the kernel's OOM killer, for being over its limit */
    bool is_expendable;
    bool out_of_patience;
    int64_t exceeded_us;
    int64_t exceeded_kib;
    int64_t stop_ceiling_kib;
    int wake_fd; /* of the idle watcher's watch, or -1 */
    int64_t next_watch_us;
} Guard;

typedef struct {
    pid_t pid;
    pid_t shell;
    int signal;
} SignalledProgram;

/* The programs of a command line that have just been asked to end. */
typedef struct {
    SignalledProgram programs[32];
    size_t count;
    int64_t until_us;
    int fatal_signal; /* that one died of, for which the shell was ended */
} SignalWatch;

typedef enum {
    PARKED_NOT,
    PARKED_IN_SWAP,
    PARKED_IN_IMAGE,
} ParkMethod;

typedef struct {
    ParkRequest request; /* the last */
    ParkMethod method;
    bool owes_answer;
    bool holds_job; /* in a pause */
    bool must_end;
    bool is_told_to_end; /* the keeper, by SIGTERM */
    bool is_durable;
    int64_t since_us; /* a date */
    int64_t left_us;  /* until its deadline, or NEVER */
    Order *deferred;
    size_t deferred_count;
    pid_t own_pid; /* of the main process, as it knows it */
    pid_t init;    /* of a restored job's namespaces; else 0 */
    int news;      /* from that */
    char why[400];
} Parking;

typedef struct {
    Keeper *keeper;
    const Plan *plan;
    RunId id;
    RunFiles files;
    Record record;
    int record_fd;
    Cgroup cgroup;
    Meter meter;
    Guard guard;
    SignalWatch signal_watch;
    int kept[2]; /* by Stream, for the child; -1 if the job names a file */

    bool suspended;
    bool stopping;
    Order deadline;          /* the last ORDER_DEADLINE */
    int64_t kill_us;         /* when whatever is left gets SIGKILL */
    int64_t linger_until_us; /* 0 until the main process has left others running */
    Pause pause;
    bool has_used_freezer;
    bool can_be_woken; /* by SIGCONT, from PAUSE_STOPPED */

    Parking park;

    int catalog; /* of its inputs, or -1 */
    ScratchWalk walk;
    int64_t walk_cost_us;
    int64_t next_walk_us;
    int64_t next_output_us;
    int64_t next_share_cpu_us; /* of its own CPU time; 0 until its share is first applied */
    int64_t next_sample_us;

    bool owes_report;
    int64_t reported_us;
    Usage reported;
} KeeperRun;

static inline Report *run_report(KeeperRun *run)
{
    return &run->record.report;
}

static inline pid_t run_main_pid(const KeeperRun *run)
{
    return run->meter.family.main_pid;
}

static inline bool run_has_cgroup(const KeeperRun *run)
{
    return run->record.confinement.version != CGROUP_NONE;
}

static inline int64_t run_time_left_us(const KeeperRun *run)
{
    return run->deadline.deadline_us - clock_us(CLOCK_BOOTTIME);
}

static inline bool run_keeps(const KeeperRun *run, Stream stream)
{
    return !(stream == STREAM_OUT ? run->plan->out : run->plan->err)[0];
}

static inline Output run_output(const KeeperRun *run, Stream stream)
{
    return (Output){AT_FDCWD, run->id.job, run->files, stream};
}

/* lifecycle.c: each ends by reporting to the daemon */
void run_execute(Keeper *keeper, const Order *order, const Plan *plan);
/* As that, for a run that is parked in an image. False if the image is of no use. */
bool run_revive(Keeper *keeper, const Order *order, const Plan *plan, const Revival *revival);
/* Ends the keeper, and leaves the run's image for another. */
_Noreturn void run_abandon(KeeperRun *run);
void run_save(KeeperRun *run);
/* Puts errno in the report, as the reason why no output can be kept. */
void run_fail_output(KeeperRun *run);
/* reap_orphans.c */
void reap_orphans(Keeper *keeper, const Order *order);
void reap_survivors(Record *record);

/* spawn.c: false, with the reason in the report, if there is no process */
bool spawn_job(KeeperRun *run);
/* As fork() returns to a parent. The child exits with 0 if the step succeeds. */
pid_t spawn_transfer_child(KeeperRun *run, const Plan *plan, TransferStep *step);

/* transfer_child.c: each puts a failure in the report */
bool run_fetch_inputs(KeeperRun *run, const Plan *plan);
void run_return_outputs(KeeperRun *run, const Plan *plan);

/* supervise.c: returns when no process is left */
void supervise(KeeperRun *run);
/* Returns whether any process is left. */
bool supervise_reap(KeeperRun *run);
void supervise_obey(KeeperRun *run, const Order *order);
void supervise_shut_down(KeeperRun *run);

/* exec/park/ */
static inline bool park_is_due(const KeeperRun *run)
{
    return run->park.owes_answer || run->keeper->parks_for_shutdown;
}

void park_take_order(KeeperRun *run, const Order *order);
/* Returns once the job is no longer parked: true if it has processes. */
bool park_serve(KeeperRun *run);
/* True if a restored job's main process has ended. */
bool park_hear_init(KeeperRun *run, int *status);
/* From the run's image. NULL if that is damaged, or another version's. */
PlanHead *park_read_plan(RunId id, size_t *size);
/* False if the machine went down before the image was safe. */
bool park_take_over(KeeperRun *run);

/* control.c */
void control_apply_pause(KeeperRun *run);
/* Adds to its RunWarning if a pause has done harm that cannot be mended. */
void control_warn_of_pause(KeeperRun *run);
void control_stop(KeeperRun *run, int signal, int64_t grace_us);
void control_kill(KeeperRun *run);

/* left_behind.c: once no process is left */
void left_behind_find(KeeperRun *run);

/* signals.c */
void signal_job(KeeperRun *run, int signal);
void signal_watch_check(KeeperRun *run, int64_t now_us);

/* guard.c */
int64_t guard_hard_limit_kib(const KeeperRun *run);
void guard_start(KeeperRun *run);
void guard_set_limits(KeeperRun *run, const Limits *limits);
/* Samples, acts on the result and sets the time of the next sample. */
void guard_check(KeeperRun *run, Look look);
/* The idle watcher has hung up. */
void guard_wake(KeeperRun *run);
void guard_set_expendable(KeeperRun *run, bool expendable);
void guard_finish(KeeperRun *run);

/* keeper.c */
_Noreturn void keeper_serve(int daemon, int idle_watcher);
/* What to poll for keeper_hear(). */
int keeper_socket(const Keeper *keeper);
/* False if it was no order, but a daemon that came or went. */
bool keeper_hear(Keeper *keeper, Order *order);
/* Returns whether it was told to end. */
bool keeper_take_signals(Keeper *keeper);
bool keeper_send(Keeper *keeper, const Report *report, int flags);
