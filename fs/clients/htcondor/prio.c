/* condor_prio: sets JobPrio, or moves it. */
#include <unistd.h>

#include "conf/attributes.h"
#include "fs/clients/htcondor/query.h"

#define USAGE "-p PRIORITY|+STEP|-STEP JOB|CLUSTER|USER..."

static bool is_step(const char *word)
{
    return (*word == '+' || *word == '-') && g_ascii_isdigit(word[1]);
}

static int set_priorities(const char *tree, const GPtrArray *jobs, const char *number,
                          bool is_relative, GError **error)
{
    gint64 value;
    int result = 0;

    if (!g_ascii_string_to_signed(number, 10, G_MININT32, G_MAXINT32, &value, NULL))
        return refuse(error, EINVAL, "a priority is a whole number, not \"%s\"", number);
    for (guint i = 0; result == 0 && i < jobs->len; i++) {
        gint64 start = is_relative ? ad_int(jobs->pdata[i], ATTR_JobPrio, 0) : 0;
        g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, start + value);
        result = queued_write(tree, jobs->pdata[i], ATTR_JobPrio, text, error);
    }
    return result;
}

static int condor_prio(char **argv, GError **error)
{
    g_auto(Query) query = query_new();
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autoptr(GPtrArray) jobs = ads_new();
    g_autofree char *tree = NULL;
    const char *priority = NULL;
    const char *step = NULL;
    bool all = false;
    const Flag flags[] = {
        {"priority", 1, "PRIORITY", flag_text, &priority},
        {"all", 1, "", flag_switch, &all},
        QUERY_FLAGS(query),
        {0},
    };
    int result = flags_parse(argv, USAGE, flags, words, error);

    for (guint i = 0; result == 0 && i < words->len; i++) {
        if (is_step(words->pdata[i]))
            step = words->pdata[i];
        else
            result = query_add(&query, words->pdata[i], error);
    }
    if (result != 0)
        return result;
    if (!priority == !step || all == (query_names(&query) + query.constraints->len > 0))
        return refuse(error, EINVAL, "usage: condor_prio [FLAG...] " USAGE);
    if (all && geteuid() != 0)
        g_ptr_array_add(query.users, (char *)query_my_name());
    result = tree_named(query.tree_name, &tree, error);
    if (result == 0)
        result = query_queue(&query, tree, jobs, error);
    if (result == 0 && !all)
        result = query_check_found(&query, jobs, error);
    return result < 0 ? result : set_priorities(tree, jobs, step ? step : priority, step, error);
}

TOOL(condor_prio)
