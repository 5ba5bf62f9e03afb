/* A DAG's work that blocks: reading what its ready steps need, and writing its rescue file.
 *
 * Nothing of it is stored. A step's jobs are added in the commit that records them, so after a
 * crash the step is either queued or read again, and never runs twice. Each DAG has a runner of its
 * own while it has such work, so one that waits for a file holds up no other. */
#include "sched/commit/dag_runner.h"
#include "exec/worker.h"
#include "sched/commit/commit.h"
#include "sched/dag/node_submit.h"

#define NODE_SUBMITS_AT_ONCE 32
/* Keeps the helper process for the next node. */
#define LINGER_MS 1000
#define RETRY_MS 1000

typedef struct {
    DagPlan *plan;
    Context *context;
    GPtrArray *node_submits;
    char *rescue_text; /* NULL unless that is the work */
    char *rescue_path;
    GError *rescue_failure;
    bool heeds_halt_file;
    bool is_halted;
    bool is_abandoned;
} Batch;

typedef struct {
    Sched *sched;
    JobId dag;
    Worker *worker;
    guint timer;
    NodeSubmitMeans means; /* all NULL, or for the context of the last batch */
    Batch *batch;
    bool lingers;
} Runner;

static void batch_free(Batch *batch)
{
    g_ptr_array_unref(batch->node_submits);
    dag_plan_unref(batch->plan);
    context_unref(batch->context);
    g_free(batch->rescue_text);
    g_free(batch->rescue_path);
    g_clear_error(&batch->rescue_failure);
    g_free(batch);
}

/* NULL if there is nothing to do. */
static Batch *batch_take(Dag *dag)
{
    bool rescues = dag && dag_note(dag, NOTE_DAG_STAGE) == STAGE_RESCUE;

    if (!dag || (!rescues && dag->launches.length == 0))
        return NULL;

    Batch *batch = g_new0(Batch, 1);
    batch->plan = dag_plan_ref(dag->plan);
    batch->context = context_ref((Context *)job_context(dag_job(dag)));
    batch->node_submits = g_ptr_array_new_with_free_func(node_submit_free);
    batch->rescue_text = rescues ? rescue_text(dag) : NULL;
    batch->heeds_halt_file = dag_note(dag, NOTE_DAG_STAGE) == STAGE_NODES;
    batch->is_halted = dag_is_winding_down(dag);
    while (dag->launches.length > 0 && batch->node_submits->len < NODE_SUBMITS_AT_ONCE)
        g_ptr_array_add(batch->node_submits, node_submit_new(g_queue_pop_head(&dag->launches)));
    return batch;
}

/* A halt lets nodes that have run their jobs finish. */
static bool is_wanted(const Batch *batch, const NodeSubmit *node_submit)
{
    return !batch->is_halted || node_submit->is_post;
}

static void work(void *data)
{
    Runner *runner = data;
    Batch *batch = runner->batch;

    if (batch->heeds_halt_file && dag_halt_file_exists(runner->means.files, batch->plan))
        batch->is_halted = true;
    for (guint i = 0; i < batch->node_submits->len; i++)
        if (is_wanted(batch, batch->node_submits->pdata[i]))
            node_submit_read(batch->node_submits->pdata[i], &runner->means);
    if (batch->rescue_text)
        rescue_write(runner->means.files, batch->plan->source.path, batch->rescue_text,
                     &batch->rescue_path, &batch->rescue_failure);
}

static void report_rescue(const Batch *batch, Dag *dag)
{
    Job *job = dag_job(dag);

    if (batch->rescue_failure)
        job_set_string(job, NOTE_DAG_RESCUE_PROBLEM, batch->rescue_failure->message);
    else
        job_set_string(job, NOTE_DAG_RESCUE, batch->rescue_path);
    dag_wrap_up(dag);
}

static int apply(const Batch *batch, Dag *dag)
{
    for (guint i = 0; i < batch->node_submits->len; i++)
        if (node_submit_add_jobs(batch->node_submits->pdata[i], dag) < 0)
            return -EAGAIN;
    for (guint i = 0; i < batch->node_submits->len; i++) {
        const NodeSubmit *node_submit = batch->node_submits->pdata[i];
        if (is_wanted(batch, node_submit))
            node_submit_report(node_submit, dag);
        else
            node_halted(&dag->nodes[node_submit->node->index]);
    }
    if (batch->rescue_text)
        report_rescue(batch, dag);
    return 0;
}

/* False if the store cannot be written. A refused submission is a failed one the next time round.
 */
static bool deliver(const Runner *runner)
{
    int result = -EAGAIN;

    while (result == -EAGAIN && (result = sched_begin(runner->sched, NULL)) == 0) {
        Dag *dag = dag_find(runner->sched, runner->dag);
        if (dag && !runner->batch->is_abandoned)
            result = apply(runner->batch, dag);
        result = transaction_finish(runner->sched, result, SYNC_SOON, NULL);
    }
    return result == 0;
}

static void means_clear(NodeSubmitMeans *means)
{
    g_clear_pointer(&means->files, user_files_free);
    g_clear_pointer(&means->submitter, context_unref);
    g_clear_pointer(&means->last_given, context_unref);
}

static void start(Runner *runner)
{
    Context *context = runner->batch->context;

    if (runner->means.submitter != context) {
        means_clear(&runner->means);
        runner->means =
            (NodeSubmitMeans){user_files_new(context), .submitter = context_ref(context)};
    }
    runner->lingers = false;
    g_clear_handle_id(&runner->timer, g_source_remove); /* delivering may have woken it */
    worker_start(runner->worker);
}

static void attend(void *data);

static gboolean on_timer(void *data)
{
    ((Runner *)data)->timer = 0;
    attend(data);
    return G_SOURCE_REMOVE;
}

static void attend_in(Runner *runner, guint delay_ms)
{
    g_clear_handle_id(&runner->timer, g_source_remove);
    runner->timer = g_timeout_add(delay_ms, on_timer, runner);
}

static void attend(void *data)
{
    Runner *runner = data;

    if (runner->batch) {
        if (!deliver(runner)) {
            attend_in(runner, RETRY_MS);
            return;
        }
        if (runner->batch->is_abandoned)
            means_clear(&runner->means);
        g_clear_pointer(&runner->batch, batch_free);
    }
    runner->batch = batch_take(dag_find(runner->sched, runner->dag));
    if (runner->batch) {
        start(runner);
    } else if (runner->lingers) {
        g_hash_table_remove(runner->sched->dags->runners,
                            GUINT_TO_POINTER(job_id_cluster(runner->dag)));
    } else {
        runner->lingers = true;
        attend_in(runner, LINGER_MS);
    }
}

static Runner *runner_of(const Dag *dag)
{
    return g_hash_table_lookup(dag->sched->dags->runners,
                               GUINT_TO_POINTER(job_id_cluster(dag->id)));
}

void runner_wake(const Dag *dag)
{
    Runner *runner = runner_of(dag);

    if (!runner) {
        runner = g_new(Runner, 1);
        *runner = (Runner){dag->sched, dag->id, .worker = worker_new(work, attend, runner)};
        g_hash_table_insert(dag->sched->dags->runners, GUINT_TO_POINTER(job_id_cluster(dag->id)),
                            runner);
    }
    if (!runner->batch)
        attend_in(runner, 0);
}

void runner_abandon(const Dag *dag)
{
    Runner *runner = runner_of(dag);

    if (runner && runner->batch) {
        runner->batch->is_abandoned = true;
        user_files_cancel(runner->means.files);
    }
}

void runner_free(void *data)
{
    Runner *runner = data;

    if (runner->means.files)
        user_files_cancel(runner->means.files);
    worker_free(runner->worker);
    g_clear_handle_id(&runner->timer, g_source_remove);
    g_clear_pointer(&runner->batch, batch_free);
    means_clear(&runner->means);
    g_free(runner);
}
