/* A node's submit description, with the macros that DAGMan gives it. */
#include "conf/backport.h"
#include "conf/dag/dag.h"

char *dag_node_parents(const DagNode *node, gsize most)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    GString *names = g_string_new(NULL);

    for (guint i = 0; node->above && i < node->above->len && names->len <= most; i++) {
        const GPtrArray *parents = ((const DagLink *)node->above->pdata[i])->parents;
        for (guint j = 0; j < parents->len && names->len <= most; j++)
            if (g_hash_table_add(seen, parents->pdata[j]))
                g_string_append(names->len ? g_string_append_c(names, ',') : names,
                                ((const DagNode *)parents->pdata[j])->name);
    }
    return g_string_free(names, FALSE);
}

static char **macro_lines(const DagNode *node, DagMacros macros)
{
    /* A list that was cut short is too long for a value, so using it is refused. */
    g_autofree char *parents = dag_node_parents(node, SUBMIT_VALUE_MAX);
    g_autoptr(GString) lines = g_string_new(NULL);

    g_string_printf(lines, "JOB = %s", node->name);
    if (*parents)
        g_string_append_printf(lines, "\nDAG_PARENT_NAMES = %s", parents);
    string_replace(lines, "$", "$(DOLLAR)");
    g_string_append_printf(lines,
                           "\nNODE_NAME = $(JOB)\nRETRY = %d\nDAG_STATUS = %d\nFAILED_COUNT = %u\n"
                           "DAGManJobId = %u",
                           macros.retry, macros.status, macros.failed, macros.dag);
    return g_strsplit(lines->str, "\n", -1);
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

int dag_node_reader(const DagNode *node, DagMacros macros, SubmitSetup setup, SubmitReader **reader,
                    GError **error)
{
    g_auto(GStrv) own = macro_lines(node, macros);
    g_autoptr(GPtrArray) prepended = join_lines(own, node->prepended);
    g_autoptr(GPtrArray) appended = join_lines(NULL, node->appended);
    g_autofree char *text = g_strdup(node->text);
    gsize length = text ? strlen(text) : 0;

    if (!text) {
        g_autofree char *path = g_canonicalize_filename(node->file, node->directory);
        int result =
            setup.files.read(setup.files.data, path, SUBMIT_TEXT_MAX, &text, &length, error);
        if (result < 0)
            return result;
    }
    setup.directory = node->directory;
    setup.file_name = node->file;
    setup.prepended = (const char *const *)prepended->pdata;
    setup.appended = (const char *const *)appended->pdata;
    setup.queue = node->text ? "queue" : NULL;
    *reader = submit_read_whole(&setup, text, length);
    return 0;
}
