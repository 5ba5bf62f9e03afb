/* A DAG's own job: starting, going through the stages, stopping for held nodes, and ending. */
#include "sched/core/hooks.h"
#include "sched/core/index.h"
#include "sched/core/quota.h"
#include "sched/dag/model.h"

/* Past so many in one commit, nodes that are due wait for the next turn of the loop. */
#define EDITS_AT_ONCE 256

static guint count_queued(const Dag *dag)
{
    guint count = 0;

    for (Shown shown = SHOWN_PRE; shown <= SHOWN_HELD; shown++)
        count += dag->shown[shown].length;
    return count;
}

DagStatus dag_status(const Dag *dag)
{
    DagStatus cut = (DagStatus)dag_note(dag, NOTE_DAG_CUT);

    return cut || dag->shown[SHOWN_FAILED].length == 0 ? cut : DAG_NODE_FAILED;
}

static void examine_due(Dag *dag)
{
    for (Node *node; dag->edits->len < EDITS_AT_ONCE && (node = g_queue_pop_head(&dag->due));) {
        node->is_due = false;
        node_examine(node);
    }
    if (dag->due.length > 0)
        job_wake_at(dag_job(dag), sched_now_us(dag->sched));
}

/* A FINAL node has the last word. */
static gint64 exit_code(const Dag *dag)
{
    const DagNode *final = dag->plan->final;

    if (dag_status(dag) == DAG_REMOVED || dag_status(dag) == DAG_HALTED)
        return 1;
    if (final)
        return dag->nodes[final->index].record.phase != PHASE_DONE;
    return dag_status(dag) == DAG_ABORTED ? dag_note(dag, NOTE_DAG_EXIT)
                                          : dag_status(dag) != DAG_OK;
}

void dag_wrap_up(Dag *dag)
{
    job_set_int(dag_job(dag), NOTE_DAG_STAGE, STAGE_OVER);
    dag_unsettle_members(dag);
}

/* False if it has to stay where it is. */
static bool take_next_stage(Dag *dag)
{
    Job *job = dag_job(dag);
    gint64 stage = job_int(job, NOTE_DAG_STAGE);

    if (stage > STAGE_FINAL || dag->due.length > 0 || count_queued(dag) > 0 || dag->launching > 0 ||
        (dag->shown[SHOWN_READY].length > 0 && !dag_is_halting(dag)))
        return false;
    if (stage == STAGE_NODES && dag->plan->final) {
        dag_touch(dag);
        job_set_int(job, NOTE_DAG_STAGE, STAGE_FINAL);
        job_unset(job, NOTE_DAG_HALTING);
        node_make_due(&dag->nodes[dag->plan->final->index]);
        return true;
    }
    for (const GList *each = dag->shown[SHOWN_SERVICE].head; each; each = each->next)
        members_remove(each->data, "its DAG has ended");
    job_set_int(job, NOTE_DAG_EXIT, exit_code(dag));
    if (exit_code(dag) == 0)
        dag_wrap_up(dag);
    else
        job_set_int(job, NOTE_DAG_STAGE, STAGE_RESCUE);
    return false;
}

static bool can_only_wait(const Dag *dag)
{
    guint held = dag->shown[SHOWN_HELD].length;

    return held > 0 && held == count_queued(dag) && dag->launching == 0 && dag->due.length == 0 &&
           g_sequence_is_empty(dag->deferred);
}

static char *describe_stop(const Dag *dag)
{
    const Node *node = dag->shown[SHOWN_HELD].head->data;
    const Job *job = members_first_stuck(node);
    const char *reason = job ? ad_string(job->ad, ATTR_HoldReason) : NULL;

    return g_strdup_printf("node %s is %s%.1000s", node->plan->name,
                           reason ? "held: " : "suspended", reason ? reason : "");
}

static void stop_or_go_on(Dag *dag)
{
    Job *job = dag_job(dag);

    if (can_only_wait(dag)) {
        const Node *first = dag->shown[SHOWN_HELD].head->data;
        /* It has changed, and the DAG has yet to be told. */
        if (!members_first_stuck(first))
            return;

        g_autofree char *reason = describe_stop(dag);
        if (job_apply(job, EVENT_HOLD, (Cause){.reason = reason, .hold_code = HOLD_DAG_NODES}) ==
            STEP_ALREADY)
            job_set_string(job, ATTR_HoldReason, reason);
    } else if (dag_is_stuck(job)) {
        job_apply(job, EVENT_RELEASE, (Cause){.reason = "its nodes can go on"});
        job_apply(job, EVENT_START, (Cause){0});
    }
    job_set_int(job, NOTE_DAG_MODE, dag_is_stuck(job) ? MODE_STUCK : MODE_WORKING);
}

static void finish(Dag *dag)
{
    Job *job = dag_job(dag);
    gint64 code = job_int(job, NOTE_DAG_EXIT);

    job_set_int(job, ATTR_ExitCode, code);
    job_set_bool(job, ATTR_ExitBySignal, false);
    /* The first release kept only the date. */
    gint64 started_s =
        (job_int(job, NOTE_FIRST_STARTED_US) / G_USEC_PER_SEC) ?: job_int(job, ATTR_JobStartDate);
    gint64 now_s = sched_now_us(dag->sched) / G_USEC_PER_SEC;
    job_set_real(job, ATTR_RemoteWallClockTime, (double)(now_s - started_s));
    job_apply(job, code == 0 ? EVENT_COMPLETE : EVENT_FAIL, (Cause){0});
    job_set_int(job, NOTE_DAG_MODE, MODE_ENDED);
}

static void work(Dag *dag)
{
    Job *job = dag_job(dag);

    while (take_next_stage(dag))
        examine_due(dag);

    gint64 stage = job_int(job, NOTE_DAG_STAGE);
    /* A node that is still due may have the highest priority. */
    if (stage <= STAGE_FINAL && !dag_is_halting(dag) && dag->due.length == 0)
        throttles_launch(dag);
    if (stage == STAGE_RESCUE)
        dag->sched->hooks->wake_runner(dag);
    if (job->state != JOB_REMOVED)
        stop_or_go_on(dag);
    if (stage == STAGE_OVER && job->state != JOB_REMOVED)
        finish(dag);
}

static bool is_busy(const Dag *dag)
{
    JobState state = dag_job(dag)->state;

    if (state == JOB_REMOVED)
        return dag_note(dag, NOTE_DAG_STAGE) != STAGE_OVER && !can_only_wait(dag);

    /* Services run on while the DAG waits for a person, who has to hear of it. */
    guint busy = dag->member_counts[MEMBER_BUSY];
    for (const GList *each = dag->shown[SHOWN_SERVICE].head; each && dag_is_stuck(dag_job(dag));
         each = each->next)
        busy -= ((const Node *)each->data)->member_counts[MEMBER_BUSY];
    return job_state_is_active(state) || busy > 0;
}

static void publish(const Dag *dag)
{
    const GQueue *shown = dag->shown;
    Job *job = dag_job(dag);

    job_set_int(job, ATTR_DAG_Status, dag_status(dag));
    job_set_int(job, ATTR_DAG_NodesTotal, dag_total(dag));
    job_set_int(job, ATTR_DAG_NodesUnready, shown[SHOWN_WAITING].length);
    job_set_int(job, ATTR_DAG_NodesReady, shown[SHOWN_READY].length);
    job_set_int(job, ATTR_DAG_NodesPrerun, shown[SHOWN_PRE].length);
    job_set_int(job, ATTR_DAG_NodesQueued,
                shown[SHOWN_IDLE].length + shown[SHOWN_RUNNING].length + shown[SHOWN_HELD].length);
    job_set_int(job, ATTR_DAG_NodesPostrun, shown[SHOWN_POST].length);
    job_set_int(job, ATTR_DAG_NodesDone, shown[SHOWN_DONE].length);
    job_set_int(job, ATTR_DAG_NodesFailed, shown[SHOWN_FAILED].length);
    job_set_int(job, ATTR_DAG_NodesFutile, shown[SHOWN_FUTILE].length);
    job_set_int(job, ATTR_DAG_JobsIdle, shown[SHOWN_IDLE].length);
    job_set_int(job, ATTR_DAG_JobsRunning, shown[SHOWN_RUNNING].length);
    job_set_int(job, ATTR_DAG_JobsHeld, shown[SHOWN_HELD].length);
    job_set_bool(job, NOTE_DAG_BUSY, is_busy(dag));
}

void dag_settle(Job *job)
{
    Dag *dag = dag_find(job_sched(job), job->id);

    if (job->state == JOB_IDLE && job_expr(job, NOTE_WAITING))
        return;
    dag_follow_state(dag);
    examine_due(dag);

    gint64 mode = job_int(job, NOTE_DAG_MODE);
    if (mode == MODE_WORKING || mode == MODE_STUCK || mode == MODE_REMOVED)
        work(dag);
    publish(dag);
}

bool dag_is_stuck(const Job *job)
{
    return job->state == JOB_HELD && job_int(job, ATTR_HoldReasonCode) == HOLD_DAG_NODES;
}

static int check_not_running(Sched *sched, const DagDescription *description, GError **error)
{
    GHashTableIter dags;

    g_hash_table_iter_init(&dags, sched->dags->by_id);
    for (void *key; g_hash_table_iter_next(&dags, &key, NULL);) {
        const Dag *dag = key;
        const Job *job =
            strcmp(dag->plan->source.path, description->plan->source.path) ? NULL : dag_job(dag);
        if (job && job_is_dag(job) && job_owner(job) == description->context->uid &&
            strcmp(dag->plan->source.directory, description->plan->source.directory) == 0 &&
            !job_state_is_finished(job->state))
            return refuse_with_cure(error, EBUSY, "wait for it, remove it, or use -force",
                                    "%s is in the queue already, as job %s", dag->plan->source.path,
                                    job_id_text(job->id).text);
    }
    return 0;
}

int queue_add_dag(Sched *sched, const DagDescription *description, Job **job, GError **error)
{
    const DagRequest *request = &description->request;
    Description own = {job_id_make(description->cluster, 0), description->ad, description->context};
    int result = request->force ? 0 : check_not_running(sched, description, error);

    if (!ad_get(description->ad, ATTR_JobBatchName)) {
        g_autofree char *file = g_path_get_basename(request->path);
        g_autofree char *batch = g_strdup_printf("%s+%u", file, description->cluster);
        ad_set_string(description->ad, ATTR_JobBatchName, batch);
    }
    if (result == 0)
        result = queue_add_description(sched, &own, NULL, job, error);
    if (result < 0)
        return result;
    job_set_int(*job, ATTR_RequestCpus, 0);
    job_set_int(*job, ATTR_RequestMemory, 0);
    job_set_int(*job, ATTR_DAGMan_MaxJobs, request->max_jobs);
    job_set_int(*job, ATTR_DAGMan_MaxIdle, request->max_idle);
    job_set_bool(*job, NOTE_DAG_FORCE, request->force);
    dag_new(*job, description->plan);
    return quota_check(*job, 0, error);
}
