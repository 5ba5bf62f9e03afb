/* The table of commands. */
#include "conf/dag/reading.h"
#include "conf/text.h"

typedef struct {
    const char *keyword;
    DagPass pass;
    int (*apply)(DagLine *line);
    const char *usage; /* for a command with no effect: what there is instead */
} DagCommand;

static int pass_over(DagLine *line)
{
    line->rest += strlen(line->rest);
    return 0;
}

static int report(DagLine *line)
{
    dag_line_warn(line, "%s has no effect here: %s", line->keyword, line->usage);
    return pass_over(line);
}

static int reject(DagLine *line)
{
    return refuse(line->error, EINVAL, "%s: %s", line->keyword, line->usage);
}

#define NODE_USAGE "NAME FILE [DIR DIRECTORY] [NOOP] [DONE]"
#define NO_PINS "splices are joined with PARENT and CHILD here"

static const DagCommand commands[] = {
    {"JOB", PASS_NODES, dag_define_job, NODE_USAGE},
    {"PARENT", PASS_SETTINGS, dag_link, "NODE... CHILD NODE..."},
    {"VARS", PASS_SETTINGS, dag_set_vars, "NODE [PREPEND|APPEND] name=\"value\"..."},
    {"RETRY", PASS_SETTINGS, dag_set_retry, "NODE COUNT [UNLESS-EXIT VALUE]"},
    {"SCRIPT", PASS_SETTINGS, dag_set_script,
     "[DEFER STATUS SECONDS] PRE|POST|HOLD NODE PROGRAM [ARGUMENT...]"},
    {"DONE", PASS_SETTINGS, dag_set_done, "NODE"},
    {"PRIORITY", PASS_SETTINGS, dag_set_priority, "NODE NUMBER"},
    {"CATEGORY", PASS_SETTINGS, dag_set_category, "NODE NAME"},
    {"MAXJOBS", PASS_SETTINGS, dag_set_max_jobs, "CATEGORY COUNT"},
    {"PRE_SKIP", PASS_SETTINGS, dag_set_pre_skip, "NODE VALUE"},
    {"ABORT-DAG-ON", PASS_SETTINGS, dag_set_abort, "NODE VALUE [RETURN VALUE]"},
    {"NODE", PASS_NODES, dag_define_job, NODE_USAGE},
    {"FINAL", PASS_NODES, dag_define_final, "NAME FILE [DIR DIRECTORY] [NOOP]"},
    {"SUBDAG", PASS_NODES, dag_define_subdag, "EXTERNAL " NODE_USAGE},
    {"SPLICE", PASS_NODES, dag_define_splice, "NAME FILE [DIR DIRECTORY]"},
    {"SUBMIT-DESCRIPTION", PASS_DESCRIPTIONS, dag_define_description, "NAME {, lines, and }"},
    {"INCLUDE", PASS_NODES, pass_over, "FILE"},
    {"SERVICE", PASS_NODES, dag_define_service, "NAME FILE [DIR DIRECTORY] [NOOP]"},
    {"PROVISIONER", PASS_NODES, dag_define_provisioner, "NAME FILE"},
    {"CONFIG", PASS_SETTINGS, report, "DAGMan's settings are not read"},
    {"DOT", PASS_SETTINGS, report, "the DAG's directory has graph.dot"},
    {"NODE_STATUS_FILE", PASS_SETTINGS, report, "the DAG's directory has progress and nodes/"},
    {"JOBSTATE_LOG", PASS_SETTINGS, report, "wait/events tells all that happens"},
    {"SAVE_POINT_FILE", PASS_SETTINGS, report, "only rescue files are written"},
    {"SET_JOB_ATTR", PASS_SETTINGS, dag_set_job_attribute, "NAME = EXPRESSION"},
    {"ENV", PASS_SETTINGS, dag_set_environment, "SET NAME=VALUE;..., or ENV GET NAME..."},
    {"REJECT", PASS_DESCRIPTIONS, reject, "the file says that it must not be run"},
    {"CONNECT", PASS_DESCRIPTIONS, reject, NO_PINS},
    {"PIN_IN", PASS_DESCRIPTIONS, reject, NO_PINS},
    {"PIN_OUT", PASS_DESCRIPTIONS, reject, NO_PINS},
};

static int refuse_unknown(const char *word, GError **error)
{
    Nearest nearest = {.typed = word};

    for (guint i = 0; i < G_N_ELEMENTS(commands); i++)
        nearest_offer(&nearest, commands[i].keyword);

    g_autofree char *cure = nearest.best ? g_strdup_printf("did you mean %s?", nearest.best) : NULL;
    return refuse_with_cure(error, EINVAL, cure, "\"%.100s\" is no DAG command", word);
}

int dag_statement_carry_out(DagScope *scope, const DagStatement *statement, GError **error)
{
    g_autofree char *words = g_strdup(statement->text);
    DagLine line = {.scope = scope, .statement = statement, .rest = words, .error = error};
    const char *word = dag_word(&line.rest);
    const DagCommand *command = NULL;

    if (!word)
        return 0;
    for (guint i = 0; !command && i < G_N_ELEMENTS(commands); i++)
        if (dag_word_is(word, commands[i].keyword))
            command = &commands[i];
    if (!command)
        return refuse_unknown(word, error);
    if (command->pass != scope->pass)
        return 0;
    line.keyword = command->keyword;
    line.usage = command->usage;

    int result = command->apply(&line);
    if (result == 0 && dag_word(&line.rest))
        result = dag_line_misused(&line);
    if (result != -EINVAL || !scope->reading->is_stored)
        return result;
    /* The release that stored this DAG passed over some lines that are refused now. */
    g_clear_error(error);
    dag_line_warn(&line, "this %s line has no effect", line.keyword);
    return 0;
}

static void splice_free(void *splice)
{
    g_ptr_array_unref(((DagSplice *)splice)->first);
    g_ptr_array_unref(((DagSplice *)splice)->last);
    g_free(splice);
}

int dag_scope_read(DagScope *scope, const char *path, GError **error)
{
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    g_autoptr(GHashTable) splices =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, splice_free);
    g_autoptr(GHashTable) descriptions =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    int result = 0;

    scope->nodes = nodes;
    scope->splices = splices;
    scope->descriptions = descriptions;
    for (scope->pass = 0; result == 0 && scope->pass < PASS_COUNT; scope->pass++)
        result = dag_statements_read(scope, path, scope->depth, error);
    return result;
}
