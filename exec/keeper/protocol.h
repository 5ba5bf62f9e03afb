/* What a daemon and its keepers exchange: orders and reports on a socket, and a record on disk.
 *
 * Keepers outlive upgrades, so these layouts and numbers are fixed for as long as RECORD_MAGIC is.
 * Code in this folder takes types from the rest of jobfs, but a keeper calls nothing except libc.
 */
#pragma once

#include <stdint.h>

#include "exec/exec.h"
#include "exec/findings.h"
#include "exec/transfer.h"

/* A program that links the keeper turns into the zygote when it is started under this name, with
 * the state directory as its argument and a socket on REEXEC_FD, for messages that each bring a
 * keeper's socket. */
#define ZYGOTE_NAME "jobfs-keeper"

/* Folders of the state directory. */
#define RUNS_FOLDER "runs"
#define KEEPERS_FOLDER "keepers"
#define OUTPUT_FOLDER "output"
#define SCRATCH_FOLDER "scratch"
#define IMAGES_FOLDER "images"
#define CRIU_LINK IMAGES_FOLDER "/criu" /* to the program, while jobs may be parked with it */
#define PARKED_FILE "parked"            /* in images/RUN, while that is the job */
#define DISK_RESERVE_MIB 256            /* that no image may take */
/* A job's folders in the last, which outlive its runs. */
#define KEPT_SUFFIX "kept"   /* a scratch directory whose outputs did not all come back */
#define SAVED_SUFFIX "saved" /* the outputs so far of an evicted run */

#define RECORD_SUFFIX "run"
#define RECORD_MAGIC 0x6a6f6202
#define CGROUP_PATH_MAX 640
#define RECORDED_PIDS_MAX 400

typedef enum {
    CGROUP_NONE,
    CGROUP_V1,
    CGROUP_V2,
} CgroupVersion;

typedef struct {
    Enforcement enforcement;
    CgroupVersion version;
    int64_t machine_kib;
    char cgroup[CGROUP_PATH_MAX];
    char freezer[CGROUP_PATH_MAX]; /* v1's, made at the first pause; empty if there can be none */
} Confinement;

typedef struct {
    int64_t most; /* processes and threads; 0 if there is no bound */
    bool was_hit; /* known once the run has ended */
    char cgroup[CGROUP_PATH_MAX];
} PidsLimit;

typedef struct {
    int64_t cpus;
    char cgroup[CGROUP_PATH_MAX]; /* v1's, made once the run is worth it; else empty */
} CpuShare;

/* The files runs/NAME.run, .out, .err and .spare, which a run has to itself until it is forgotten.
 */
typedef struct {
    char name[40];
} RunFiles;

typedef enum {
    ORDER_LAUNCH,
    ORDER_REAP_ORPHANS, /* clear up after a run whose keeper is gone */
    ORDER_LIMITS,
    ORDER_SUSPEND,
    ORDER_CONTINUE,
    ORDER_SIGNAL,
    ORDER_STOP,
    ORDER_DEADLINE,   /* an ORDER_STOP for later, which the first release's keepers ignore */
    ORDER_EXPENDABLE, /* earlier keepers ignore these two */
    ORDER_NOT_EXPENDABLE,
    ORDER_PARK,
    ORDER_REVIVE, /* take over a run whose keeper is gone, and that has an image */
} OrderKind;

typedef struct {
    ParkOrder order;
    bool may_swap;
} ParkRequest;

/* Follows an ORDER_REVIVE: its old cgroups may be gone with their parent. */
typedef struct {
    Confinement confinement;
    PidsLimit pids;
    CpuShare cpu_share;
} Revival;

typedef struct {
    OrderKind kind;
    int signal;
    RunId run;
    Limits limits;
    int64_t grace_us;
    RunFiles files; /* for ORDER_LAUNCH and ORDER_REAP_ORPHANS */
    union {
        uint64_t plan_bytes; /* that follow an ORDER_LAUNCH */
        int64_t deadline_us; /* since boot, or NEVER */
        ParkRequest park;
    };
} Order;

/* Followed by the groups, then by strings that each end in a NUL: the directory, in, out and err
 * (empty for the default), the arguments and the environment; and with file transfer, the first six
 * strings of a Transfer. */
typedef struct {
    Confinement confinement;
    PidsLimit pids;
    CpuShare cpu_share;
    int64_t output_mib; /* the most that may be kept; 0 is no limit */
    int64_t linger_us;  /* for what the main process leaves running */
    bool is_line;       /* argv[2] is a command line for bash */
    uid_t uid;
    gid_t gid;
    mode_t umask;
    uint32_t group_count;
    uint32_t argument_count;
    uint32_t variable_count;
    struct rlimit rlimits[RLIM_NLIMITS];
    TransferRules transfer;
    uint32_t container_count; /* the two lists of a Container, which come last */
    uint32_t needed_count;
    bool has_scratch;
    bool appends; /* to its output and error files */
} PlanHead;

typedef enum {
    REPORT_USAGE,
    REPORT_EXCEEDED,
    REPORT_ENDED,
    REPORT_PARKED, /* these three answer an ORDER_PARK, and are never recorded */
    REPORT_RESUMED,
    REPORT_NOT_PARKED,
} ReportKind;

typedef struct {
    ReportKind kind;
    Limits limits;
    Outcome outcome; /* only its usage until the end; its message is the one below */
    char message[512];
} Report;

/* These pids were the job's at that time since boot. A process that has one of them now, and is
 * older than that, is therefore the same process. */
typedef struct {
    int64_t at_us;
    uint32_t count;
    pid_t pids[RECORDED_PIDS_MAX];
} RecordedPids;

typedef struct {
    char text[40];
} BootId;

/* Written whole before the job starts and from then on overwritten in place, which needs no room
 * on the disk. */
typedef struct {
    uint32_t magic;
    RunId run;
    Report report; /* its kind is in the sector of `run`, so a loss of power cannot part them */
    bool has_scratch;
    BootId boot;
    char keeper[64]; /* the path of its socket, from the state directory */
    Confinement confinement;
    RecordedPids processes;
    /* The first release's records end here, and the rest reads as zeros. */
    int64_t ended_us; /* since boot */
    PidsLimit pids;
    RunFindings findings;
    int64_t parked_us; /* the date since which it has been parked; else 0 */
    bool can_park;     /* its keeper knows ORDER_PARK */
    CpuShare cpu_share;
} Record;

typedef struct {
    char text[64];
} RunPath;

/* FOLDER/CLUSTER.PROC.ATTEMPT, or that name alone if `folder` is NULL. */
RunPath run_path(const char *folder, RunId run);
/* FOLDER/CLUSTER.PROC.SUFFIX */
RunPath job_path(const char *folder, JobId job, const char *suffix);
RunPath job_folder_path(JobId job, const char *suffix);
RunPath run_file_path(RunFiles files, const char *suffix);

BootId boot_id(void);
/* False unless a whole record is there. It may be that of an earlier run. Sets errno. */
bool record_read(int directory, const char *path, Record *record);

Report report_new(void);
/* Sets the cause and the message. The text of `error_number` follows it, unless that is 0. */
void report_explain(Report *report, EndCause cause, int error_number, const char *format, ...)
    G_GNUC_PRINTF(4, 5);
/* For a run whose program never ran: a failure that may soon pass becomes END_SHORTAGE. */
void report_note_shortage(Report *report);
void report_end(Report *report);

#define REBOOT_MESSAGE "the machine was rebooted while the job ran"
