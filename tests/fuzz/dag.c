/* The input is a DAG file and the files that it names. A plan must be a graph without cycles whose
 * two directions agree, and must come back the same from its stored form. */
#include "conf/dag/dag.h"
#include "tests/fuzz/support/files.h"
#include "tests/fuzz/support/fuzz.h"

static bool has(GPtrArray *array, const void *item)
{
    return array && g_ptr_array_find(array, item, NULL);
}

static void check_node(const DagPlan *plan, const DagNode *node)
{
    g_assert_true(g_hash_table_lookup(plan->by_name, node->name) == node);
    g_assert_true(*node->name && strlen(node->name) <= DAG_NAME_MAX);
    g_assert_true(g_path_is_absolute(node->directory));
    g_assert_cmpint(node->retries, >=, 0);
    g_assert_true(!node->pre || node->pre->words[0]);
    g_assert_true(!node->post || node->post->words[0]);
    g_assert_true(node != plan->final || (!node->above && !node->below));
    for (guint i = 0; node->above && i < node->above->len; i++)
        g_assert_true(has(((DagLink *)node->above->pdata[i])->children, node));
    for (guint i = 0; node->below && i < node->below->len; i++)
        g_assert_true(has(((DagLink *)node->below->pdata[i])->parents, node));
}

static void check_link(const DagLink *link)
{
    for (guint i = 0; i < link->parents->len; i++)
        g_assert_true(has(((DagNode *)link->parents->pdata[i])->below, link));
    for (guint i = 0; i < link->children->len; i++)
        g_assert_true(has(((DagNode *)link->children->pdata[i])->above, link));
}

typedef enum {
    UNSEEN,
    ON_PATH,
    LEFT,
} Visit;

static void check_no_cycle_from(const DagNode *node, Visit *visits)
{
    g_assert_cmpint(visits[node->index], !=, ON_PATH);
    if (visits[node->index] == LEFT)
        return;
    visits[node->index] = ON_PATH;
    for (guint i = 0; node->below && i < node->below->len; i++) {
        const DagLink *link = node->below->pdata[i];
        g_ptr_array_foreach(link->children, (GFunc)check_no_cycle_from, visits);
    }
    visits[node->index] = LEFT;
}

static void check_graph(const DagPlan *plan)
{
    Visit *visits = g_new0(Visit, plan->nodes->len);

    for (guint i = 0; i < plan->nodes->len; i++) {
        const DagNode *node = plan->nodes->pdata[i];

        g_assert_cmpuint(node->index, ==, i);
        check_node(plan, node);
        check_no_cycle_from(node, visits);
    }
    g_free(visits);
    for (guint i = 0; i < plan->links->len; i++)
        check_link(plan->links->pdata[i]);
}

static void check_stored(const DagPlan *plan)
{
    g_autoptr(GBytes) stored = g_bytes_ref(plan->encoded);
    g_autoptr(DagPlan) again = NULL;
    g_autoptr(GError) error = NULL;

    dag_plan_decode(stored, &again, &error);
    g_assert_no_error(error);
    g_assert_cmpuint(plan->nodes->len, ==, again->nodes->len);
    g_assert_cmpuint(plan->links->len, ==, again->links->len);
    g_assert_cmpstr(plan->warnings->str, ==, again->warnings->str);
    for (guint i = 0; i < plan->nodes->len; i++) {
        const DagNode *node = plan->nodes->pdata[i], *twin = again->nodes->pdata[i];

        g_assert_cmpstr(node->name, ==, twin->name);
        g_assert_cmpstr(node->directory, ==, twin->directory);
        g_assert_cmpstr(node->file, ==, twin->file);
        g_assert_cmpstr(node->text, ==, twin->text);
        g_assert_true(node->is_done == twin->is_done && node->retries == twin->retries);
    }
}

static void check_request(const char *text)
{
    g_auto(DagRequest) request = {0};
    g_autoptr(GError) error = NULL;
    int result = dag_request_parse(text, "/home/ann", &request, &error);

    if (fuzz_refused(result, error) || !request.path)
        return;
    g_assert_true(g_path_is_absolute(request.path) && g_path_is_absolute(request.directory));
    g_assert_cmpint(request.max_jobs, >=, 0);
}

void fuzz_one(const char *text, gsize length)
{
    g_autoptr(GString) input = g_string_new_len(text, (gssize)length);
    SubmitFiles files = fuzz_files(input);
    /* A first line that is a comment asks for text 1 as the rescue file. */
    DagSource source = {"/home/ann/0", "/home/ann", *text == '#' ? "/home/ann/1" : NULL};
    g_autoptr(DagPlan) plan = NULL;
    g_autoptr(GError) error = NULL;
    int result = dag_plan_read(&source, &files, &plan, &error);

    if (!fuzz_refused(result, error)) {
        check_graph(plan);
        check_stored(plan);
    }
    check_request(text);
}
