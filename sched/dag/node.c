/* A node's way through PRE script, jobs and POST script, to be done, tried again or failed. */
#include "sched/dag/model.h"

static void enter(Node *node, NodePhase phase)
{
    node_edit(node)->phase = phase;
    node_derive(node);
    node_pass_on(node);
    for (guint i = 0; i < G_N_ELEMENTS(node->clusters); i++)
        if (node->clusters[i] && !node_keeps_jobs(node))
            cluster_unsettle(node->dag->sched, node->clusters[i]);
}

static void make_ready(Node *node, NodeStep step)
{
    NodeRecord *record = node_edit(node);

    record->step = step;
    record->value = 0;
    record->culprit = 0;
    enter(node, PHASE_READY);
}

static void begin_jobs(Node *node)
{
    if (!node->plan->is_noop)
        make_ready(node, NODE_JOB);
    else if (node->plan->post)
        make_ready(node, NODE_POST);
    else
        enter(node, PHASE_DONE);
}

static void begin_attempt(Node *node)
{
    node_set_problem(node, NULL);
    node->record.job_return = 0;
    node->record.pre_return = node->plan->pre ? 0 : RETURN_NO_SCRIPT;
    if (node->plan->pre)
        make_ready(node, NODE_PRE);
    else
        begin_jobs(node);
}

static void abort_dag(const Node *node, gint64 value)
{
    const DagNode *plan = node->plan;
    Job *job = dag_job(node->dag);
    g_autofree char *reason = g_strdup_printf("node %s aborted its DAG", plan->name);
    gint64 code = plan->abort_return == DAG_NO_VALUE ? value : plan->abort_return;

    job_set_string(job, NOTE_DAG_ABORTER, plan->name);
    job_set_int(job, NOTE_DAG_EXIT, code >= 0 && code <= 255 ? code : 1);
    dag_halt(node->dag, DAG_ABORTED, reason);
}

static void end_attempt(Node *node)
{
    const DagNode *plan = node->plan;
    gint64 value = node->record.value;
    bool aborts = value == plan->abort_on && plan != node->dag->plan->final;

    if (plan->is_service) {
        enter(node, PHASE_DONE);
        return;
    }
    if (value != 0 && !aborts && value != plan->unless_exit &&
        node->record.attempt < plan->retries) {
        node_edit(node)->attempt++;
        begin_attempt(node);
        return;
    }
    enter(node, value == 0 ? PHASE_DONE : PHASE_FAILED);
    if (aborts)
        abort_dag(node, value);
}

static void end_step(Node *node)
{
    const DagNode *plan = node->plan;
    NodeRecord *record = node_edit(node);
    const DagScript *script = record->step == NODE_PRE ? plan->pre : plan->post;

    if (record->step == NODE_JOB)
        record->job_return = record->value;
    if (record->step != NODE_JOB && record->value == script->defer_status) {
        node->not_before_us =
            sched_now_us(node->dag->sched) + (gint64)script->defer_s * G_USEC_PER_SEC;
        make_ready(node, (NodeStep)record->step);
    } else if (record->step == NODE_JOB && plan->post) {
        make_ready(node, NODE_POST);
    } else if (record->step == NODE_PRE && record->value == 0) {
        begin_jobs(node);
    } else if (record->step == NODE_PRE && record->value == plan->pre_skip) {
        enter(node, PHASE_DONE);
    } else {
        end_attempt(node);
    }
}

/* A node that the DAG itself has stopped has not failed. */
static void end_halted_step(Node *node)
{
    const NodeRecord *record = &node->record;
    bool is_last = record->step == NODE_POST || (record->step == NODE_JOB && !node->plan->post);

    enter(node, is_last && record->value == 0 ? PHASE_DONE : PHASE_WAITING);
}

static bool may_begin(const Node *node)
{
    DagStage stage = node->plan == node->dag->plan->final ? STAGE_FINAL : STAGE_NODES;

    return node->record.phase == PHASE_WAITING && node->unmet == 0 && !dag_is_halting(node->dag) &&
           !dag_is_winding_down(node->dag) && dag_note(node->dag, NOTE_DAG_STAGE) == stage;
}

void node_examine(Node *node)
{
    if (may_begin(node))
        begin_attempt(node);
    else if (node->record.phase == PHASE_READY && dag_is_halting(node->dag))
        enter(node, PHASE_WAITING);
    if (node->record.phase != PHASE_QUEUED)
        return;
    if (node->member_counts[MEMBER_ENDED] == node->record.count) {
        (dag_is_halting(node->dag) ? end_halted_step : end_step)(node);
    } else if (node->record.value != 0 && !node->is_purged) {
        g_autofree char *reason = g_strdup_printf("job %s of the same DAG node did not complete",
                                                  job_id_text((JobId)node->record.culprit).text);
        node->is_purged = true;
        members_remove(node, reason);
    }
}

void node_queued(Node *node, guint32 cluster, guint count)
{
    NodeRecord *record = node_edit(node);

    record->cluster = cluster;
    record->count = count;
    if (record->step == NODE_JOB) {
        record->job_cluster = cluster;
        record->job_count = count;
    }
    enter(node, PHASE_QUEUED);
}

void node_not_queued(Node *node, const char *problem)
{
    node_set_problem(node, problem);
    node->record.value = RETURN_NOT_SUBMITTED;
    node_queued(node, 0, 0);
}

void node_halted(Node *node)
{
    job_set_int(dag_job(node->dag), NOTE_DAG_CUT, DAG_HALTED);
    enter(node, PHASE_WAITING);
}
