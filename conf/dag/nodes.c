/* The commands that define nodes, splices and descriptions, and finding nodes by name. */
#include "conf/backport.h"
#include "conf/dag/reading.h"

static int check_name(const DagLine *line, const char *name)
{
    const DagScope *scope = line->scope;
    const char *scoped = dag_line_scoped(line, name);
    gsize length = strlen(scoped);

    for (const char *letter = scoped; *letter; letter++) {
        length += *letter == '/' ? 2 : 0;
        if (g_ascii_iscntrl(*letter) || *letter == ' ')
            return refuse(line->error, EINVAL, "a name cannot hold a blank or a control character");
    }
    if (length > DAG_NAME_MAX)
        return refuse(line->error, EFBIG, "a name is at most %d bytes", DAG_NAME_MAX);
    if (dag_word_is(name, "PARENT") || dag_word_is(name, "CHILD") ||
        dag_word_is(name, "ALL_NODES") || !*name || *name == '"' || strcmp(name, ".") == 0 ||
        strcmp(name, "..") == 0)
        return refuse(line->error, EINVAL, "\"%s\" cannot be a name", name);
    if (g_hash_table_contains(scope->reading->plan->by_name, scoped) ||
        g_hash_table_contains(scope->splices, name))
        return refuse(line->error, EINVAL, "there is a node or splice called %s already", name);
    return 0;
}

/* What nodes and splices both start with. */
static int take_name_and_file(DagLine *line, const char **name, const char **file)
{
    *name = dag_word(&line->rest);
    *file = dag_word(&line->rest);
    return *file ? check_name(line, *name) : dag_line_misused(line);
}

/* After the word DIR. */
static int take_directory(DagLine *line, const char **directory)
{
    const char *word = dag_word(&line->rest);

    if (!word)
        return dag_line_misused(line);

    g_autofree char *path = g_canonicalize_filename(word, line->scope->directory);
    *directory = dag_line_keep(line, path);
    line->scope->reading->directory_bytes += strlen(path);
    if (line->scope->reading->directory_bytes > DAG_DIRECTORIES_MAX)
        return refuse(line->error, EFBIG, "the paths of a DAG's directories hold at most %d MiB",
                      DAG_DIRECTORIES_MAX >> 20);
    return 0;
}

static int take_options(DagLine *line, DagNode *node)
{
    int result = 0;

    while (result == 0) {
        if (dag_take_keyword(&line->rest, "DIR"))
            result = take_directory(line, &node->directory);
        else if (dag_take_keyword(&line->rest, "NOOP"))
            node->is_noop = true;
        else if (dag_take_keyword(&line->rest, "DONE"))
            node->is_done = true;
        else
            break;
    }
    return result;
}

static DagInline keep_inline(const DagLine *line)
{
    const DagStatement *statement = line->statement;
    g_autofree char *place =
        g_strdup_printf("the description at %s:%u", statement->file, statement->line);

    return (DagInline){dag_line_keep(line, place), dag_line_keep(line, statement->block)};
}

static void describe(const DagLine *line, DagNode *node, const char *file)
{
    const DagInline *named = g_hash_table_lookup(line->scope->descriptions, file);

    if (node->is_subdag || (!named && !line->statement->block)) {
        node->file = dag_line_keep(line, file);
        return;
    }

    DagInline description = line->statement->block ? keep_inline(line) : *named;
    node->file = description.place;
    node->text = description.text;
}

typedef enum {
    KIND_JOB,
    KIND_SUBDAG,
    KIND_FINAL,
    KIND_SERVICE,
} NodeKind;

static int define(DagLine *line, NodeKind kind)
{
    DagPlan *plan = line->scope->reading->plan;
    const char *name;
    const char *file;
    int result = take_name_and_file(line, &name, &file);

    if (result < 0)
        return result;
    if (plan->nodes->len >= DAG_NODES_MAX)
        return refuse(line->error, EFBIG, "a DAG has at most %d nodes", DAG_NODES_MAX);

    line->scope->reading->memory_bytes += BYTES_OF_NODE;

    DagNode *node = g_new(DagNode, 1);
    *node = (DagNode){.index = plan->nodes->len,
                      .name = dag_line_scoped(line, name),
                      .directory = line->scope->directory,
                      .is_subdag = kind == KIND_SUBDAG,
                      .is_service = kind == KIND_SERVICE,
                      .unless_exit = DAG_NO_VALUE,
                      .pre_skip = DAG_NO_VALUE,
                      .abort_on = DAG_NO_VALUE,
                      .abort_return = DAG_NO_VALUE};
    g_ptr_array_add(plan->nodes, node);
    g_hash_table_insert(plan->by_name, (char *)node->name, node);
    if (kind == KIND_FINAL)
        plan->final = node;
    else if (kind != KIND_SERVICE)
        g_ptr_array_add(line->scope->nodes, node);
    describe(line, node, file);
    result = take_options(line, node);
    return result == 0 && kind == KIND_FINAL && node->is_done ? dag_line_misused(line) : result;
}

int dag_define_job(DagLine *line)
{
    return define(line, KIND_JOB);
}

int dag_define_subdag(DagLine *line)
{
    return dag_take_keyword(&line->rest, "EXTERNAL") ? define(line, KIND_SUBDAG)
                                                     : dag_line_misused(line);
}

int dag_define_final(DagLine *line)
{
    if (*line->scope->prefix)
        return refuse(line->error, EINVAL, "a splice cannot have a FINAL node");
    if (line->scope->reading->plan->final)
        return refuse(line->error, EINVAL, "a DAG has at most one FINAL node");
    return define(line, KIND_FINAL);
}

int dag_define_service(DagLine *line)
{
    return define(line, KIND_SERVICE);
}

int dag_define_provisioner(DagLine *line)
{
    const char *name;
    const char *file;
    int result = take_name_and_file(line, &name, &file);

    if (result < 0)
        return result;
    return refuse_with_cure(line->error, EINVAL, "make it a JOB that is a PARENT of the others",
                            "PROVISIONER nodes do not run here, and the DAG would run without %s",
                            name);
}

int dag_define_description(DagLine *line)
{
    const char *name = dag_word(&line->rest);

    if (!line->statement->block)
        return dag_line_misused(line);
    dag_word(&line->rest);
    line->scope->reading->memory_bytes += BYTES_OF_SMALL;

    DagInline description = keep_inline(line);
    if (!g_hash_table_insert(line->scope->descriptions, (char *)dag_line_keep(line, name),
                             memory_dup(&description, sizeof description)))
        return refuse(line->error, EINVAL, "there is a description called %.200s already", name);
    return 0;
}

static DagSplice *splice_new(const DagPlan *plan, guint first_node)
{
    DagSplice *splice = g_new(DagSplice, 1);

    *splice = (DagSplice){g_ptr_array_new(), g_ptr_array_new()};
    for (guint i = first_node; i < plan->nodes->len; i++) {
        DagNode *node = plan->nodes->pdata[i];
        if (node->is_service)
            continue;
        if (!node->above)
            g_ptr_array_add(splice->first, node);
        if (!node->below)
            g_ptr_array_add(splice->last, node);
    }
    return splice;
}

int dag_define_splice(DagLine *line)
{
    DagScope *outer = line->scope;
    DagScope inner = {outer->reading, .directory = outer->directory, .depth = outer->depth + 1};
    guint first_node = outer->reading->plan->nodes->len;
    const char *name;
    const char *file;
    int result = take_name_and_file(line, &name, &file);

    if (result == 0 && dag_take_keyword(&line->rest, "DIR"))
        result = take_directory(line, &inner.directory);
    if (result < 0)
        return result;

    g_autofree char *prefix = g_strconcat(outer->prefix, name, "+", NULL);
    g_autofree char *path = g_canonicalize_filename(file, inner.directory);
    inner.prefix = prefix;
    result = dag_scope_read(&inner, path, line->error);
    if (result == 0)
        result = dag_reading_charge(outer->reading,
                                    3 * (gsize)BYTES_OF_LIST +
                                        2 * (gsize)BYTES_OF_ITEM *
                                            (outer->reading->plan->nodes->len - first_node),
                                    line->error);
    if (result == 0)
        g_hash_table_insert(outer->splices, (char *)dag_line_keep(line, name),
                            splice_new(outer->reading->plan, first_node));
    return result;
}

int dag_line_find(DagLine *line, const char *name, GPtrArray *nodes)
{
    const DagScope *scope = line->scope;

    if (!name)
        return dag_line_misused(line);
    if (dag_word_is(name, "ALL_NODES")) {
        g_ptr_array_extend(nodes, scope->nodes, NULL, NULL);
        return dag_line_mention(line, scope->nodes->len);
    }

    g_autofree char *scoped = g_strconcat(scope->prefix, name, NULL);
    DagNode *node = g_hash_table_lookup(scope->reading->plan->by_name, scoped);
    if (node)
        g_ptr_array_add(nodes, node);
    else if (scope->is_rescue)
        dag_line_warn(line, "the DAG no longer has a node %.200s", name);
    else if (g_hash_table_contains(scope->splices, name))
        return refuse(line->error, EINVAL, "%s is a splice, and %s takes a node", name,
                      line->keyword);
    else
        return refuse(line->error, EINVAL, "there is no node \"%.200s\"", name);
    return dag_line_mention(line, 1);
}
