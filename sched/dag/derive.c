/* What follows from the records: who waits for whom, and how each node is shown. */
#include "sched/core/hooks.h"
#include "sched/dag/model.h"

static Shown shown_when_queued(const Node *node)
{
    const guint *counts = node->member_counts;

    if (counts[MEMBER_STUCK] > 0 && counts[MEMBER_BUSY] + counts[MEMBER_IDLE] == 0)
        return SHOWN_HELD;
    if (node->record.step != NODE_JOB)
        return node->record.step == NODE_PRE ? SHOWN_PRE : SHOWN_POST;
    return counts[MEMBER_IDLE] > 0 && counts[MEMBER_BUSY] == 0 ? SHOWN_IDLE : SHOWN_RUNNING;
}

void node_show(Node *node)
{
    static const Shown by_phase[] = {[PHASE_WAITING] = SHOWN_WAITING,
                                     [PHASE_READY] = SHOWN_READY,
                                     [PHASE_DONE] = SHOWN_DONE,
                                     [PHASE_FAILED] = SHOWN_FAILED};
    gint64 phase = node->record.phase;
    Shown shown = node->plan->is_service  ? SHOWN_SERVICE
                  : phase == PHASE_QUEUED ? shown_when_queued(node)
                  : node->is_futile       ? SHOWN_FUTILE
                                          : by_phase[phase];

    if (node->listing.data && shown == node->shown)
        return;
    if (node->listing.data)
        g_queue_unlink(&node->dag->shown[node->shown], &node->listing);
    node->shown = shown;
    node->listing.data = node;
    g_queue_push_tail_link(&node->dag->shown[shown], &node->listing);
}

void node_make_due(Node *node)
{
    if (!node->is_due)
        g_queue_push_tail(&node->dag->due, node);
    node->is_due = true;
}

static void unmap_clusters(const Node *node)
{
    for (guint i = 0; i < G_N_ELEMENTS(node->clusters); i++)
        if (node->clusters[i])
            g_hash_table_remove(node->dag->sched->dags->nodes, GUINT_TO_POINTER(node->clusters[i]));
}

static void map_clusters(Node *node)
{
    Sched *sched = node->dag->sched;
    const guint32 wanted[] = {(guint32)node->record.cluster, (guint32)node->record.job_cluster};

    unmap_clusters(node);
    for (guint i = 0; i < G_N_ELEMENTS(wanted); i++) {
        guint32 old = node->clusters[i];
        if (old && old != wanted[0] && old != wanted[1])
            cluster_unsettle(sched, old);
        if (wanted[i])
            g_hash_table_insert(sched->dags->nodes, GUINT_TO_POINTER(wanted[i]), node);
        node->clusters[i] = wanted[i];
    }
}

void node_derive(Node *node)
{
    map_clusters(node);
    members_derive(node);
    throttles_derive(node);
    node_show(node);
}

static Node *child_of(const Dag *dag, const DagLink *link, guint index)
{
    return &dag->nodes[((const DagNode *)link->children->pdata[index])->index];
}

static void free_children(const Node *node)
{
    const GPtrArray *below = node->plan->below;

    for (guint i = 0; below && i < below->len; i++) {
        const DagLink *link = below->pdata[i];
        if (--node->dag->links[link->index].unmet > 0)
            continue;
        for (guint j = 0; j < link->children->len; j++)
            if (--child_of(node->dag, link, j)->unmet == 0)
                node_make_due(child_of(node->dag, link, j));
    }
}

static void mark_children_futile(const Dag *dag, const DagLink *link, GPtrArray *futile)
{
    if (dag->links[link->index].is_futile)
        return;
    dag->links[link->index].is_futile = true;
    for (guint i = 0; i < link->children->len; i++) {
        Node *child = child_of(dag, link, i);
        if (!child->is_futile && child->record.phase == PHASE_WAITING) {
            child->is_futile = true;
            node_show(child);
            g_ptr_array_add(futile, child);
        }
    }
}

static void mark_descendants_futile(Node *node)
{
    g_autoptr(GPtrArray) futile = g_ptr_array_new();

    g_ptr_array_add(futile, node);
    for (guint next = 0; next < futile->len; next++) {
        const GPtrArray *below = ((Node *)futile->pdata[next])->plan->below;
        for (guint i = 0; below && i < below->len; i++)
            mark_children_futile(node->dag, below->pdata[i], futile);
    }
}

void node_pass_on(Node *node)
{
    if (node->record.phase == PHASE_DONE)
        free_children(node);
    else if (node->record.phase == PHASE_FAILED)
        mark_descendants_futile(node);
}

void dag_forget_derived(Dag *dag)
{
    if (!dag->links)
        return;
    for (guint i = 0; i < dag_size(dag); i++) {
        Node *node = &dag->nodes[i];
        unmap_clusters(node);
        members_forget(node);
        *node = (Node){dag, node->plan, node->record, .is_edited = node->is_edited};
    }
    for (Shown shown = 0; shown < SHOWN_COUNT; shown++)
        g_queue_init(&dag->shown[shown]);
    g_queue_clear(&dag->due);
    throttles_clear(dag);
    g_clear_pointer(&dag->links, g_free);
}

void dag_derive_under_way(Dag *dag)
{
    dag->sched->hooks->abandon_runner(dag);
    g_queue_clear(&dag->launches);
    for (guint i = 0; i < dag_size(dag); i++)
        if (dag->nodes[i].is_launching || dag->nodes[i].record.phase == PHASE_QUEUED)
            node_derive(&dag->nodes[i]);
}

void dag_derive(Dag *dag)
{
    const GPtrArray *links = dag->plan->links;

    dag->sched->hooks->abandon_runner(dag);
    dag_forget_derived(dag);
    throttles_init(dag);
    /* One to spare, so that it is never NULL. */
    dag->links = g_new0(Link, links->len + 1);
    for (guint i = 0; i < links->len; i++)
        dag->links[i].unmet = ((const DagLink *)links->pdata[i])->parents->len;
    for (guint i = 0; i < dag_size(dag); i++) {
        Node *node = &dag->nodes[i];
        node->unmet = node->plan->above ? node->plan->above->len : 0;
        node_derive(node);
        if (node->record.phase == PHASE_READY ||
            (node->record.phase == PHASE_WAITING && node->unmet == 0))
            node_make_due(node);
    }
    for (guint i = 0; i < dag_size(dag); i++)
        node_pass_on(&dag->nodes[i]);
}
