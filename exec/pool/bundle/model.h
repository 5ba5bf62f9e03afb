/* The inside of exec/pool/bundle/. Runs with like needs are the tasks of one queue, which is a
 * folder in the spool. A bundle is a job of the engine that takes them one at a time. To the rest
 * of exec/pool/ it is a run like any other, of a job in cluster 0. */
#pragma once

#include "exec/pool/bundle/bundle.h"
#include "exec/pool/bundle/format.h"
#include "exec/pool/core.h"

#define QUEUE_SUFFIX ".queue"
/* Its files are removed only with the queue. */
#define TASKS_PER_QUEUE 5000
/* How long a bundle waits for another task. */
#define BUNDLE_IDLE_S 3

typedef struct TaskQueue TaskQueue;

typedef struct {
    RunId id;
    TaskQueue *queue;
    guint index;
    guint file;    /* the index of the first task in its file */
    JobSpec *spec; /* until it is written */
    Limits limits;
    Bundle *holder;
    GString *orders; /* for its holder, once that is known */
    gint64 began_us; /* by the monotonic clock; 0 until it has started */
    gint64 started_us;
    Outcome *kill; /* see outcome_is_kill() */
    bool is_kept;  /* by a keeper */
    bool is_recalled;
    bool is_stopping;
    bool is_unheard;
    bool has_ended;
    bool is_forgotten;
} Task;

struct Bundle {
    TaskQueue *queue;
    guint number;
    char *engine_id;
    char *host;
    char *reason;
    GString *orders; /* that are due */
    gsize journal_read;
    bool has_started; /* by the engine's word */
    bool has_worked;
    bool is_leaving;
    bool has_ended;
    bool is_final; /* it had ended before the exchange that is under way */
    EndCause cause;
    int exit_code;
};

struct TaskQueue {
    Pool *pool;
    guint32 number;
    Batch folder;    /* its spool and identity */
    char *likeness;  /* NULL if an earlier daemon made it: then it only runs out */
    Ad *ad;          /* for its bundles */
    gint64 room_mib; /* for a task */
    gint64 limit_s;  /* the engine's on a bundle; 0 is none, and -1 not yet asked */
    bool is_closed;

    GPtrArray *tasks; /* by index; NULL for those that are done with */
    guint written;
    guint writing; /* up to here. A failed attempt is repeated alike, as it may have been seen. */
    GPtrArray *bundles;
    guint last_bundle;
    guint fruitless; /* bundles in a row that took no task */
    bool has_worked;
    double seconds; /* of a task: a moving average */
    gint64 needed_us;

    OwnerWorker *worker;
    guint timer;
    gint64 due_us;
    gint64 delay_us;
    char *problem;
};

struct Bundler {
    ExecOps ops;
    GPtrArray *queues;
    GHashTable *tasks;  /* RunId to Task, until it is forgotten */
    GHashTable *failed; /* a likeness whose bundles came to nothing, to when that was (s) */
    char *program;
};

/* queue.c */
TaskQueue *task_queue_new(Pool *pool, guint32 number, Context *identity);
void task_queue_free(TaskQueue *queue);
void task_queue_wake(TaskQueue *queue);
/* After a worker. */
void task_queue_rest(TaskQueue *queue, gint64 least_us);
/* Takes back the tasks that wait, and gets no more. */
void task_queue_close(TaskQueue *queue);
/* The line that starts its record, and the one for each task. */
void task_queue_print(const TaskQueue *queue, GString *out);
void task_print(const Task *task, GString *out);
void task_queues_load(Pool *pool);
Task *task_new(TaskQueue *queue, RunId id);
void task_end(Task *task, Outcome outcome);

/* bundles.c */
Bundle *bundle_get(TaskQueue *queue, guint number);
void bundle_free(Bundle *bundle);
/* Submits and withdraws bundles, to suit the work that waits. */
void bundles_adjust(TaskQueue *queue);
/* For one that has ended, once all that it wrote has been read. Frees it. */
void bundle_conclude(Bundle *bundle);
/* It has outgrown its bundle. */
void task_end_for_memory(Task *task);

/* exchange.c: one round of writing and reading the queue's files. */
void exchange_start(TaskQueue *queue);

/* journal.c */
void journal_hear(Bundle *bundle, char *line);
void journal_hear_claims(TaskQueue *queue, char *listing);
void task_report_start(const Task *task);

/* task_files.c */
extern const char bundle_loop[];
int task_files_write(EngineCall *call, const Engine *engine, const char *folder, Task *const *tasks,
                     guint count, GError **error);
