/* Queueing one step of one node: the main loop prepares it, a thread reads what it needs as the
 * DAG's owner, and the main loop adds the jobs. */
#pragma once

#include "sched/dag/model.h"

typedef struct {
    const DagNode *node;
    guint32 cluster;
    bool for_pool;
    bool is_post;
    Ad *script;            /* NULL unless the step is one */
    DagMacros macros;      /* for a submit description */
    DagDescription subdag; /* if the node is one */

    GArray *jobs; /* Description */
    GError *failure;
    Budget *budget;
    gsize charged; /* for the jobs or the plan, until the queue has them */
} NodeSubmit;

/* What the submissions of one DAG are read with. */
typedef struct {
    UserFiles *files;
    Context *submitter;
    Context *last_given; /* to a job; the queue takes the same one again for next to nothing */
} SubmitAccess;

/* Outside a transaction. */
NodeSubmit *node_submit_new(const Node *node);
void node_submit_free(void *data);
/* It blocks, and touches nothing of the scheduler's. */
void node_submit_read(NodeSubmit *submit, SubmitAccess *access);
/* Leaves the DAG as it is. After a refusal, which it keeps, the transaction must be undone. */
int node_submit_add_jobs(NodeSubmit *submit, const Dag *dag);
void node_submit_report(const NodeSubmit *submit, Dag *dag);
