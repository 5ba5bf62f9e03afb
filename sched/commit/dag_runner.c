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
    GPtrArray *submits;
    char *rescue_text; /* NULL unless that is the work */
    char *rescue_path;
    GError *rescue_failure;
    bool heeds_halt_file;
    bool is_halted;
    bool is_abandoned;
} DagWork;

typedef struct {
    Sched *sched;
    JobId dag;
    Worker *worker;
    guint timer;
    SubmitAccess access; /* all NULL, or for the context of the last work */
    DagWork *work;
    bool lingers;
} Runner;

static void work_free(DagWork *work)
{
    g_ptr_array_unref(work->submits);
    dag_plan_unref(work->plan);
    context_unref(work->context);
    g_free(work->rescue_text);
    g_free(work->rescue_path);
    g_clear_error(&work->rescue_failure);
    g_free(work);
}

/* NULL if there is nothing to do. */
static DagWork *work_take(Dag *dag)
{
    bool rescues = dag && dag_note(dag, NOTE_DAG_STAGE) == STAGE_RESCUE;

    if (!dag || (!rescues && dag->launches.length == 0))
        return NULL;

    DagWork *work = g_new0(DagWork, 1);
    work->plan = dag_plan_ref(dag->plan);
    work->context = context_ref((Context *)job_context(dag_job(dag)));
    work->submits = g_ptr_array_new_with_free_func(node_submit_free);
    work->rescue_text = rescues ? rescue_text(dag) : NULL;
    work->heeds_halt_file = dag_note(dag, NOTE_DAG_STAGE) == STAGE_NODES;
    work->is_halted = dag_is_winding_down(dag);
    while (dag->launches.length > 0 && work->submits->len < NODE_SUBMITS_AT_ONCE)
        g_ptr_array_add(work->submits, node_submit_new(g_queue_pop_head(&dag->launches)));
    return work;
}

/* A halt lets nodes that have run their jobs finish. */
static bool is_wanted(const DagWork *work, const NodeSubmit *submit)
{
    return !work->is_halted || submit->is_post;
}

static void do_work(void *data)
{
    Runner *runner = data;
    DagWork *work = runner->work;

    if (work->heeds_halt_file && dag_halt_file_exists(runner->access.files, work->plan))
        work->is_halted = true;
    for (guint i = 0; i < work->submits->len; i++)
        if (is_wanted(work, work->submits->pdata[i]))
            node_submit_read(work->submits->pdata[i], &runner->access);
    if (work->rescue_text)
        rescue_write(runner->access.files, work->plan->source.path, work->rescue_text,
                     &work->rescue_path, &work->rescue_failure);
}

static void report_rescue(const DagWork *work, Dag *dag)
{
    Job *job = dag_job(dag);

    if (work->rescue_failure)
        job_set_string(job, NOTE_DAG_RESCUE_PROBLEM, work->rescue_failure->message);
    else
        job_set_string(job, NOTE_DAG_RESCUE, work->rescue_path);
    dag_wrap_up(dag);
}

static int apply(const DagWork *work, Dag *dag)
{
    for (guint i = 0; i < work->submits->len; i++)
        if (node_submit_add_jobs(work->submits->pdata[i], dag) < 0)
            return -EAGAIN;
    for (guint i = 0; i < work->submits->len; i++) {
        const NodeSubmit *submit = work->submits->pdata[i];
        if (is_wanted(work, submit))
            node_submit_report(submit, dag);
        else
            node_halted(&dag->nodes[submit->node->index]);
    }
    if (work->rescue_text)
        report_rescue(work, dag);
    return 0;
}

/* False if the store cannot be written. A refused submission is a failed one the next time round.
 */
static bool deliver(const Runner *runner)
{
    int result = -EAGAIN;

    while (result == -EAGAIN && (result = sched_begin(runner->sched, NULL)) == 0) {
        Dag *dag = dag_find(runner->sched, runner->dag);
        if (dag && !runner->work->is_abandoned)
            result = apply(runner->work, dag);
        result = transaction_finish(runner->sched, result, SYNC_SOON, NULL);
    }
    return result == 0;
}

static void access_clear(SubmitAccess *access)
{
    g_clear_pointer(&access->files, user_files_free);
    g_clear_pointer(&access->submitter, context_unref);
    g_clear_pointer(&access->last_given, context_unref);
}

static void start(Runner *runner)
{
    Context *context = runner->work->context;

    if (runner->access.submitter != context) {
        access_clear(&runner->access);
        runner->access = (SubmitAccess){user_files_new(context), .submitter = context_ref(context)};
    }
    runner->lingers = false;
    g_clear_handle_id(&runner->timer, g_source_remove); /* delivering may have woken it */
    worker_start(runner->worker);
}

static void advance(void *data);

static gboolean on_timer(void *data)
{
    ((Runner *)data)->timer = 0;
    advance(data);
    return G_SOURCE_REMOVE;
}

static void advance_in(Runner *runner, guint delay_ms)
{
    g_clear_handle_id(&runner->timer, g_source_remove);
    runner->timer = g_timeout_add(delay_ms, on_timer, runner);
}

static void advance(void *data)
{
    Runner *runner = data;

    if (runner->work) {
        if (!deliver(runner)) {
            advance_in(runner, RETRY_MS);
            return;
        }
        if (runner->work->is_abandoned)
            access_clear(&runner->access);
        g_clear_pointer(&runner->work, work_free);
    }
    runner->work = work_take(dag_find(runner->sched, runner->dag));
    if (runner->work) {
        start(runner);
    } else if (runner->lingers) {
        g_hash_table_remove(runner->sched->dags->runners,
                            GUINT_TO_POINTER(job_id_cluster(runner->dag)));
    } else {
        runner->lingers = true;
        advance_in(runner, LINGER_MS);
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
        *runner = (Runner){dag->sched, dag->id, .worker = worker_new(do_work, advance, runner)};
        g_hash_table_insert(dag->sched->dags->runners, GUINT_TO_POINTER(job_id_cluster(dag->id)),
                            runner);
    }
    if (!runner->work)
        advance_in(runner, 0);
}

void runner_abandon(const Dag *dag)
{
    Runner *runner = runner_of(dag);

    if (runner && runner->work) {
        runner->work->is_abandoned = true;
        user_files_cancel(runner->access.files);
    }
}

void runner_free(void *data)
{
    Runner *runner = data;

    if (runner->access.files)
        user_files_cancel(runner->access.files);
    worker_free(runner->worker);
    g_clear_handle_id(&runner->timer, g_source_remove);
    g_clear_pointer(&runner->work, work_free);
    access_clear(&runner->access);
    g_free(runner);
}
