/* DAGs as their users see them. A DAG is a job that holds no slot, and queues jobs for its nodes.
 */
#pragma once

#include "conf/dag/dag.h"
#include "exec/userfile.h"
#include "sched/job.h"

/* It owns its members. */
typedef struct {
    guint32 cluster; /* from queue_reserve_cluster() */
    DagRequest request;
    Context *context;
    DagPlan *plan; /* these two are dag_load()'s to set */
    Ad *ad;        /* for its job */
} DagDescription;

void dag_description_clear(void *data);

/* Reads the file with its newest rescue file; with `force`, sets those aside instead. It blocks. */
int dag_load(UserFiles *files, DagDescription *description, GError **error);

/* EBUSY if the owner has an unfinished DAG of that file, unless it is forced. */
int queue_add_dag(Sched *sched, const DagDescription *description, Job **job, GError **error);

/* The rest is only for a job that is a DAG. */
const DagPlan *job_dag_plan(const Job *job);
/* A word, such as "waiting" or "done". */
const char *job_dag_node_state(const Job *job, const DagNode *node);
/* NULL if it has none yet, or that has left the queue. */
const Job *job_dag_node_job(const Job *job, const DagNode *node);
void job_dag_print_progress(const Job *job, GString *out);
/* The next part; `*cursor` starts at 0. True with the last. */
bool job_dag_print_graph(const Job *job, guint64 *cursor, GString *out);
