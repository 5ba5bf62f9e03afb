/* The engine's data. Private to sched/dag/.
 *
 * A DAG's truth is its job's ad, its plan, and a record for each node. The rest is derived from
 * those and from the nodes' jobs: step by step as things happen, and afresh by dag_derive() after
 * a restart, an undoing or a verb. */
#pragma once

#include "sched/core/edit.h"
#include "sched/dag/hooks.h"

/* What the engine last saw of the job's state, and passed on to the nodes. */
typedef enum {
    MODE_WORKING,
    MODE_STUCK,
    MODE_HELD,
    MODE_SUSPENDED,
    MODE_REMOVED,
    MODE_ENDED,
} DagMode;

typedef enum {
    STAGE_NODES,
    STAGE_FINAL,
    STAGE_RESCUE,
    STAGE_OVER,
} DagStage;

/* HTCondor's numbers. */
typedef enum {
    DAG_OK = 0,
    DAG_NODE_FAILED = 2,
    DAG_ABORTED = 3,
    DAG_REMOVED = 4,
    DAG_HALTED = 6,
} DagStatus;

#define RETURN_NO_SCRIPT (-1)
#define RETURN_NOT_SUBMITTED (-1001)
#define RETURN_REMOVED (-1002)

/* An attempt has up to three steps. Each is one cluster of jobs, a script's too. */
typedef enum {
    NODE_PRE,
    NODE_JOB,
    NODE_POST,
} NodeStep;

typedef enum {
    PHASE_WAITING,
    PHASE_READY, /* for its step to be queued */
    PHASE_QUEUED,
    PHASE_DONE,
    PHASE_FAILED,
} NodePhase;

typedef struct {
    gint64 phase;
    gint64 step;
    gint64 attempt; /* from 0 */
    gint64 cluster; /* of the latest step that was queued */
    gint64 count;
    gint64 value;   /* what the step returns: 0, or its first failure's */
    gint64 culprit; /* the job that failed first */
    gint64 job_cluster;
    gint64 job_count;
    gint64 job_return;
    gint64 pre_return;
    gint64 grown_mib;
    char *problem; /* why it could not be queued; a GRefString, or NULL */
} NodeRecord;

typedef enum {
    SHOWN_WAITING,
    SHOWN_READY,
    SHOWN_PRE,
    SHOWN_IDLE,
    SHOWN_RUNNING,
    SHOWN_POST,
    SHOWN_HELD,
    SHOWN_DONE,
    SHOWN_FAILED,
    SHOWN_FUTILE,
    SHOWN_SERVICE, /* last, since it is not counted */
    SHOWN_COUNT,
} Shown;

typedef enum {
    MEMBER_IDLE,
    MEMBER_BUSY,
    MEMBER_STUCK,
    MEMBER_ENDED,
    MEMBER_STATE_COUNT,
} MemberState;

/* A limit on steps under way, and the queue for it. */
typedef struct {
    gint64 most; /* not above 0 for none */
    gint64 used;
    GSequence *queue;
} Throttle;

typedef struct Dag Dag;

typedef struct {
    Dag *dag;
    const DagNode *plan;
    NodeRecord record;
    bool is_edited;

    bool is_futile;
    bool is_due;
    bool is_launching; /* its step is being read, or is about to be */
    bool is_purged;    /* the other jobs of its failed step have been removed */
    guint unmet;       /* links above it */
    Shown shown;
    GList listing;        /* in dag->shown */
    GSequenceIter *place; /* in a throttle's queue, or among the deferred */
    Throttle *throttles[2];
    gint64 not_before_us;
    guint32 clusters[2]; /* those that lead to it */
    guint8 *members;     /* while queued, a MemberState for each job */
    guint member_counts[MEMBER_STATE_COUNT];
} Node;

typedef struct {
    guint unmet;
    bool is_futile;
} Link;

struct Dag {
    JobId id; /* first, for job_id_hash() */
    Sched *sched;
    DagPlan *plan;
    Node *nodes;
    Budget *budget;
    gsize bytes;

    bool is_stored;
    bool is_touched; /* since the last commit */
    GArray *edits;   /* what those changes replaced */

    Link *links;
    GQueue shown[SHOWN_COUNT];
    GQueue due;      /* nodes to look at */
    GQueue launches; /* nodes whose step is to be read */
    guint launching;
    guint member_counts[MEMBER_STATE_COUNT];
    Throttle services;
    Throttle jobs;
    Throttle scripts;
    Throttle *categories;
    GSequence *deferred;
};

struct Dags {
    GHashTable *by_id;
    GHashTable *nodes;   /* by cluster */
    GHashTable *runners; /* by the DAG's cluster */
    GArray *touched;     /* JobId of those added or changed since the last commit */
};

static inline Job *dag_job(const Dag *dag)
{
    return queue_find(dag->sched, dag->id);
}

static inline gint64 dag_note(const Dag *dag, const char *name)
{
    return job_int(dag_job(dag), name);
}

static inline bool dag_is_halting(const Dag *dag)
{
    return job_flag(dag_job(dag), NOTE_DAG_HALTING);
}

static inline guint dag_size(const Dag *dag)
{
    return dag->plan->nodes->len;
}

/* The nodes that count. */
static inline guint dag_total(const Dag *dag)
{
    return dag_size(dag) - dag->shown[SHOWN_SERVICE].length;
}

/* By its halt file: what is under way finishes, and nothing else begins. */
static inline bool dag_is_winding_down(const Dag *dag)
{
    return dag_note(dag, NOTE_DAG_CUT) == DAG_HALTED &&
           dag_note(dag, NOTE_DAG_STAGE) == STAGE_NODES;
}

/* dag_table.c: finding, editing, storing and undoing. */
Dag *dag_new(Job *job, DagPlan *plan);
/* NULL if there is no such DAG, or the job belongs to none. */
Dag *dag_find(Sched *sched, JobId id);
Node *node_of(const Job *job);
/* Call before any change, so that it can be undone. */
void dag_touch(Dag *dag);
NodeRecord *node_edit(Node *node);
void node_set_problem(Node *node, const char *problem);

/* record.c */
NodeRecord record_initial(const DagNode *plan);
/* Nothing has happened to the node that would not happen again after a restart. */
bool record_is_untried(const NodeRecord *record);
Ad *record_to_ad(const NodeRecord *record);
bool record_from_ad(const Ad *ad, NodeRecord *record);
void record_clear(NodeRecord *record);

/* derive.c */
void dag_derive(Dag *dag);
/* The same for only the nodes that have jobs, or are about to. */
void dag_derive_under_way(Dag *dag);
void dag_forget_derived(Dag *dag);
/* After a change of its phase or step. */
void node_derive(Node *node);
void node_show(Node *node);
void node_make_due(Node *node);
/* Tells those below that it is done, or has failed. */
void node_pass_on(Node *node);

/* throttle.c */
void throttles_init(Dag *dag);
void throttles_clear(Dag *dag);
void throttles_derive(Node *node);
/* Lets as many ready steps go as the limits allow. */
void throttles_launch(Dag *dag);

/* members.c: the jobs of a node's step. */
void members_derive(Node *node);
/* From retention, while the DAG is at work. */
bool node_keeps_jobs(const Node *node);
void members_forget(Node *node);
/* 0, an exit code, minus a signal, or RETURN_REMOVED. */
gint64 member_return_value(const Job *job);
/* The next after `after`, which may be NULL. */
Job *members_next(const Node *node, const Job *after);
/* NULL if none is held or suspended. */
Job *members_first_stuck(const Node *node);
void members_remove(const Node *node, const char *reason);
void cluster_unsettle(Sched *sched, guint32 cluster);
/* Lets go of the finished jobs that it kept in the queue; in steps, if they are many. */
void dag_unsettle_members(Dag *dag);

/* node.c: a node's way through its steps. */
void node_examine(Node *node);
void node_queued(Node *node, guint32 cluster, guint count);
void node_not_queued(Node *node, const char *problem);
/* Its step was ready when the halt file was found. */
void node_halted(Node *node);

/* script.c */
Ad *script_describe(const Node *node, const DagScript *script);
/* Nothing depends on how it ends. */
void script_queue_for_hold(const Node *node);

/* load.c */
char *dag_halt_file(const DagPlan *plan);
/* It blocks. */
bool dag_halt_file_exists(UserFiles *files, const DagPlan *plan);

/* orders.c */
void dag_follow_state(Dag *dag);
void dag_halt(Dag *dag, DagStatus cause, const char *reason);

/* engine.c */
DagStatus dag_status(const Dag *dag);
/* All of its work is done, so its job may end. */
void dag_wrap_up(Dag *dag);

/* rescue.c */
char *rescue_text(const Dag *dag);
/* These block. */
int rescue_read_plan(UserFiles *files, const DagRequest *request, DagPlan **plan, GError **error);
int rescue_set_aside(UserFiles *files, const char *dag_path, GError **error);
int rescue_write(UserFiles *files, const char *dag_path, const char *text, char **path,
                 GError **error);
