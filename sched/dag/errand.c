#include "sched/dag/errand.h"

#include "conf/arguments.h"
#include "conf/backport.h"
#include "sched/policy/request.h"

#define WARNINGS_BYTES_MAX 1000

#define JOB_UNIVERSE_LOCAL 12
/* A script is short and others wait for it, so it goes before its owner's other jobs. */
#define SCRIPT_PRIORITY 1000000

/* A macro stands only for a whole word. */
static char *expand(const Node *node, const char *word)
{
    const NodeRecord *record = &node->record;
    const Dag *dag = node->dag;
    bool is_post = record->step == NODE_POST;
    bool has_jobs = record->job_cluster > 0;
    const struct {
        const char *name;
        bool is_known;
        gint64 value;
    } numbers[] = {
        {"$RETRY", true, record->attempt},
        {"$MAX_RETRIES", true, node->plan->retries},
        {"$DAG_STATUS", true, dag_status(dag)},
        {"$DAGID", true, job_id_cluster(dag->id)},
        {"$NODE_COUNT", true, dag_size(dag)},
        {"$DONE_COUNT", true, dag->shown[SHOWN_DONE].length},
        {"$FAILED_COUNT", true, dag->shown[SHOWN_FAILED].length},
        {"$FUTILE_COUNT", true, dag->shown[SHOWN_FUTILE].length},
        {"$RETURN", is_post, record->job_return},
        {"$PRE_SCRIPT_RETURN", is_post, record->pre_return},
        {"$CLUSTERID", is_post, has_jobs ? record->job_cluster : -1},
        {"$JOB_COUNT", is_post, record->job_count},
    };

    for (guint i = 0; i < G_N_ELEMENTS(numbers); i++)
        if (numbers[i].is_known && g_ascii_strcasecmp(word, numbers[i].name) == 0)
            return g_strdup_printf("%" G_GINT64_FORMAT, numbers[i].value);
    if (g_ascii_strcasecmp(word, "$JOB") == 0 || g_ascii_strcasecmp(word, "$NODE") == 0)
        return g_strdup(node->plan->name);
    if (is_post && g_ascii_strcasecmp(word, "$SUCCESS") == 0)
        return g_strdup(record->job_return == 0 ? "True" : "False");
    if (is_post && g_ascii_strcasecmp(word, "$JOBID") == 0)
        return g_strdup_printf("%d.%d", has_jobs ? (int)record->job_cluster : -1,
                               (int)record->job_count - 1);
    return g_strdup(word);
}

static char **script_words(const Node *node)
{
    const DagScript *script = node->record.step == NODE_PRE ? node->plan->pre : node->plan->post;
    char **words = g_new0(char *, g_strv_length(script->words) + 1);

    words[0] = g_canonicalize_filename(script->words[0], node->plan->directory);
    for (guint i = 1; script->words[i]; i++)
        words[i] = expand(node, script->words[i]);
    return words;
}

static char **submit_macros(const Node *node)
{
    const Dag *dag = node->dag;
    g_autoptr(GString) name = g_string_new(node->plan->name);

    string_replace(name, "$", "$(DOLLAR)");

    g_autofree char *lines =
        g_strdup_printf("JOB = %s\nNODE_NAME = $(JOB)\nRETRY = %d\nDAG_STATUS = %d\n"
                        "FAILED_COUNT = %u\nDAGManJobId = %u",
                        name->str, (int)node->record.attempt, dag_status(dag),
                        dag->shown[SHOWN_FAILED].length, job_id_cluster(dag->id));
    return g_strsplit(lines, "\n", -1);
}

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
    if (node->record.step != NODE_JOB)
        errand->words = script_words(node);
    else if (!node->plan->is_subdag)
        errand->macros = submit_macros(node);
    else if (job_int(job, NOTE_DAG_DEPTH) >= DAG_DEPTH_MAX)
        refuse(&errand->failure, EFBIG, "DAGs are nested more than %d deep", DAG_DEPTH_MAX);
    else
        errand->request = (DagRequest){
            g_canonicalize_filename(node->plan->file, node->plan->directory),
            g_strdup(node->plan->directory),
            job_flag(job, NOTE_DAG_FORCE) && node->record.attempt == 0,
            (int)job_int(job, "DAGMan_MaxJobs"),
        };
    return errand;
}

void errand_free(void *data)
{
    Errand *errand = data;

    g_strfreev(errand->words);
    g_strfreev(errand->macros);
    dag_request_clear(&errand->request);
    g_array_unref(errand->jobs);
    g_clear_pointer(&errand->plan, dag_plan_unref);
    g_clear_error(&errand->failure);
    g_free(errand);
}

static void keep_job(Errand *errand, Ad *ad, Context *context)
{
    Description job = {job_id_make(errand->cluster, errand->jobs->len), ad_ref(ad),
                       context_ref(context)};

    g_array_append_val(errand->jobs, job);
}

static void describe_script(Errand *errand, Context *context)
{
    g_autoptr(Ad) ad = ad_new(NULL);
    g_autofree char *arguments = arguments_join((const char *const *)errand->words + 1);

    ad_set_string(ad, "Cmd", errand->words[0]);
    ad_set_string(ad, "Arguments", arguments);
    ad_set_string(ad, "Iwd", errand->node->directory);
    ad_set_int(ad, "JobUniverse", JOB_UNIVERSE_LOCAL);
    ad_set_int(ad, "JobPrio", SCRIPT_PRIORITY);
    keep_job(errand, ad, context);
}

/* Ends in NULL. Either list may be NULL. */
static GPtrArray *join_lines(char **first, GPtrArray *then)
{
    GPtrArray *lines = g_ptr_array_new();

    for (; first && *first; first++)
        g_ptr_array_add(lines, *first);
    if (then)
        g_ptr_array_extend(lines, then, NULL, NULL);
    g_ptr_array_add(lines, NULL);
    return lines;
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

static void read_description(Errand *errand, const char *text, gsize length, ErrandMeans *means)
{
    const DagNode *node = errand->node;
    g_autoptr(GPtrArray) prepended = join_lines(errand->macros, node->prepended);
    g_autoptr(GPtrArray) appended = join_lines(NULL, node->appended);
    g_autoptr(SubmitReader) reader = submit_reader_new(&(SubmitSetup){
        .cluster = errand->cluster,
        .for_pool = errand->for_pool,
        .directory = node->directory,
        .file_name = node->file,
        .environment = (const char *const *)means->submitter->environment,
        .prepended = (const char *const *)prepended->pdata,
        .appended = (const char *const *)appended->pdata,
        .queue = node->text ? "queue" : NULL,
        .now = g_get_real_time() / G_USEC_PER_SEC,
        .files = user_files_for_submit(means->files),
    });

    submit_reader_feed(reader, text, length);
    submit_reader_end(reader);
    for (SubmitJob job; submit_reader_next(reader, &job, &errand->failure) > 0;)
        keep_job(errand, job.ad, context_for(means, &job));
}

static void read_submit_file(Errand *errand, ErrandMeans *means)
{
    g_autofree char *path = g_canonicalize_filename(errand->node->file, errand->node->directory);
    g_autofree char *text = NULL;
    gsize length;

    if (user_file_read(means->files, path, SUBMIT_TEXT_MAX, &text, &length, &errand->failure) == 0)
        read_description(errand, text, length, means);
}

void errand_read(Errand *errand, ErrandMeans *means)
{
    const char *text = errand->node->text;

    if (errand->words)
        describe_script(errand, means->submitter);
    else if (errand->request.path)
        dag_load(means->files, &errand->request, &errand->plan, &errand->failure);
    else if (errand->macros && text)
        read_description(errand, text, strlen(text), means);
    else if (errand->macros)
        read_submit_file(errand, means);
}

static void adopt(Job *job, const Node *node)
{
    const Job *dag = dag_job(node->dag);
    gint64 priority = job_int(dag, "JobPrio") + node->plan->priority;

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
    DagDescription description = {errand->cluster, &errand->request, errand->plan,
                                  (Context *)job_context(parent)};
    Job *job;
    int result = queue_add_dag(node->dag->sched, &description, &job, &errand->failure);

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
    if (errand->plan)
        return add_subdag(errand, node);
    for (guint i = 0; i < errand->jobs->len; i++) {
        Job *job;
        int result = queue_add_description(dag->sched, &g_array_index(errand->jobs, Description, i),
                                           &job, &errand->failure);
        if (result < 0)
            return result;
        adopt(job, node);
        pass_warnings_on(job, dag_job(dag));
        if (!errand->words)
            carry_memory_over(job, node->record.grown_mib);
    }
    return 0;
}

void errand_report(const Errand *errand, Dag *dag)
{
    Node *node = &dag->nodes[errand->node->index];

    if (!errand->failure) {
        node_queued(node, errand->cluster, errand->plan ? 1 : errand->jobs->len);
        return;
    }

    const char *cure = refusal_cure(errand->failure);
    g_autofree char *problem = g_strjoin("; ", errand->failure->message, cure, NULL);
    node_not_queued(node, problem);
}
