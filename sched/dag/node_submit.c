#include "sched/dag/node_submit.h"

#include "conf/attributes.h"
#include "conf/backport.h"
#include "sched/core/quota.h"
#include "sched/policy/request.h"

#define WARNINGS_BYTES_MAX 1000

/* As in HTCondor, a job of more parents than fit in this lacks DAGParentNodeNames. */
#define PARENTS_BYTES_MAX 2000

static void description_clear(void *data)
{
    ad_unref((Ad *)((Description *)data)->ad);
    context_unref(((Description *)data)->context);
}

NodeSubmit *node_submit_new(const Node *node)
{
    NodeSubmit *node_submit = g_new0(NodeSubmit, 1);
    const Job *job = dag_job(node->dag);

    node_submit->node = node->plan;
    node_submit->budget = quota_budget(node->dag->sched, job_owner(job));
    node_submit->for_pool = node->dag->sched->pool != NULL;
    node_submit->cluster = queue_reserve_cluster(node->dag->sched);
    node_submit->jobs = g_array_new(FALSE, FALSE, sizeof(Description));
    g_array_set_clear_func(node_submit->jobs, description_clear);
    node_submit->is_post = node->record.step == NODE_POST;
    node_submit->macros =
        (DagMacros){job_id_cluster(job->id), (int)node->record.attempt, (int)dag_status(node->dag),
                    node->dag->shown[SHOWN_FAILED].length};
    if (node->record.step != NODE_JOB)
        node_submit->script =
            script_describe(node, node_submit->is_post ? node->plan->post : node->plan->pre);
    else if (node->plan->is_subdag && job_int(job, NOTE_DAG_DEPTH) >= DAG_DEPTH_MAX)
        refuse(&node_submit->failure, EFBIG, "DAGs are nested more than %d deep", DAG_DEPTH_MAX);
    else if (node->plan->is_subdag)
        node_submit->subdag = (DagDescription){
            node_submit->cluster,
            {.path = g_canonicalize_filename(node->plan->file, node->plan->directory),
             .directory = g_strdup(node->plan->directory),
             .force = job_flag(job, NOTE_DAG_FORCE) && node->record.attempt == 0,
             .max_jobs = (int)job_int(job, ATTR_DAGMan_MaxJobs),
             .max_idle = (int)job_int(job, ATTR_DAGMan_MaxIdle)},
            .context = context_ref((Context *)job_context(job)),
        };
    return node_submit;
}

void node_submit_free(void *data)
{
    NodeSubmit *node_submit = data;

    budget_charge(node_submit->budget, &node_submit->charged, 0);
    g_clear_pointer(&node_submit->script, ad_unref);
    dag_description_clear(&node_submit->subdag);
    g_array_unref(node_submit->jobs);
    g_clear_error(&node_submit->failure);
    g_free(node_submit);
}

static void keep_job(NodeSubmit *node_submit, Ad *ad, Context *context)
{
    Description job = {job_id_make(node_submit->cluster, node_submit->jobs->len), ad_ref(ad),
                       context_ref(context)};

    g_array_append_val(node_submit->jobs, job);
}

static int charge(NodeSubmit *node_submit, gsize more)
{
    return budget_hold(node_submit->budget, &node_submit->charged, node_submit->charged + more,
                       &node_submit->failure);
}

/* Adds to `*bytes` if it is a new one. */
static Context *context_for(NodeSubmitMeans *means, const SubmitJob *job, gsize *bytes)
{
    const Context *last = means->last_given;

    if (!job->same_environment &&
        !(last && g_strv_equal((const char *const *)last->environment, job->environment))) {
        g_clear_pointer(&means->last_given, context_unref);
        means->last_given = context_with_environment(means->submitter, job->environment);
        for (const char *const *each = job->environment; *each; each++)
            *bytes += strlen(*each) + sizeof *each;
    }
    return means->last_given;
}

static void read_description(NodeSubmit *node_submit, NodeSubmitMeans *means)
{
    g_autoptr(SubmitReader) reader = NULL;
    const Ad *parent = NULL;
    SubmitSetup setup = {
        .cluster = node_submit->cluster,
        .for_pool = node_submit->for_pool,
        .environment = (const char *const *)means->submitter->environment,
        .now = g_get_real_time() / G_USEC_PER_SEC,
        .files = user_files_for_submit(means->files),
    };

    if (dag_node_reader(node_submit->node, node_submit->macros, setup, &reader,
                        &node_submit->failure) < 0)
        return;
    for (SubmitJob job; submit_reader_next(reader, &job, &node_submit->failure) > 0;) {
        gsize bytes = sizeof(Job) + ad_bytes(job.ad);

        if (ad_parent(job.ad) != parent)
            bytes += ad_bytes(parent = ad_parent(job.ad));
        keep_job(node_submit, job.ad, context_for(means, &job, &bytes));
        if (charge(node_submit, bytes) < 0)
            return;
    }
}

void node_submit_read(NodeSubmit *node_submit, NodeSubmitMeans *means)
{
    user_files_charge(means->files, node_submit->budget);
    if (node_submit->script)
        keep_job(node_submit, node_submit->script, means->submitter);
    else if (node_submit->subdag.context)
        dag_load(means->files, &node_submit->subdag, &node_submit->failure);
    else if (!node_submit->failure)
        read_description(node_submit, means);
    user_files_charge(means->files, NULL);

    if (!node_submit->failure && node_submit->subdag.plan)
        charge(node_submit, node_submit->subdag.plan->bytes);
    /* Its room may do for the next node. */
    if (node_submit->failure) {
        g_array_set_size(node_submit->jobs, 0);
        g_clear_pointer(&node_submit->subdag.plan, dag_plan_unref);
        budget_charge(node_submit->budget, &node_submit->charged, 0);
    }
}

static void adopt(Job *job, const Node *node)
{
    const Job *dag = dag_job(node->dag);
    gint64 priority = job_int(dag, ATTR_JobPrio) + node->plan->priority;
    g_autofree char *parents = dag_node_parents(node->plan, PARENTS_BYTES_MAX);

    if (node->record.step == NODE_JOB && strlen(parents) <= PARENTS_BYTES_MAX)
        job_set_string(job, ATTR_DAGParentNodeNames, parents);
    job_set_int(job, ATTR_DAGManJobId, job_id_cluster(dag->id));
    job_set_string(job, ATTR_DAGNodeName, node->plan->name);
    if (!job_expr(job, ATTR_JobBatchName) && job_expr(dag, ATTR_JobBatchName))
        job_set(job, ATTR_JobBatchName, expr_ref(job_expr(dag, ATTR_JobBatchName)));
    if (priority != 0 && node->record.step == NODE_JOB)
        job_set_int(job, ATTR_JobPrio, CLAMP(priority, G_MININT32, G_MAXINT32));
}

/* A retry starts from the request that the node has grown to. */
static void carry_memory_over(Job *job, gint64 grown_mib)
{
    request_settle(job);
    job_set_int(job, NOTE_DAG_REQUEST, request_memory_mib(job, NULL));
    if (grown_mib <= job_int(job, NOTE_DAG_REQUEST))
        return;
    /* No later guess may lower it, and the job is still to grow as a guessed one does. */
    job_set_bool(job, NOTE_ACTION_CHOSEN, true);
    job_set_bool(job, NOTE_GUESSED, false);
    request_raise(job, grown_mib);
}

static int add_subdag(NodeSubmit *node_submit, const Node *node)
{
    const Job *parent = dag_job(node->dag);
    Job *job;
    int result = queue_add_dag(node->dag->sched, &node_submit->subdag, &job, &node_submit->failure);

    if (result < 0)
        return result;
    job_set_int(job, NOTE_DAG_DEPTH, job_int(parent, NOTE_DAG_DEPTH) + 1);
    adopt(job, node);
    return 0;
}

/* Nobody sees a node being submitted, so the DAG's `why` tells of its typos. */
static void pass_warnings_on(const Job *job, Job *dag)
{
    const char *warnings = ad_string(job->ad, ATTR_SubmitWarnings);
    const char *known = ad_string(dag->ad, NOTE_DAG_WARNINGS);

    if (!warnings || (known && (strlen(known) > WARNINGS_BYTES_MAX || strstr(known, warnings))))
        return;

    g_autofree char *all = g_strconcat(known ? known : "", warnings, "\n", NULL);
    job_set_string(dag, NOTE_DAG_WARNINGS, all);
}

int node_submit_add_jobs(NodeSubmit *node_submit, const Dag *dag)
{
    const Node *node = &dag->nodes[node_submit->node->index];

    budget_charge(node_submit->budget, &node_submit->charged, 0);
    if (node_submit->failure)
        return 0;
    if (node_submit->subdag.plan)
        return add_subdag(node_submit, node);
    for (guint i = 0; i < node_submit->jobs->len; i++) {
        Job *job;
        int result =
            queue_add_description(dag->sched, &g_array_index(node_submit->jobs, Description, i),
                                  NULL, &job, &node_submit->failure);
        if (result < 0)
            return result;
        adopt(job, node);
        pass_warnings_on(job, dag_job(dag));
        if (!node_submit->script)
            carry_memory_over(job, node->record.grown_mib);
    }
    return 0;
}

void node_submit_report(const NodeSubmit *node_submit, Dag *dag)
{
    Node *node = &dag->nodes[node_submit->node->index];

    if (!node_submit->failure) {
        node_queued(node, node_submit->cluster,
                    node_submit->subdag.plan ? 1 : node_submit->jobs->len);
        return;
    }

    const char *cure = refusal_cure(node_submit->failure);
    g_autofree char *problem = g_strjoin("; ", node_submit->failure->message, cure, NULL);
    node_not_queued(node, problem);
}
