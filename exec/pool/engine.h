/* What an engine, such as Slurm or HTCondor, fills in. The rest of exec/pool/ does all that is the
 * same for every engine: threads, rights, time-outs, batches, back-off and surviving a crash.
 *
 * An engine keeps no state. Operations that take an EngineCall are ordinary blocking code: each
 * runs on a worker thread, for one owner. Only a submission runs beside another of that owner's. */
#pragma once

#include "exec/exec.h"
#include "exec/userfile.h"

/* All that is done through `files` is done as the owner, and fails once the call's time is up. */
typedef struct {
    UserFiles *files;
    guint largest_batch; /* with E2BIG from submit(), if the engine tells its limit */
} EngineCall;

/* Runs one of the engine's commands, found in the daemon's PATH. `output` may be NULL. A command
 * that exits with anything but 0 gives EINVAL, with the start of its standard error. */
int engine_run(EngineCall *call, const char *const *argv, char **output, GError **error);
/* A file that is missing, or longer than `most`, reads as empty. */
int engine_read(EngineCall *call, const char *path, gsize most, char **text, GError **error);

typedef struct {
    RunId run;
    /* A flat copy of the job's, over the defaults of the `pool` group. Expressions are as the user
     * wrote them. It also has what jobfs measures and notes, which is not for the engine. */
    const Ad *ad;
    const char *const *custom; /* the names of its +Attributes, without the plus */
    gint64 memory_mib;
    gint64 cpus;
    gint64 gpus;
    gint64 disk_kib; /* 0 if it asks for none */
    MemoryOption memory_option;

    /* describe() does not get the rest. */
    const char *name;               /* for people; it is the user's text */
    const char *description;        /* what describe() made of it */
    const char *const *argv;        /* argv[0] is Cmd: a path from `directory`, or else in PATH */
    const char *const *environment; /* all of it */
    mode_t umask;
    const char *directory; /* these four are absolute */
    const char *in;        /* NULL is /dev/null */
    const char *out;       /* a kept output exists already, and is the owner's */
    const char *err;
} EngineJob;

#define TOKEN_PREFIX "jobfs-"
#define TOKEN_PATTERN TOKEN_PREFIX "\\d+\\.\\d+-[0-9a-f]{16}"

/* One submission. A job is known by the token and its index in `jobs`, before it has an id. */
typedef struct {
    const char *token; /* never used twice; letters, digits, dots and hyphens */
    /* Absolute, empty and the owner's, for scripts and logs. It lasts until every job of the batch
     * is forgotten. Its path is the user's text, like any other. */
    const char *spool;
    const EngineJob *jobs;
    guint count;
} EngineBatch;

typedef enum {
    ENGINE_UNKNOWN, /* the engine answered, and there is no trace of the job */
    ENGINE_WAITING,
    ENGINE_HELD,    /* by a person, or by the engine in a way that a release can mend */
    ENGINE_RUNNING, /* also while it is suspended, or on its way out */
    ENGINE_REMOVED, /* by us or by someone else; no process is left */
    ENGINE_ENDED,   /* see `outcome` */
} EngineState;

/* A question about one job, and its answer. The core frees the strings. */
typedef struct {
    const char *token;
    const char *spool;
    guint index;
    /* NULL if it is not known whether the submission arrived: look for the token, among finished
     * jobs too, and fill this in if it did. */
    char *id;
    bool was_running; /* by an earlier answer */

    /* These start as ENGINE_UNKNOWN, NULL, 0 and false, with every figure and exit_code at -1. */
    EngineState state;
    /* Why it waits, is held, was removed, or ended other than by itself: a clause in plain words
     * with no full stop, such as "other jobs have a higher priority (Priority)". */
    char *reason;
    bool is_hopeless;  /* it waits, and the engine says that it always will */
    char *machine;     /* where it runs or ran: the Machine of one of machines() */
    gint64 started_us; /* since 1970; 0 if it has not started */
    /* `usage` counts in every state; the rest with ENGINE_ENDED, but `message` never. END_MEMORY
     * only if the engine stopped it for memory; END_SETUP_FAILED holds it with `hold_code`, as for
     * a time limit; END_LOST runs it again. hold_code also counts with ENGINE_HELD. */
    Outcome outcome;
    bool is_unmeasured; /* earlier figures of its memory missed most of it */
    /* It has ended for us, but stays in the engine's queue (say, held for memory) until it is
     * cancelled, which the core does once the outcome is stored. */
    bool lingers;
} EngineStatus;

typedef enum {
    ENGINE_CANCEL,
    ENGINE_WITHDRAW, /* cancel it only if it has not started */
    ENGINE_RELEASE,  /* from ENGINE_HELD. A hold of ours cancels the job, and needs no order. */
    ENGINE_SIGNAL,
    ENGINE_SUSPEND, /* these two only if `can_suspend` */
    ENGINE_CONTINUE,
    ENGINE_ORDER_COUNT,
} EngineOrder;

/* A job of the owner's that was submitted without jobfs. */
typedef struct {
    /* As of one of ours, but `id` comes from the engine. One that is stopped for memory and can
     * still be started again is ENGINE_HELD; with `lingers` if only a release would revive it. */
    EngineStatus status;
    Ad *ad; /* literals under our names: QDate, Cmd, Iwd, RequestMemory and the like */
} ForeignJob;

/* Adds one, which the array owns. Takes over `id`. */
ForeignJob *foreign_job_add(GPtrArray *jobs, char *id);

typedef struct {
    const char *verb; /* hold, release, evict, remove, suspend, continue, signal or memory */
    gint64 number;    /* the signal, or MiB */
    bool is_running;  /* these two as last listed */
    bool lingers;
} ForeignOrder;

typedef struct Engine {
    const char *title;   /* "Slurm", for sentences */
    const char *program; /* one of its commands: the mount is refused if that is not in PATH */
    /* Its commands get PATH, HOME, USER and the like, and those of the daemon's variables whose
     * names start with one of these. */
    const char *const *variables;
    bool can_suspend;
    bool can_signal;
    bool names_batches; /* all the jobs of a batch show under the first one's name */
    bool mixes_batches; /* jobs whose descriptions differ may share a batch */
    /* If not NULL, this decides instead which jobs share a batch. On the main loop. */
    bool (*may_join)(const EngineJob *first, const EngineJob *other);
    /* It evaluates Requirements itself and its machines come and go, so it is also given the jobs
     * that none of today's machines fits. */
    bool matches;

    /* On the main loop, so it never blocks. Appends, in any form, all that the job asks of the
     * engine apart from its process: requests, and settings that pass through. A waiting job is
     * submitted afresh when this changes. A refusal holds the job with that message.
     * `machines` is NULL when the text is only to be compared. */
    int (*describe)(const EngineJob *job, const GPtrArray *machines, GString *out, GError **error);

    /* Fills ids[0] to ids[count - 1]. All are submitted or none. With these, none was:
     *   EINVAL  it refuses them, and they are held with the message (those of a mixed batch are
     *           first tried one by one)
     *   EBUSY   it refuses them for a cause that may pass: like EINVAL, after a few more tries
     *   EDQUOT  it has no room for them now, or not for so many
     *   E2BIG   it never takes so many at once
     *   EAGAIN  it cannot be reached
     * After any other failure, such as a time-out, the core asks query() whether they arrived. */
    int (*submit)(EngineCall *call, const EngineBatch *batch, char **ids, GError **error);

    /* Answers for all of one owner's jobs, with a fixed number of commands. It must fail, and not
     * answer ENGINE_UNKNOWN, when the engine cannot be asked. A job that has ended gets the same
     * answer for as long as its spool lasts, if at all possible. */
    int (*query)(EngineCall *call, EngineStatus *const *jobs, guint count, GError **error);

    /* Like query(), but from the spool alone, so it costs the engine nothing. It tells only of a
     * start, and of an end that the engine can add nothing to. May be NULL. */
    int (*read_spool)(EngineCall *call, EngineStatus *const *jobs, guint count, GError **error);

    /* `ids` ends in NULL. Succeeds also if some of the jobs are gone, or the order does not apply
     * to them or is denied; fails, to be repeated, only if the engine could not be reached. */
    int (*order)(EngineCall *call, EngineOrder order, int signal, const char *const *ids,
                 GError **error);

    /* Adds an ad for each machine or configured slot, as the daemon's owner. Literals:
     *   Name (unique), Machine, Arch, OpSys
     *   TotalCpus, TotalMemory (MiB), TotalGPUs, TotalDisk (KiB): the most that one job could get;
     *     one that is missing rules out no job
     *   Cpus, Memory, GPUs, Disk: what is free
     *   State: "Unclaimed", "Claimed" (nothing is free) or "Drained" (down, or takes no jobs)
     * Any others are shown too, and a job's Requirements sees them all. */
    int (*machines)(EngineCall *call, GPtrArray *ads, GError **error);

    /* Whether a job gets this variable, NAME=VALUE, from its machine. Bundles need it. */
    bool (*is_the_nodes)(const EngineJob *job, const char *variable);
    /* How long a job with that description may run; 0 if there is no telling. May be NULL. */
    gint64 (*time_limit_s)(EngineCall *call, const char *description);

    /* Adds the foreign jobs in the engine's queue, and what its history knows of those of
     * `followed` that have left. With `measures`, it may spend a command on their usage. */
    int (*list_foreign)(EngineCall *call, const char *const *followed, bool measures,
                        GPtrArray *jobs, GError **error);
    /* EINVAL if the engine denies it; after any other failure it is repeated. */
    int (*order_foreign)(EngineCall *call, const ForeignOrder *order, const char *const *ids,
                         GError **error);
} Engine;

extern const Engine slurm_engine;
extern const Engine htcondor_engine;
