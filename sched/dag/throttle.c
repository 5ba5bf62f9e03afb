/* Which ready steps may go, and in what order. A node whose category is full steps aside into the
 * category's queue, and comes back when there is room, so no node is passed over again and again.
 */
#include "sched/core/hooks.h"
#include "sched/core/index.h"
#include "sched/dag/model.h"

/* DAGMan's own bounds: they keep a wide DAG from flooding the queue. */
#define IDLE_NODES_MAX 1000
#define SCRIPTS_MAX 40

static Throttle throttle_new(gint64 most)
{
    return (Throttle){.most = most, .queue = g_sequence_new(NULL)};
}

void throttles_init(Dag *dag)
{
    const GPtrArray *categories = dag->plan->categories;

    dag->jobs = throttle_new(0);
    dag->services = throttle_new(0);
    dag->scripts = throttle_new(SCRIPTS_MAX);
    dag->categories = g_new(Throttle, categories->len);
    for (guint i = 0; i < categories->len; i++)
        dag->categories[i] = throttle_new(((const DagCategory *)categories->pdata[i])->most);
    dag->deferred = g_sequence_new(NULL);
    dag->launching = 0;
}

void throttles_clear(Dag *dag)
{
    g_sequence_free(dag->jobs.queue);
    g_sequence_free(dag->services.queue);
    g_sequence_free(dag->scripts.queue);
    for (guint i = 0; i < dag->plan->categories->len; i++)
        g_sequence_free(dag->categories[i].queue);
    g_free(dag->categories);
    g_sequence_free(dag->deferred);
    g_queue_clear(&dag->launches);
}

static int compare_turns(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    const Node *left = a;
    const Node *right = b;

    if (left->not_before_us != right->not_before_us)
        return left->not_before_us < right->not_before_us ? -1 : 1;
    if (left->plan->priority != right->plan->priority)
        return left->plan->priority > right->plan->priority ? -1 : 1;
    return (left > right) - (left < right);
}

static void join(Node *node, GSequence *queue)
{
    g_clear_pointer(&node->place, g_sequence_remove);
    node->place = g_sequence_insert_sorted(queue, node, compare_turns, NULL);
}

static Node *first_in(GSequence *queue)
{
    return g_sequence_is_empty(queue) ? NULL : g_sequence_get(g_sequence_get_begin_iter(queue));
}

static bool is_full(const Throttle *throttle)
{
    return throttle && throttle->most > 0 && throttle->used >= throttle->most;
}

static Throttle *throttle_of(const Node *node)
{
    if (node->plan->is_service)
        return &node->dag->services;
    return node->record.step == NODE_JOB ? &node->dag->jobs : &node->dag->scripts;
}

static Throttle *category_of(const Node *node)
{
    const DagCategory *category = node->plan->category;

    return category && node->record.step == NODE_JOB ? &node->dag->categories[category->index]
                                                     : NULL;
}

static void take_room(Node *node)
{
    node->throttles[0] = throttle_of(node);
    node->throttles[1] = category_of(node);
    for (guint i = 0; i < G_N_ELEMENTS(node->throttles) && node->throttles[i]; i++)
        node->throttles[i]->used++;
}

static void give_room_back(Node *node)
{
    Node *next = node->throttles[1] ? first_in(node->throttles[1]->queue) : NULL;

    for (guint i = 0; i < G_N_ELEMENTS(node->throttles) && node->throttles[i]; i++) {
        node->throttles[i]->used--;
        node->throttles[i] = NULL;
    }
    if (next)
        join(next, throttle_of(next)->queue);
}

void throttles_derive(Node *node)
{
    node->dag->launching -= node->is_launching;
    node->is_launching = false;
    g_clear_pointer(&node->place, g_sequence_remove);
    give_room_back(node);
    if (node->record.phase == PHASE_QUEUED)
        take_room(node);
    else if (node->record.phase == PHASE_READY)
        join(node, node->not_before_us ? node->dag->deferred : throttle_of(node)->queue);
}

static void launch(Node *node)
{
    g_clear_pointer(&node->place, g_sequence_remove);
    take_room(node);
    node->is_launching = true;
    node->dag->launching++;
    g_queue_push_tail(&node->dag->launches, node);
}

static void end_deferrals(Dag *dag)
{
    for (Node *node; (node = first_in(dag->deferred));) {
        if (node->not_before_us > sched_now_us(dag->sched)) {
            job_wake_at(dag_job(dag), node->not_before_us);
            return;
        }
        node->not_before_us = 0;
        join(node, throttle_of(node)->queue);
    }
}

static bool has_enough_idle(const Dag *dag)
{
    gint64 most = dag_note(dag, ATTR_DAGMan_MaxIdle);

    return dag->shown[SHOWN_IDLE].length + dag->launching >= IDLE_NODES_MAX ||
           (most > 0 && dag->member_counts[MEMBER_IDLE] + dag->launching >= most);
}

void throttles_launch(Dag *dag)
{
    Node *node;

    end_deferrals(dag);
    while ((node = first_in(dag->services.queue)))
        launch(node);
    while (!is_full(&dag->scripts) && (node = first_in(dag->scripts.queue)))
        launch(node);
    dag->jobs.most = dag_note(dag, ATTR_DAGMan_MaxJobs);
    while (!is_full(&dag->jobs) && !has_enough_idle(dag) && (node = first_in(dag->jobs.queue))) {
        if (is_full(category_of(node)))
            join(node, category_of(node)->queue);
        else
            launch(node);
    }
    if (dag->launches.length > 0)
        dag->sched->hooks->wake_runner(dag);
}
