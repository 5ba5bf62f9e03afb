/* PARENT and CHILD, and the search for a cycle. */
#include "conf/dag/reading.h"

#define CYCLE_NAMES_MAX 50

static int add_end(DagLine *line, const char *name, bool is_parent, GPtrArray *ends)
{
    const DagSplice *splice = g_hash_table_lookup(line->scope->splices, name);
    const DagNode *final = line->scope->reading->plan->final;

    if (splice) {
        GPtrArray *nodes = is_parent ? splice->last : splice->first;
        if (nodes->len == 0)
            return refuse(line->error, EINVAL, "splice %s has no node to join to", name);
        g_ptr_array_extend(ends, nodes, NULL, NULL);
        line->scope->reading->memory_bytes += (gsize)nodes->len * BYTES_OF_ITEM;
        return dag_line_mention(line, nodes->len);
    }
    if (dag_word_is(name, "ALL_NODES"))
        return dag_line_misused(line);

    line->scope->reading->memory_bytes += BYTES_OF_ITEM;

    guint before = ends->len;
    int result = dag_line_find(line, name, ends);
    const DagNode *node = ends->len > before ? ends->pdata[before] : NULL;
    if (node && (node == final || node->is_service)) {
        g_ptr_array_set_size(ends, (gint)before);
        result = refuse(line->error, EINVAL, "the %s node %s cannot be a parent or a child",
                        node == final ? "FINAL" : "SERVICE", name);
    }
    /* A stored DAG may name nodes here that its release left out; the line's others count. */
    if (result == -EINVAL && line->scope->reading->is_stored) {
        g_clear_error(line->error);
        return 0;
    }
    return result;
}

int dag_link(DagLine *line)
{
    GPtrArray *links = line->scope->reading->plan->links;
    DagLink *link = g_new(DagLink, 1);
    bool is_parent = true;
    int result = dag_reading_charge(line->scope->reading, 2 * (gsize)BYTES_OF_LIST, line->error);

    *link = (DagLink){links->len, g_ptr_array_sized_new(1), g_ptr_array_sized_new(1)};
    g_ptr_array_add(links, link);
    for (const char *word; result == 0 && (word = dag_word(&line->rest));) {
        if (is_parent && dag_word_is(word, "CHILD"))
            is_parent = false;
        else
            result = add_end(line, word, is_parent, is_parent ? link->parents : link->children);
    }
    if (result == 0 && (link->parents->len == 0 || link->children->len == 0))
        return dag_line_misused(line);
    for (guint i = 0; result == 0 && i < link->parents->len; i++)
        result = dag_line_add(line, &((DagNode *)link->parents->pdata[i])->below, link);
    for (guint i = 0; result == 0 && i < link->children->len; i++)
        result = dag_line_add(line, &((DagNode *)link->children->pdata[i])->above, link);
    return result;
}

/* What each node and link would still wait for once all that can run has run. */
typedef struct {
    guint *of_node;
    guint *of_link;
} Unmet;

static void run_on_paper(const DagPlan *plan, Unmet unmet)
{
    g_autoptr(GPtrArray) ready = g_ptr_array_new();

    for (guint i = 0; i < plan->links->len; i++)
        unmet.of_link[i] = ((DagLink *)plan->links->pdata[i])->parents->len;
    for (guint i = 0; i < plan->nodes->len; i++) {
        DagNode *node = plan->nodes->pdata[i];
        unmet.of_node[i] = node->above ? node->above->len : 0;
        if (!node->above)
            g_ptr_array_add(ready, node);
    }
    for (guint next = 0; next < ready->len; next++) {
        const DagNode *node = ready->pdata[next];
        for (guint i = 0; node->below && i < node->below->len; i++) {
            const DagLink *link = node->below->pdata[i];
            if (--unmet.of_link[link->index] > 0)
                continue;
            for (guint j = 0; j < link->children->len; j++)
                if (--unmet.of_node[((DagNode *)link->children->pdata[j])->index] == 0)
                    g_ptr_array_add(ready, link->children->pdata[j]);
        }
    }
}

/* A node that can never run has a parent that cannot either. */
static const DagNode *blocked_parent(const DagNode *node, Unmet unmet)
{
    DagLink **link = (DagLink **)node->above->pdata;

    while (unmet.of_link[(*link)->index] == 0)
        link++;

    DagNode **parent = (DagNode **)(*link)->parents->pdata;
    while (unmet.of_node[(*parent)->index] == 0)
        parent++;
    return *parent;
}

static int refuse_cycle(const DagPlan *plan, const DagNode *node, Unmet unmet, GError **error)
{
    g_autoptr(GHashTable) child_of = g_hash_table_new(NULL, NULL);
    g_autoptr(GString) names = g_string_new(NULL);

    for (bool is_new = true; is_new;) {
        const DagNode *parent = blocked_parent(node, unmet);
        is_new = g_hash_table_insert(child_of, (void *)parent, (void *)node);
        node = parent;
    }

    const DagNode *each = node;
    for (guint count = 0; count == 0 || each != node; count++) {
        if (count <= CYCLE_NAMES_MAX)
            g_string_append_printf(names, "%s -> ", count < CYCLE_NAMES_MAX ? each->name : "...");
        each = g_hash_table_lookup(child_of, each);
    }
    return refuse_with_cure(error, EINVAL, "take one of those out of its PARENT line",
                            "%s has a cycle: %s%s", plan->source.path, names->str, node->name);
}

int dag_check_cycles(const DagPlan *plan, GError **error)
{
    Unmet unmet = {g_new0(guint, plan->nodes->len), g_new0(guint, plan->links->len)};
    int result = 0;

    run_on_paper(plan, unmet);
    for (guint i = 0; result == 0 && i < plan->nodes->len; i++)
        if (unmet.of_node[i] > 0)
            result = refuse_cycle(plan, plan->nodes->pdata[i], unmet, error);
    g_free(unmet.of_node);
    g_free(unmet.of_link);
    return result;
}
