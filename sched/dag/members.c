/* The jobs of a node's step. Each is counted under one state, so a job's change costs the same
 * however many the step has. */
#include "sched/core/index.h"
#include "sched/core/task.h"
#include "sched/dag/model.h"

#define CLUSTERS_AT_ONCE 256
/* A job takes several times the memory of its node. */
#define NODES_ALL_KEPT 10000

typedef struct {
    Task task;
    guint done;
    guint count;
    guint32 clusters[];
} Unsettling;

static Job *next_in_cluster(Sched *sched, guint32 cluster, const Job *after)
{
    Job *job = index_next(sched, after ? after->id : job_id_make(cluster, 0) - 1);

    return job && job_id_cluster(job->id) == cluster ? job : NULL;
}

void cluster_unsettle(Sched *sched, guint32 cluster)
{
    for (Job *job = NULL; (job = next_in_cluster(sched, cluster, job));)
        job_unsettle(job);
}

static bool unsettle_some(Task *task)
{
    Unsettling *work = (Unsettling *)task;
    guint end = MIN(work->done + CLUSTERS_AT_ONCE, work->count);

    for (; work->done < end; work->done++)
        cluster_unsettle(task->sched, work->clusters[work->done]);
    return end < work->count;
}

void dag_unsettle_members(Dag *dag)
{
    Unsettling *work = g_malloc0(sizeof *work + dag_size(dag) * sizeof dag->nodes->clusters);

    work->task = (Task){.sched = dag->sched, .step = unsettle_some};
    for (guint i = 0; i < dag_size(dag); i++) {
        const guint32 *clusters = dag->nodes[i].clusters;
        if (clusters[0])
            work->clusters[work->count++] = clusters[0];
        if (clusters[1] && clusters[1] != clusters[0])
            work->clusters[work->count++] = clusters[1];
    }
    if (unsettle_some(&work->task))
        task_start(&work->task);
    else
        g_free(work);
}

Job *members_next(const Node *node, const Job *after)
{
    if (node->record.phase != PHASE_QUEUED)
        return NULL;
    return next_in_cluster(node->dag->sched, (guint32)node->record.cluster, after);
}

/* A step ends once its logs are written, because the next may read them. */
static MemberState state_of(const Job *job)
{
    if (job->state == JOB_SUSPENDED)
        return MEMBER_STUCK;
    if (job->state == JOB_RUNNING || job_has_processes(job))
        return MEMBER_BUSY;
    if (job->state == JOB_IDLE)
        return MEMBER_IDLE;
    if (job_log_unwritten(job) > 0)
        return MEMBER_BUSY;
    return job->state == JOB_HELD ? MEMBER_STUCK : MEMBER_ENDED;
}

Job *members_first_stuck(const Node *node)
{
    Job *job = members_next(node, NULL);

    while (job && state_of(job) != MEMBER_STUCK)
        job = members_next(node, job);
    return job;
}

void members_remove(const Node *node, const char *reason)
{
    for (Job *job = NULL; (job = members_next(node, job));)
        job_apply(job, EVENT_REMOVE, (Cause){.reason = reason});
}

gint64 member_return_value(const Job *job)
{
    if (job->state != JOB_FAILED)
        return job->state == JOB_REMOVED ? RETURN_REMOVED : 0;
    if (job_expr(job, ATTR_ExitSignal))
        return -job_int(job, ATTR_ExitSignal);
    return MAX(job_int(job, ATTR_ExitCode), 1);
}

/* 0 if it needed no more than its description asked for. */
static gint64 grown_mib(const Job *job)
{
    gint64 mib = request_memory_mib(job, NULL);

    if (job_int(job, ATTR_MemoryUsage) > mib)
        mib = MAX(job_int(job, ATTR_MemoryUsage), job_limit_mib(job));
    return mib > job_int(job, NOTE_DAG_REQUEST) ? mib : 0;
}

/* The record takes what it needs at once, since the job may be dropped. Safe to repeat. */
static void take_outcome(Node *node, const Job *job)
{
    if (!job_state_is_finished(job->state))
        return;
    if (node->record.value == 0 && member_return_value(job) != 0) {
        node_edit(node)->value = member_return_value(job);
        node->record.culprit = (gint64)job->id;
    }
    if (job->state != JOB_COMPLETED || node->plan->post || node->record.count > 1) {
        gint64 mib = node->record.step == NODE_JOB && !job_is_dag(job) ? grown_mib(job) : 0;
        if (mib > node->record.grown_mib)
            node_edit(node)->grown_mib = mib;
    }
}

static void recount(Node *node, guint32 proc, MemberState state)
{
    node->member_counts[node->members[proc]]--;
    node->dag->member_counts[node->members[proc]]--;
    node->members[proc] = (guint8)state;
    node->member_counts[state]++;
    node->dag->member_counts[state]++;
}

void members_forget(Node *node)
{
    for (MemberState state = 0; state < MEMBER_STATE_COUNT; state++)
        node->dag->member_counts[state] -= node->member_counts[state];
    memset(node->member_counts, 0, sizeof node->member_counts);
    g_clear_pointer(&node->members, g_free);
    node->is_purged = false;
}

void members_derive(Node *node)
{
    guint count = (guint)node->record.count;

    members_forget(node);
    if (node->record.phase != PHASE_QUEUED)
        return;
    node->members = memset(g_malloc(count + 1), MEMBER_ENDED, count);
    node->member_counts[MEMBER_ENDED] = count;
    node->dag->member_counts[MEMBER_ENDED] += count;
    for (Job *job = NULL; (job = members_next(node, job)) && job_id_proc(job->id) < count;) {
        recount(node, job_id_proc(job->id), state_of(job));
        take_outcome(node, job);
    }
    node_make_due(node);
}

/* The node whose present step the job is part of, or NULL. */
static Node *node_running(const Job *job)
{
    Node *node = node_of(job);

    if (!node || !node->members || node->record.cluster != job_id_cluster(job->id))
        return NULL;
    return job_id_proc(job->id) < node->record.count ? node : NULL;
}

static void observe(Node *node, const Job *job, MemberState state)
{
    take_outcome(node, job);
    if (state == node->members[job_id_proc(job->id)] && (node->is_purged || !node->record.value))
        return;
    dag_touch(node->dag);
    recount(node, job_id_proc(job->id), state);
    node_show(node);
    node_make_due(node);
}

void dag_member_settle(Job *job)
{
    Node *node = node_running(job);

    if (!node)
        return;
    if (node->plan->hold && node->record.step == NODE_JOB) {
        bool is_new_hold =
            job->state == JOB_HELD && job_int(job, NOTE_DAG_HOLDS) != job_int(job, ATTR_NumHolds);
        if (is_new_hold)
            job_set_int(job, NOTE_DAG_HOLDS, job_int(job, ATTR_NumHolds));
        if (is_new_hold && dag_note(node->dag, NOTE_DAG_MODE) != MODE_HELD)
            script_queue_for_hold(node);
    }
    observe(node, job, state_of(job));
}

void dag_before_drop(Job *job)
{
    Node *node = node_running(job);
    Dag *dag = dag_find(job_sched(job), job->id);

    if (node)
        observe(node, job, MEMBER_ENDED);
    if (!dag || dag_note(dag, NOTE_DAG_STAGE) == STAGE_OVER)
        return;
    for (guint i = 0; i < dag_size(dag); i++)
        members_remove(&dag->nodes[i], "its DAG's directory was deleted");
    dag_unsettle_members(dag);
}

bool node_keeps_jobs(const Node *node)
{
    return node->record.phase != PHASE_DONE || dag_size(node->dag) <= NODES_ALL_KEPT;
}

bool dag_needs(const Job *job)
{
    const Node *node = node_of(job);

    return node && node_keeps_jobs(node) && dag_note(node->dag, NOTE_DAG_STAGE) != STAGE_OVER;
}

bool dag_holds_back(const Job *job)
{
    const Node *node = node_running(job);

    return node && dag_job(node->dag)->state == JOB_SUSPENDED;
}
