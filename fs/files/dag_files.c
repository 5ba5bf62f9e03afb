/* A DAG's nodes/, progress and graph.dot. In nodes/, %2F stands for a slash. */
#include "conf/backport.h"
#include "conf/refusal.h"
#include "fs/files/jobs.h"
#include "fs/files/root.h"
#include "fs/tree/handle.h"
#include "fs/tree/node.h"
#include "sched/dag.h"

bool dag_is_present(const Call *call)
{
    return job_is_dag(call->job);
}

int dag_show_progress(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    job_dag_print_progress(call->job, out);
    return 0;
}

static int more_graph(Handle *handle, const Call *call, GString *out)
{
    handle->exhausted = job_dag_print_graph(call->job, &handle->cursor, out);
    return 0;
}

const Source dag_graph_source = {.more = more_graph};

static char *replaced(const char *text, const char *old, const char *new)
{
    if (!strstr(text, old))
        return g_strdup(text);

    GString *out = g_string_new(text);
    string_replace(out, old, new);
    return g_string_free(out, FALSE);
}

static const DagNode *node_named(const Call *call, const char *name)
{
    GHashTable *by_name = job_dag_plan(call->job)->by_name;
    const DagNode *node = g_hash_table_lookup(by_name, name);
    g_autofree char *with_slashes = node ? NULL : replaced(name, "%2F", "/");

    return node ? node : g_hash_table_lookup(by_name, with_slashes);
}

static int show_link(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    return jobs_print_link(call, job_dag_node_job(call->job, node_named(call, call->node->name)),
                           out);
}

static int show_state(const Call *call, GString *out, GError **error G_GNUC_UNUSED)
{
    g_string_append_printf(out, "%s\n",
                           job_dag_node_state(call->job, node_named(call, call->node->name)));
    return 0;
}

/* A name turns from a file into a link, so no lookup may be reused. */
static int find_node(const Call *call, const char *name, Node **node, GError **error)
{
    static const Entry link = {NULL, MODE_LINK, ENTRY_FRESH, .show = show_link};
    static const Entry state = {NULL, MODE_READ_ONLY, ENTRY_FRESH, .show = show_state};
    const DagNode *found = node_named(call, name);

    if (!found)
        return refuse(error, ENOENT, "this DAG has no node \"%s\"", name);
    *node = node_get(call->node, job_dag_node_job(call->job, found) ? &link : &state,
                     call->node->job, name);
    return 0;
}

static void list_nodes(const Call *call, GPtrArray *names)
{
    const GPtrArray *nodes = job_dag_plan(call->job)->nodes;

    for (guint i = 0; i < nodes->len; i++)
        g_ptr_array_add(names, replaced(((const DagNode *)nodes->pdata[i])->name, "/", "%2F"));
}

const Directory dag_nodes_directory = {.find = find_node, .list = list_nodes};
