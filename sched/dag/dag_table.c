/* Keeping DAGs: finding them, storing their changes, and undoing those.
 *
 * A DAG's changes go with its job's. The first since a commit raises a version in the job's ad, so
 * the job is stored, and the edited records with it. */
#include <malloc.h>

#include "exec/worker.h"
#include "sched/core/hooks.h"
#include "sched/dag/model.h"
#include "sched/store/store.h"

#define NODES_FREED_AT_ONCE 5000

typedef struct {
    Node *node;
    NodeRecord before;
} Edit;

static void edit_clear(void *data)
{
    ((Edit *)data)->node->is_edited = false;
    record_clear(&((Edit *)data)->before);
}

static void unref_plan(void *plan)
{
    dag_plan_unref(plan);
    malloc_trim(0);
}

/* A large one would hold up the loop. */
static void let_plan_go(DagPlan *plan)
{
    if (plan->nodes->len > NODES_FREED_AT_ONCE)
        worker_start_detached(unref_plan, plan);
    else
        dag_plan_unref(plan);
}

static void dag_free(void *data)
{
    Dag *dag = data;

    budget_charge(dag->budget, &dag->bytes, 0);
    dag_forget_derived(dag);
    g_array_unref(dag->edits);
    for (guint i = 0; i < dag_size(dag); i++)
        record_clear(&dag->nodes[i].record);
    g_free(dag->nodes);
    let_plan_go(dag->plan);
    g_free(dag);
}

static void forget_edits(Dag *dag)
{
    g_clear_pointer(&dag->edits, g_array_unref);
    dag->edits = g_array_new(FALSE, FALSE, sizeof(Edit));
    g_array_set_clear_func(dag->edits, edit_clear);
    dag->is_touched = false;
}

static Dag *add(const Job *job, DagPlan *plan)
{
    Dag *dag = g_new0(Dag, 1);

    dag->id = job->id;
    dag->sched = job_sched(job);
    dag->plan = dag_plan_ref(plan);
    dag->budget = &job->owner->budget;
    budget_charge(dag->budget, &dag->bytes, plan->bytes + dag_size(dag) * sizeof(Node));
    dag->nodes = g_new(Node, dag_size(dag));
    for (guint i = 0; i < dag_size(dag); i++)
        dag->nodes[i] = (Node){.dag = dag,
                               .plan = plan->nodes->pdata[i],
                               .record = record_initial(plan->nodes->pdata[i])};
    forget_edits(dag);
    g_hash_table_add(dag->sched->dags->by_id, dag);
    return dag;
}

Dag *dag_new(Job *job, DagPlan *plan)
{
    Dag *dag = add(job, plan);

    dag_touch(dag);
    dag_derive(dag);
    return dag;
}

static void undo(Dag *dag)
{
    for (guint i = 0; i < dag->edits->len; i++) {
        Edit *edit = &g_array_index(dag->edits, Edit, i);
        NodeRecord undone = edit->node->record;
        edit->node->record = edit->before;
        edit->before = undone;
    }
    forget_edits(dag);
    dag_derive(dag);
}

Dag *dag_find(Sched *sched, JobId id)
{
    Dag *dag = g_hash_table_lookup(sched->dags->by_id, &id);

    return dag && dag_job(dag) ? dag : NULL;
}

void dags_undo(Sched *sched)
{
    g_autoptr(GArray) ids = g_array_copy(sched->dags->touched);

    g_array_set_size(sched->dags->touched, 0);
    for (guint i = 0; i < ids->len; i++) {
        Dag *dag = dag_find(sched, g_array_index(ids, JobId, i));
        if (dag)
            undo(dag);
        else
            g_hash_table_remove(sched->dags->by_id, &g_array_index(ids, JobId, i));
    }
}

Node *node_of(const Job *job)
{
    Node *node =
        g_hash_table_lookup(job_sched(job)->dags->nodes, GUINT_TO_POINTER(job_id_cluster(job->id)));

    return node && dag_job(node->dag) ? node : NULL;
}

void dag_touch(Dag *dag)
{
    Job *job = dag_job(dag);

    if (!dag->is_touched) {
        job_count(job, NOTE_DAG_VERSION);
        g_array_append_val(dag->sched->dags->touched, dag->id);
    }
    dag->is_touched = true;
    job_unsettle(job);
}

NodeRecord *node_edit(Node *node)
{
    dag_touch(node->dag);
    if (!node->is_edited) {
        Edit edit = {node, node->record};
        if (edit.before.problem)
            g_ref_string_acquire(edit.before.problem);
        g_array_append_val(node->dag->edits, edit);
        node->is_edited = true;
    }
    return &node->record;
}

void node_set_problem(Node *node, const char *problem)
{
    record_clear(node_edit(node));
    node->record.problem = problem ? g_ref_string_new(problem) : NULL;
}

static void save(void *data, JobId id)
{
    Sched *sched = data;
    const Dag *dag = dag_find(sched, id);

    if (dag && !dag->is_stored)
        store_put_dag(sched->store, id, dag->plan->encoded);
    for (guint i = 0; dag && i < dag->edits->len; i++) {
        const Edit *edit = &g_array_index(dag->edits, Edit, i);
        if (record_is_untried(&edit->before) && record_is_untried(&edit->node->record))
            continue;
        g_autoptr(Ad) record = record_to_ad(&edit->node->record);
        store_put_dag_node(sched->store, id, edit->node->plan->name, record);
    }
}

static void on_job_changed(void *data, const JobChange *change)
{
    Sched *sched = data;
    Dag *dag = dag_find(sched, change->id);

    if (!change->job)
        g_hash_table_remove(sched->dags->by_id, &change->id);
    if (dag) {
        dag->is_stored = true;
        forget_edits(dag);
    }
}

static void on_committed(void *sched)
{
    g_array_set_size(((Sched *)sched)->dags->touched, 0);
}

void dags_init(Sched *sched)
{
    static const SchedObserver observer = {.job_changed = on_job_changed,
                                           .committed = on_committed};

    sched->dags = g_new(Dags, 1);
    *sched->dags = (Dags){g_hash_table_new_full(job_id_hash, g_int64_equal, dag_free, NULL),
                          g_hash_table_new(NULL, NULL),
                          g_hash_table_new_full(NULL, NULL, NULL, sched->hooks->free_runner),
                          g_array_new(FALSE, FALSE, sizeof(JobId))};
    sched_observe(sched, &observer, sched);
}

void dags_clear(Sched *sched)
{
    g_hash_table_unref(sched->dags->runners);
    g_hash_table_unref(sched->dags->by_id);
    g_hash_table_unref(sched->dags->nodes);
    g_array_unref(sched->dags->touched);
    g_free(sched->dags);
}

static bool load_plan(void *sched, JobId id, GBytes *bytes)
{
    const Job *job = queue_find(sched, id);
    g_autoptr(DagPlan) plan = NULL;

    if (!job || !job_is_dag(job) || dag_plan_decode(bytes, &plan, NULL) < 0)
        return false;
    add(job, plan)->is_stored = true;
    return true;
}

static bool load_node(void *sched, JobId id, const char *name, const Ad *record)
{
    Dag *dag = dag_find(sched, id);
    const DagNode *plan = dag ? g_hash_table_lookup(dag->plan->by_name, name) : NULL;

    return plan && record_from_ad(record, &dag->nodes[plan->index].record);
}

int dags_load(Sched *sched, GError **error)
{
    static const DagLoader loader = {load_plan, load_node};
    int result = store_load_dags(sched->store, &loader, sched, error);
    g_autoptr(GList) dags = g_hash_table_get_keys(sched->dags->by_id);

    for (GList *each = dags; result == 0 && each; each = each->next)
        dag_derive(each->data);
    store_follow_jobs(sched->store, save, sched);
    return result;
}
