#include "sched/dag/node_submit.h"

#include "conf/backport.h"
#include "sched/policy/request.h"

#define WARNINGS_BYTES_MAX 1000

/* As in HTCondor, a job of more parents than fit in this lacks DAGParentNodeNames. */
#define PARENTS_BYTES_MAX 2000

static void description_clear(void *data)
{
    ad_unref((Ad *)((Description *)data)->ad);
    context_unref(((Description *)data)->context);
}

Errand *errand_new(const Node *node)
{
    Errand *errand = g_new0(Errand, 1);
    const Job *job = dag_job(node->dag);

    errand->node = node->plan;
    errand->for_pool = node->dag->sched->pool != NULL;
    errand->cluster = queue_reserve_cluster(node->dag->sched);
    errand->jobs = g_array_new(FALSE, FALSE, sizeof(Description));
    g_array_set_clear_func(errand->jobs, description_clear);
    errand->is_post = node->record.step == NODE_POST;
    errand->macros = (DagMacros){job_id_cluster(job->id), (int)node->record.attempt,
                                 (int)dag_status(node->dag), node->dag->shown[SHOWN_FAILED].length};
    if (node->record.step != NODE_JOB)
        errand->script =
            script_describe(node, errand->is_post ? node->plan->post : node->plan->pre);
    else if (node->plan->is_subdag && job_int(job, NOTE_DAG_DEPTH) >= DAG_DEPTH_MAX)
        refuse(&errand->failure, EFBIG, "DAGs are nested more than %d deep", DAG_DEPTH_MAX);
    else if (node->plan->is_subdag)
        errand->subdag = (DagDescription){
            errand->cluster,
            {.path = g_canonicalize_filename(node->plan->file, node->plan->directory),
             .directory = g_strdup(node->plan->directory),
             .force = job_flag(job, NOTE_DAG_FORCE) && node->record.attempt == 0,
             .max_jobs = (int)job_int(job, "DAGMan_MaxJobs"),
             .max_idle = (int)job_int(job, "DAGMan_MaxIdle")},
            .context = context_ref((Context *)job_context(job)),
        };
    return errand;
}

void errand_free(void *data)
{
    Errand *errand = data;

    g_clear_pointer(&errand->script, ad_unref);
    dag_description_clear(&errand->subdag);
    g_array_unref(errand->jobs);
    g_clear_error(&errand->failure);
    g_free(errand);
}

static void keep_job(Errand *errand, Ad *ad, Context *context)
{
    Description job = {job_id_make(errand->cluster, errand->jobs->len), ad_ref(ad),
                       context_ref(context)};

    g_array_append_val(errand->jobs, job);
}

static Context *context_for(ErrandMeans *means, const SubmitJob *job)
{
    const Context *last = means->last_given;

    if (!job->same_environment &&
        !(last && g_strv_equal((const char *const *)last->environment, job->environment))) {
        g_clear_pointer(&means->last_given, context_unref);
        means->last_given = context_with_environment(means->submitter, job->environment);
    }
    return means->last_given;
}

static void read_description(Errand *errand, ErrandMeans *means)
{
    g_autoptr(SubmitReader) reader = NULL;
    SubmitSetup setup = {
        .cluster = errand->cluster,
        .for_pool = errand->for_pool,
        .environment = (const char *const *)means->submitter->environment,
        .now = g_get_real_time() / G_USEC_PER_SEC,
        .files = user_files_for_submit(means->files),
    };

    if (dag_node_reader(errand->node, errand->macros, setup, &reader, &errand->failure) < 0)
        return;
    for (SubmitJob job; submit_reader_next(reader, &job, &errand->failure) > 0;)
        keep_job(errand, job.ad, context_for(means, &job));
}

void errand_read(Errand *errand, ErrandMeans *means)
{
    if (errand->script)
        keep_job(errand, errand->script, means->submitter);
    else if (errand->subdag.context)
        dag_load(means->files, &errand->subdag, &errand->failure);
    else if (!errand->failure)
        read_description(errand, means);
}

static void adopt(Job *job, const Node *node)
{
    const Job *dag = dag_job(node->dag);
    gint64 priority = job_int(dag, "JobPrio") + node->plan->priority;
    g_autofree char *parents = dag_node_parents(node->plan, PARENTS_BYTES_MAX);

    if (node->record.step == NODE_JOB && strlen(parents) <= PARENTS_BYTES_MAX)
        job_set_string(job, "DAGParentNodeNames", parents);
    job_set_int(job, "DAGManJobId", job_id_cluster(dag->id));
    job_set_string(job, "DAGNodeName", node->plan->name);
    if (!job_expr(job, "JobBatchName") && job_expr(dag, "JobBatchName"))
        job_set(job, "JobBatchName", expr_ref(job_expr(dag, "JobBatchName")));
    if (priority != 0 && node->record.step == NODE_JOB)
        job_set_int(job, "JobPrio", CLAMP(priority, G_MININT32, G_MAXINT32));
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

static int add_subdag(Errand *errand, const Node *node)
{
    const Job *parent = dag_job(node->dag);
    Job *job;
    int result = queue_add_dag(node->dag->sched, &errand->subdag, &job, &errand->failure);

    if (result < 0)
        return result;
    job_set_int(job, NOTE_DAG_DEPTH, job_int(parent, NOTE_DAG_DEPTH) + 1);
    adopt(job, node);
    return 0;
}

/* Nobody sees a node being submitted, so the DAG's `why` tells of its typos. */
static void pass_warnings_on(const Job *job, Job *dag)
{
    const char *warnings = ad_string(job->ad, "SubmitWarnings");
    const char *known = ad_string(dag->ad, NOTE_DAG_WARNINGS);

    if (!warnings || (known && (strlen(known) > WARNINGS_BYTES_MAX || strstr(known, warnings))))
        return;

    g_autofree char *all = g_strconcat(known ? known : "", warnings, "\n", NULL);
    job_set_string(dag, NOTE_DAG_WARNINGS, all);
}

int errand_add_jobs(Errand *errand, const Dag *dag)
{
    const Node *node = &dag->nodes[errand->node->index];

    if (errand->failure)
        return 0;
    if (errand->subdag.plan)
        return add_subdag(errand, node);
    for (guint i = 0; i < errand->jobs->len; i++) {
        Job *job;
        int result = queue_add_description(dag->sched, &g_array_index(errand->jobs, Description, i),
                                           &job, &errand->failure);
        if (result < 0)
            return result;
        adopt(job, node);
        pass_warnings_on(job, dag_job(dag));
        if (!errand->script)
            carry_memory_over(job, node->record.grown_mib);
    }
    return 0;
}

void errand_report(const Errand *errand, Dag *dag)
{
    Node *node = &dag->nodes[errand->node->index];

    if (!errand->failure) {
        node_queued(node, errand->cluster, errand->subdag.plan ? 1 : errand->jobs->len);
        return;
    }

    const char *cure = refusal_cure(errand->failure);
    g_autofree char *problem = g_strjoin("; ", errand->failure->message, cure, NULL);
    node_not_queued(node, problem);
}
