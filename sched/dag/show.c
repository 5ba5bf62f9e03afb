/* A DAG's files: nodes/, progress and graph.dot. */
#include "conf/text.h"
#include "sched/dag/model.h"

#define GRAPH_PART_BYTES 65536

static const struct {
    const char *word;
    const char *colour;
} looks[SHOWN_COUNT] = {
    [SHOWN_WAITING] = {"waiting", "white"},    [SHOWN_READY] = {"ready", "lightyellow"},
    [SHOWN_PRE] = {"pre", "lightcyan"},        [SHOWN_IDLE] = {"idle", "khaki"},
    [SHOWN_RUNNING] = {"running", "skyblue"},  [SHOWN_POST] = {"post", "lightcyan"},
    [SHOWN_HELD] = {"held", "orange"},         [SHOWN_DONE] = {"done", "palegreen"},
    [SHOWN_FAILED] = {"failed", "salmon"},     [SHOWN_FUTILE] = {"futile", "lightgray"},
    [SHOWN_SERVICE] = {"service", "lavender"},
};

static const Dag *dag_of(const Job *job)
{
    return dag_find(job_sched(job), job->id);
}

const DagPlan *job_dag_plan(const Job *job)
{
    return dag_of(job)->plan;
}

const char *job_dag_node_state(const Job *job, const DagNode *node)
{
    return looks[dag_of(job)->nodes[node->index].shown].word;
}

const Job *job_dag_node_job(const Job *job, const DagNode *node)
{
    const NodeRecord *record = &dag_of(job)->nodes[node->index].record;
    guint32 cluster = (guint32)record->job_cluster;
    JobId culprit = (JobId)record->culprit;

    return queue_find(job_sched(job),
                      job_id_cluster(culprit) == cluster ? culprit : job_id_make(cluster, 0));
}

void job_dag_print_progress(const Job *job, GString *out)
{
    const Dag *dag = dag_of(job);

    g_string_append_printf(out, "total %u\n", dag_total(dag));
    for (Shown shown = 0; shown < SHOWN_SERVICE; shown++)
        g_string_append_printf(out, "%s %u\n", looks[shown].word, dag->shown[shown].length);
}

static void print_name(const DagNode *node, GString *out)
{
    g_autofree char *safe = text_safe(node->name);

    g_string_append_c(out, '"');
    for (const char *letter = safe; *letter; letter++) {
        if (*letter == '"' || *letter == '\\')
            g_string_append_c(out, '\\');
        g_string_append_c(out, *letter);
        /* Graphviz reads HTML's entities in any label. */
        if (*letter == '&')
            g_string_append(out, "amp;");
    }
    g_string_append_c(out, '"');
}

/* A NULL end is the link's own point, whose name has a blank, as no node's can. */
static void print_edge(const DagLink *link, const DagNode *from, const DagNode *to, GString *out)
{
    const DagNode *ends[] = {from, to};

    for (guint i = 0; i < G_N_ELEMENTS(ends); i++) {
        g_string_append(out, i == 0 ? "  " : " -> ");
        if (ends[i])
            print_name(ends[i], out);
        else
            g_string_append_printf(out, "\"join %u\"", link->index);
    }
    g_string_append(out, ";\n");
}

/* Many parents of many children meet at a point, which keeps the text in proportion. */
static void print_link(const DagLink *link, GString *out)
{
    const GPtrArray *parents = link->parents;
    const GPtrArray *children = link->children;

    if ((guint64)parents->len * children->len <= 4 * ((guint64)parents->len + children->len)) {
        for (guint i = 0; i < parents->len; i++)
            for (guint j = 0; j < children->len; j++)
                print_edge(link, parents->pdata[i], children->pdata[j], out);
        return;
    }
    g_string_append_printf(out, "  \"join %u\" [shape=point];\n", link->index);
    for (guint i = 0; i < parents->len; i++)
        print_edge(link, parents->pdata[i], NULL, out);
    for (guint i = 0; i < children->len; i++)
        print_edge(link, NULL, children->pdata[i], out);
}

static void print_node(const Node *node, GString *out)
{
    print_name(node->plan, g_string_append(out, "  "));
    g_string_append_printf(out, " [label=\"\\N\\n%s\", fillcolor=%s];\n", looks[node->shown].word,
                           looks[node->shown].colour);
}

bool job_dag_print_graph(const Job *job, guint64 *cursor, GString *out)
{
    const Dag *dag = dag_of(job);
    const GPtrArray *links = dag->plan->links;
    gsize full = out->len + GRAPH_PART_BYTES;

    if (*cursor == 0)
        g_string_append(out, "digraph dag {\n  node [shape=box, style=\"rounded,filled\"];\n");
    for (; *cursor < dag_size(dag) + links->len; ++*cursor) {
        if (out->len >= full)
            return false;
        if (*cursor < dag_size(dag))
            print_node(&dag->nodes[*cursor], out);
        else
            print_link(links->pdata[*cursor - dag_size(dag)], out);
    }
    g_string_append(out, "}\n");
    return true;
}
