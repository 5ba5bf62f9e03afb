#include "sched/dag/node_submit.h"

#include "conf/backport.h"
#include "sched/core/placement.h"
#include "sched/policy/request.h"

#define WARNINGS_BYTES_MAX 1000

/* As in HTCondor, a job of more parents than fit in this lacks DAGParentNodeNames. */
#define PARENTS_BYTES_MAX 2000

NodeSubmit *node_submit_new(const Node *node)
{
    NodeSubmit *submit = g_new0(NodeSubmit, 1);
    const Job *job = dag_job(node->dag);

    submit->node = node->plan;
    submit->budget = quota_budget(node->dag->sched, job_owner(job));
    submit->for_pool = node->dag->sched->placements[0]->is_remote;
    submit->cluster = queue_reserve_cluster(node->dag->sched);
    submit->jobs = g_array_new(FALSE, FALSE, sizeof(Description));
    g_array_set_clear_func(submit->jobs, description_clear);
    submit->is_post = node->record.step == NODE_POST;
    submit->macros = (DagMacros){job_id_cluster(job->id), (int)node->record.attempt,
                                 (int)dag_status(node->dag), node->dag->shown[SHOWN_FAILED].length};
    if (node->record.step != NODE_JOB)
        submit->script =
            script_describe(node, submit->is_post ? node->plan->post : node->plan->pre);
    else if (node->plan->is_subdag && job_int(job, NOTE_DAG_DEPTH) >= DAG_DEPTH_MAX)
        refuse(&submit->failure, EFBIG, "DAGs are nested more than %d deep", DAG_DEPTH_MAX);
    else if (node->plan->is_subdag)
        submit->subdag = (DagDescription){
            submit->cluster,
            {.path = g_canonicalize_filename(node->plan->file, node->plan->directory),
             .directory = g_strdup(node->plan->directory),
             .force = job_flag(job, NOTE_DAG_FORCE) && node->record.attempt == 0,
             .max_jobs = (int)job_int(job, ATTR_DAGMan_MaxJobs),
             .max_idle = (int)job_int(job, ATTR_DAGMan_MaxIdle)},
            .context = context_ref((Context *)job_context(job)),
        };
    return submit;
}

void node_submit_free(void *data)
{
    NodeSubmit *submit = data;

    budget_charge(submit->budget, &submit->charged, 0);
    g_clear_pointer(&submit->script, ad_unref);
    dag_description_clear(&submit->subdag);
    g_array_unref(submit->jobs);
    g_clear_error(&submit->failure);
    g_free(submit);
}

static void keep_job(NodeSubmit *submit, Ad *ad, Context *context)
{
    Description job = {job_id_make(submit->cluster, submit->jobs->len), ad_ref(ad),
                       context_ref(context)};

    g_array_append_val(submit->jobs, job);
}

static int charge(NodeSubmit *submit, gsize more)
{
    return budget_hold(submit->budget, &submit->charged, submit->charged + more, &submit->failure);
}

/* Adds to `*bytes` if it is a new one. */
static Context *context_for(SubmitAccess *access, const SubmitJob *job, gsize *bytes)
{
    const Context *last = access->last_given;

    if (!job->same_environment &&
        !(last && g_strv_equal((const char *const *)last->environment, job->environment))) {
        g_clear_pointer(&access->last_given, context_unref);
        access->last_given = context_with_environment(access->submitter, job->environment);
        for (const char *const *each = job->environment; *each; each++)
            *bytes += strlen(*each) + sizeof *each;
    }
    return access->last_given;
}

static void read_description(NodeSubmit *submit, SubmitAccess *access)
{
    g_autoptr(SubmitReader) reader = NULL;
    const Ad *parent = NULL;
    SubmitSetup setup = {
        .cluster = submit->cluster,
        .for_pool = submit->for_pool,
        .environment = (const char *const *)access->submitter->environment,
        .now = g_get_real_time() / G_USEC_PER_SEC,
        .files = user_files_for_submit(access->files),
    };

    if (dag_node_reader(submit->node, submit->macros, setup, &reader, &submit->failure) < 0)
        return;
    for (SubmitJob job; submit_reader_next(reader, &job, &submit->failure) > 0;) {
        gsize bytes = sizeof(Job) + ad_bytes(job.ad);

        if (ad_parent(job.ad) != parent)
            bytes += ad_bytes(parent = ad_parent(job.ad));
        keep_job(submit, job.ad, context_for(access, &job, &bytes));
        if (charge(submit, bytes) < 0)
            return;
    }
}

void node_submit_read(NodeSubmit *submit, SubmitAccess *access)
{
    user_files_charge(access->files, submit->budget);
    if (submit->script)
        keep_job(submit, submit->script, access->submitter);
    else if (submit->subdag.context)
        dag_load(access->files, &submit->subdag, &submit->failure);
    else if (!submit->failure)
        read_description(submit, access);
    user_files_charge(access->files, NULL);

    if (!submit->failure && submit->subdag.plan)
        charge(submit, submit->subdag.plan->bytes);
    /* Its room may do for the next node. */
    if (submit->failure) {
        g_array_set_size(submit->jobs, 0);
        g_clear_pointer(&submit->subdag.plan, dag_plan_unref);
        budget_charge(submit->budget, &submit->charged, 0);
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

static int add_subdag(NodeSubmit *submit, const Node *node)
{
    const Job *parent = dag_job(node->dag);
    Job *job;
    int result = queue_add_dag(node->dag->sched, &submit->subdag, &job, &submit->failure);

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

int node_submit_add_jobs(NodeSubmit *submit, const Dag *dag)
{
    const Node *node = &dag->nodes[submit->node->index];

    budget_charge(submit->budget, &submit->charged, 0);
    if (submit->failure)
        return 0;
    if (submit->subdag.plan)
        return add_subdag(submit, node);
    for (guint i = 0; i < submit->jobs->len; i++) {
        Job *job;
        int result = queue_add_description(dag->sched, &g_array_index(submit->jobs, Description, i),
                                           NULL, &job, &submit->failure);
        if (result < 0)
            return result;
        adopt(job, node);
        pass_warnings_on(job, dag_job(dag));
        if (!submit->script)
            carry_memory_over(job, node->record.grown_mib);
    }
    return 0;
}

void node_submit_report(const NodeSubmit *submit, Dag *dag)
{
    Node *node = &dag->nodes[submit->node->index];

    if (!submit->failure) {
        node_queued(node, submit->cluster, submit->subdag.plan ? 1 : submit->jobs->len);
        return;
    }

    const char *cure = refusal_cure(submit->failure);
    g_autofree char *problem = g_strjoin("; ", submit->failure->message, cure, NULL);
    node_not_queued(node, problem);
}
