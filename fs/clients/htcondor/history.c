/* condor_history: finished jobs, the newest first. */
#include "conf/attributes.h"
#include "fs/clients/htcondor/output.h"
#include "fs/clients/htcondor/query.h"
#include "fs/clients/htcondor/rows.h"

#define USAGE "[JOB|CLUSTER|USER...]"

static int compare_newest_first(gconstpointer a, gconstpointer b)
{
    gint64 a_ended = ad_int(*(Ad *const *)a, ATTR_EnteredCurrentStatus, 0);
    gint64 b_ended = ad_int(*(Ad *const *)b, ATTR_EnteredCurrentStatus, 0);

    if (a_ended == b_ended)
        return queued_compare_ids(b, a);
    return a_ended > b_ended ? -1 : 1;
}

static int compare_oldest_first(gconstpointer a, gconstpointer b)
{
    return compare_newest_first(b, a);
}

static int flag_completed_since(FlagUse *use, void *query, GError **error)
{
    gint64 time = 0;
    int result = flag_count(use, &time, error);
    g_autofree char *text = g_strdup_printf("CompletionDate >= %" G_GINT64_FORMAT, time);

    return result < 0 ? result : query_constrain(query, text, error);
}

static void print_history(const Output *output, const GPtrArray *jobs)
{
    /* condor_q prints nothing for no jobs, but condor_history an empty array. */
    if (output->is_json && jobs->len == 0)
        puts("[\n]");
    else if (output_is_chosen(output))
        output_print(output, jobs);
    else
        rows_print(ROWS_HISTORY, jobs);
}

static int condor_history(char **argv, GError **error)
{
    g_auto(Query) query = query_new();
    g_auto(Output) output = output_new();
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autoptr(GPtrArray) jobs = ads_new();
    g_autofree char *tree = NULL;
    gint64 limit = G_MAXINT32;
    bool forwards = false;
    const Flag flags[] = {
        QUERY_FLAGS(query),
        OUTPUT_FLAGS(output),
        {"completedsince", 3, "TIME", flag_completed_since, &query},
        {"limit", 3, "N", flag_count, &limit},
        {"match", 1, "N", flag_count, &limit},
        {"forwards", 4, "", flag_switch, &forwards},
        {"backwards", 1, "", flag_always_so, NULL},
        {0},
    };
    int result = flags_parse(argv, USAGE, flags, words, error);

    if (result == 0)
        result = query_add_each(&query, words, error);
    if (result == 0)
        result = tree_named(query.tree_name, &tree, error);
    if (result == 0)
        result = query_history(&query, tree, jobs, error);
    if (result < 0)
        return result;
    g_ptr_array_sort(jobs, forwards ? compare_oldest_first : compare_newest_first);
    if (jobs->len > limit)
        g_ptr_array_set_size(jobs, (gint)limit);
    print_history(&output, jobs);
    return 0;
}

TOOL(condor_history)
