/* Running and measuring jobs, behind one table of operations.
 *
 * No operation blocks or calls the listener: reports come later, from the main loop. Every run
 * that is started or adopted gets exactly one `ended`, and its record stays on disk until
 * `forget`, so a daemon that dies in between hears it again. Orders for a run that is unknown or
 * has ended are ignored, and repeating one is harmless. */
#pragma once

#include "conf/attributes.h"
#include "conf/classad/classad.h"
#include "conf/config.h"
#include "conf/jobid.h"
#include "exec/context.h"
#include "exec/findings.h"

typedef struct {
    JobId job;
    guint32 attempt;
} RunId;

typedef enum {
    AT_LIMIT_KILL,  /* every process is killed, and the run ends with END_MEMORY */
    AT_LIMIT_PAUSE, /* it is paused unharmed and `exceeded` is reported; a larger limit resumes it
                     */
} AtLimit;

typedef struct {
    gint64 memory_mib;
    AtLimit at_limit;
    /* Unless 0, a size below `memory_mib` past which it is paused and `exceeded` is reported,
     * with nothing held against it: the rest is lent. Keepers of earlier releases ignore it. */
    gint32 pause_mib;
    gint64 disk_kib; /* for its scratch directory; 0 is no limit */
} Limits;

typedef enum {
    STREAM_OUT,
    STREAM_ERR,
} Stream;

/* Besides that of the first attempt, the output of this many is set aside: the latest. */
#define EARLIER_ATTEMPTS 4

/* Borrowed for the length of the call. */
typedef struct {
    RunId run;
    const Ad *ad; /* the job's, for what only some executors use */
    const Context *context;
    const char *const *argv;        /* argv[0] is Cmd: a path from `directory`, or else in PATH */
    const char *const *environment; /* added to the context's */
    const char *directory;
    const char *in; /* these three start from `directory`; NULL is /dev/null or the kept file */
    const char *out;
    const char *err;
    Limits limits;
} Launch;

/* The command line that `argv` stands for, if that is for bash; else NULL. */
static inline const char *bash_line(const Ad *ad, const char *const *argv)
{
    return ad && ad_bool(ad, ATTR_UsesBash, false) && g_strv_length((char **)argv) == 3 &&
                   strcmp(argv[0], "/bin/sh") == 0 && strcmp(argv[1], "-c") == 0 &&
                   !g_str_has_prefix(argv[2], "#!")
               ? argv[2]
               : NULL;
}

/* Over the whole process tree, for one run. A figure that is not known is -1. */
typedef struct {
    gint64 memory_kib; /* anonymous and shared memory now, each page once */
    gint64 peak_memory_kib;
    gint64 peak_image_kib;
    gint64 peak_resident_kib;
    gint64 peak_proportional_kib;
    gint64 peak_disk_kib;
    gint64 user_cpu_us;
    gint64 system_cpu_us;
} Usage;

typedef enum {
    END_EXITED,        /* by itself: see exit_code and exit_signal */
    END_STOPPED,       /* `stop` reached it while it ran */
    END_MEMORY,        /* it lost a process to its memory limit, whatever its exit status */
    END_DISK,          /* its scratch directory outgrew the limit */
    END_OUTPUT,        /* its kept output outgrew the bound: see message */
    END_SETUP_FAILED,  /* see hold_code, error_number and message */
    END_NEVER_STARTED, /* adopted, and its program certainly never ran */
    END_LOST,          /* no process is left, and no result: a reboot, or a killed keeper */
    END_TIME,          /* it was stopped at its deadline */
    END_SHORTAGE, /* its program never ran, for want of pids, descriptors or memory: see message */
    END_RESTORE_FAILED, /* it was parked, and cannot be brought back: see message */
} EndCause;

typedef struct {
    EndCause cause;
    int exit_code;   /* -1 if it did not exit */
    int exit_signal; /* 0 if no signal ended it */
    int hold_code;   /* HTCondor's: 6 exec, 7 output, 8 input, 12 and 13 transfer, 14 directory */
    int error_number;
    /* A sentence for people, or NULL. With END_EXITED, NAME=text lines for these attributes:
     * RunWarning and KilledProcesses. */
    const char *message;
    gint64 ended_us; /* since 1970, by the wall clock as it is set now */
    Usage usage;     /* with END_MEMORY, the peak is above the limit */
} Outcome;

typedef enum {
    PARK_RESUME,
    PARK_ANYHOW,  /* by the method in force */
    PARK_DURABLY, /* so that it survives a reboot, if criu can be had; else as PARK_ANYHOW */
} ParkOrder;

typedef enum {
    PARK_STATE_RESUMED, /* it has its memory again, and runs unless it is suspended or paused */
    PARK_STATE_PARKED,  /* its memory has been given back */
    PARK_STATE_REFUSED, /* it could not be parked, and is as it was before the order */
} ParkState;

typedef struct {
    /* Soon after the peak rises by a MiB, and now and then while the other figures move. */
    void (*usage)(void *data, RunId run, const Usage *usage);
    /* Paused at its limit. Reported again after `adopt` if it still is. */
    void (*exceeded)(void *data, RunId run, const Usage *usage);
    /* No process of it is left, and its output is written. */
    void (*ended)(void *data, RunId run, const Outcome *outcome);
    /* Lines as in Outcome.message, while it runs; they may be repeated. May be NULL. */
    void (*warned)(void *data, RunId run, const char *message);
    /* Answers `set_parked`, though an order that is overtaken by the next may get no answer. The
     * message is the method ("swap" or "criu") if it is parked, and the reason if it was refused.
     * After `adopt`, PARK_STATE_PARKED is reported again if it holds, even if nobody asked for it
     * (a shutdown parks jobs). Such a run stays parked until PARK_RESUME. May be NULL. */
    void (*parked)(void *data, RunId run, ParkState state, const char *message);
} ExecListener;

typedef struct {
    Enforcement enforcement; /* never ENFORCE_AUTO */
    const char *method;      /* "cgroup v1", "cgroup v2", "poll", "rlimit" or "none" */
    const char *reason;      /* why that one, for people */
    /* Machine, Arch, OpSys, TotalCpus, TotalMemory (MiB), TotalDisk (KiB) and the like: what the
     * host, or the daemon's cgroup, has. */
    const Ad *machine;
    const char *parking;        /* "swap", "criu" or "none"; NULL is "none" too */
    const char *parking_reason; /* why, and what would give something better; may be NULL */
    bool parks_only_root;       /* criu lacks the right to save other users' jobs */
} ExecFacts;

/* When a run is stopped, with or without a daemon, and how. */
typedef struct {
    gint64 left_us;
    int signal;
    gint64 grace_us;
} Deadline;

typedef struct {
    bool has_ended;           /* though that may not be reported yet */
    gint64 hit_process_limit; /* its bound on processes, if that has refused one; else 0 */
    bool has_old_keeper;      /* which knows neither parking nor `pause_mib` */
    gint64 parked_us;         /* the date since which it has been parked; else 0 */
    RunFindings findings;
} RunStatus;

/* Of the host, or of the cgroups that the daemon is in if they leave less. */
typedef struct {
    gint64 total_mib;
    gint64 free_mib; /* with the file cache that the kernel can drop */
    gint64 runs_mib; /* what all runs held at that moment; -1 if only their reports tell */
    double load_average;
} HostLoad;

typedef struct Executor Executor;

typedef struct {
    const ExecFacts *(*facts)(Executor *executor);
    /* For runs that start from now on. If it fails, nothing has changed. */
    int (*configure)(Executor *executor, const Config *config, GError **error);

    void (*start)(Executor *executor, const Launch *launch);
    /* Takes over a run of an earlier daemon. */
    void (*adopt)(Executor *executor, RunId run);
    /* Called once, after the last `adopt`: reports what adopted runs are known to have used, and
     * clears away what belongs to none. */
    void (*sweep)(Executor *executor);
    void (*set_limits)(Executor *executor, RunId run, const Limits *limits);
    /* Independent of a pause at the limit: the job runs when neither holds. */
    void (*set_suspended)(Executor *executor, RunId run, bool suspended);
    /* To the main process, or through a shell to the programs that it runs. */
    void (*signal)(Executor *executor, RunId run, int signal);
    /* Sends every process `signal`, and SIGKILL after the grace time, with or without a daemon. */
    void (*stop)(Executor *executor, RunId run, int signal, gint64 grace_us);
    /* In place of the one before; NULL for none. An executor may lack this and the next. */
    void (*set_deadline)(Executor *executor, RunId run, const Deadline *deadline);
    /* Stops the run and gives its memory back, or lets it carry on. Independent of a suspension
     * and of a pause at the limit. Its deadline stands still meanwhile, and `stop` ends it without
     * bringing it back. An executor may lack this and the next. */
    void (*set_parked)(Executor *executor, RunId run, ParkOrder order);
    /* How much more could be parked now: free swap, or the disk's room. One system call. */
    gint64 (*parkable_mib)(Executor *executor);
    /* It reads a few of the kernel's files. An executor may lack this and the next. */
    HostLoad (*host_load)(Executor *executor);
    /* Whether the kernel, if it must kill, is to take the run before any other program. */
    void (*set_expendable)(Executor *executor, RunId run, bool expendable);
    /* Until the run is forgotten. */
    RunStatus (*status)(Executor *executor, RunId run);
    void (*forget)(Executor *executor, RunId run);

    /* `key value` lines on the limits in force for a live run. */
    void (*print_limits)(Executor *executor, RunId run, GString *out);
    /* The variables that the executor itself adds to a run's environment. */
    char **(*own_environment)(Executor *executor, RunId run, const Ad *ad);

    /* The path of a job's kept output, which is created, empty and the owner's, if missing. */
    char *(*kept_output)(Executor *executor, JobId job, Stream stream, uid_t owner);
    /* Before a `start` that is not the job's first. These two may be NULL. */
    void (*set_output_aside)(Executor *executor, const Launch *launch);
    /* The path of what was set aside of that run's output; NULL if nothing was. */
    char *(*earlier_output)(Executor *executor, RunId run, Stream stream);
    gint64 (*kept_output_bytes)(Executor *executor, JobId job);
    void (*discard_output)(Executor *executor, JobId job);

    /* Running jobs carry on. */
    void (*free)(Executor *executor);
} ExecOps;

struct Executor {
    const ExecOps *ops;
    /* Set by whoever gives the orders, before the first. */
    const ExecListener *listener;
    void *listener_data;
};

/* The executor for this machine, on GLib's default main context. `state_directory` is absolute,
 * and the caller has locked it. */
int executor_new_local(const Config *config, const char *state_directory, Executor **executor,
                       GError **error);

/* Called once by `jobfs mount`, before it opens anything. If the daemon can have a cgroup only
 * under a wrapper such as systemd-run, and the wrapper works, gives the words to put before the
 * daemon's command line; else NULL. */
char **executor_wrapper(const Config *config);
