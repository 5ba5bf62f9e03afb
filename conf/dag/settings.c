/* The commands that say more about a node, or about ALL_NODES. The last to speak wins. */
#include "conf/backport.h"
#include "conf/dag/reading.h"

#define NAME_LETTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_."

static int take_nodes(DagLine *line, GPtrArray **nodes)
{
    *nodes = g_ptr_array_new();
    return dag_line_find(line, dag_word(&line->rest), *nodes);
}

static DagNode *node_at(const GPtrArray *nodes, guint index)
{
    return nodes->pdata[index];
}

/* Turns `name="value"` into a line of a submit description. */
static int take_variable(DagLine *line, GString *out)
{
    char *at = line->rest;
    gsize length = (*at == '+') + strspn(at + (*at == '+'), NAME_LETTERS);

    g_string_append_len(out, at, (gssize)length);
    if (g_ascii_strcasecmp(out->str, "queue") == 0)
        return refuse(line->error, EINVAL, "a variable cannot be called queue");
    at += length + strspn(at + length, " \t");
    if (length == 0 || *at != '=')
        return dag_line_misused(line);
    at += 1 + strspn(at + 1, " \t");
    if (*at++ != '"')
        return dag_line_misused(line);
    for (g_string_append(out, " = "); *at != '"'; at++) {
        if (!*at)
            return refuse(line->error, EINVAL, "a value of VARS has no closing quote");
        at += *at == '\\' && (at[1] == '"' || at[1] == '\\');
        g_string_append_c(out, *at);
    }
    line->rest = at + 1;
    return 0;
}

int dag_set_vars(DagLine *line)
{
    g_autoptr(GPtrArray) nodes = NULL;
    int result = take_nodes(line, &nodes);
    bool appends =
        !dag_take_keyword(&line->rest, "PREPEND") && dag_take_keyword(&line->rest, "APPEND");

    for (bool first = true; result == 0; first = false) {
        line->rest += strspn(line->rest, " \t");
        if (!*line->rest && !first)
            break;

        g_autoptr(GString) text = g_string_new(NULL);
        result = take_variable(line, text);
        if (result == 0 && !first)
            result = dag_line_mention(line, nodes->len);

        const char *kept = dag_line_keep(line, text->str);
        for (guint i = 0; result == 0 && i < nodes->len; i++)
            result = dag_line_add(
                line, appends ? &node_at(nodes, i)->appended : &node_at(nodes, i)->prepended, kept);
    }
    return result;
}

/* A command of the form `NODE NUMBER [KEYWORD NUMBER]`, and the members that it sets. */
typedef struct {
    int least;
    gsize member;
    const char *keyword;
    gsize second_member;
} Numbers;

static int set_numbers(DagLine *line, Numbers form)
{
    g_autoptr(GPtrArray) nodes = NULL;
    int first = 0;
    int second = DAG_NO_VALUE;
    int result = take_nodes(line, &nodes);

    if (result == 0)
        result = dag_line_number(line, form.least, &first);
    if (result == 0 && form.keyword && dag_take_keyword(&line->rest, form.keyword))
        result = dag_line_number(line, G_MININT, &second);
    for (guint i = 0; result == 0 && i < nodes->len; i++) {
        G_STRUCT_MEMBER(int, nodes->pdata[i], form.member) = first;
        if (form.keyword)
            G_STRUCT_MEMBER(int, nodes->pdata[i], form.second_member) = second;
    }
    return result;
}

int dag_set_retry(DagLine *line)
{
    return set_numbers(line, (Numbers){0, offsetof(DagNode, retries), "UNLESS-EXIT",
                                       offsetof(DagNode, unless_exit)});
}

int dag_set_abort(DagLine *line)
{
    return set_numbers(line, (Numbers){G_MININT, offsetof(DagNode, abort_on), "RETURN",
                                       offsetof(DagNode, abort_return)});
}

int dag_set_pre_skip(DagLine *line)
{
    return set_numbers(line, (Numbers){1, .member = offsetof(DagNode, pre_skip)});
}

int dag_set_priority(DagLine *line)
{
    return set_numbers(line, (Numbers){G_MININT, .member = offsetof(DagNode, priority)});
}

/* A name that starts with + is the same category in every splice. */
static DagCategory *take_category(DagLine *line)
{
    DagReading *reading = line->scope->reading;
    const char *word = dag_word(&line->rest);

    if (!word)
        return NULL;

    const char *name = *word == '+' ? dag_line_keep(line, word) : dag_line_scoped(line, word);
    DagCategory *category = g_hash_table_lookup(reading->categories, name);
    if (!category) {
        reading->memory_bytes += BYTES_OF_SMALL;
        category = g_new(DagCategory, 1);
        *category = (DagCategory){reading->plan->categories->len, name, -1};
        g_ptr_array_add(reading->plan->categories, category);
        g_hash_table_insert(reading->categories, (char *)name, category);
    }
    return category;
}

int dag_set_category(DagLine *line)
{
    g_autoptr(GPtrArray) nodes = NULL;
    int result = take_nodes(line, &nodes);
    const DagCategory *category = take_category(line);

    for (guint i = 0; i < nodes->len; i++)
        node_at(nodes, i)->category = category;
    return result == 0 && !category ? dag_line_misused(line) : result;
}

int dag_set_max_jobs(DagLine *line)
{
    DagCategory *category = take_category(line);

    return category ? dag_line_number(line, 1, &category->most) : dag_line_misused(line);
}

int dag_set_done(DagLine *line)
{
    g_autoptr(GPtrArray) nodes = NULL;
    int result = take_nodes(line, &nodes);

    for (guint i = 0; i < nodes->len; i++) {
        DagNode *node = node_at(nodes, i);
        if (node == line->scope->reading->plan->final)
            dag_line_warn(line, "DONE has no effect on the FINAL node, which always runs");
        else
            *(line->scope->is_rescue ? &node->is_rescued : &node->is_done) = true;
    }
    return result;
}

int dag_set_job_attribute(DagLine *line)
{
    char *name = line->rest + strspn(line->rest, " \t");
    char *sign = name + strspn(name, NAME_LETTERS);
    g_autoptr(Expr) expr = NULL;

    sign += strspn(sign, " \t");
    if (sign == name || *sign != '=')
        return dag_line_misused(line);

    int result = expr_parse(sign + 1, &expr, line->error);
    if (result < 0)
        return result;

    g_autoptr(GString) text = g_string_prepend(g_string_new(name), "MY.");
    string_replace(text, "$", "$(DOLLAR)");
    line->rest += strlen(line->rest);
    return dag_line_add(line, &line->scope->reading->plan->settings,
                        dag_line_keep(line, text->str));
}

/* GET asks for what is always so: a DAG has all of its submitter's environment. */
int dag_set_environment(DagLine *line)
{
    bool sets = dag_take_keyword(&line->rest, "SET");
    int result = 0;

    if (!sets && !dag_take_keyword(&line->rest, "GET"))
        return dag_line_misused(line);

    /* A mark of punctuation at the start takes the place of the semicolon. */
    char *text = g_strstrip(line->rest);
    char separator[] = {g_ascii_ispunct(*text) && *text != '_' ? *text : ';', '\0'};
    g_auto(GStrv) entries = g_strsplit(text, separator, -1);
    if (!*text)
        return dag_line_misused(line);
    for (char **entry = entries; sets && result == 0 && *entry; entry++) {
        if (!*g_strstrip(*entry))
            continue;
        result = **entry == '=' || !strchr(*entry, '=')
                     ? dag_line_misused(line)
                     : dag_line_add(line, &line->scope->reading->plan->variables,
                                    dag_line_keep(line, *entry));
    }
    line->rest = text + strlen(text);
    return result;
}
