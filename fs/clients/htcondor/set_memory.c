/* set_memory: gives queued jobs a new RequestMemory, and gets the stuck ones going. */
#include "conf/attributes.h"
#include "conf/size.h"
#include "fs/clients/htcondor/query.h"

#define USAGE "MB JOB|CLUSTER|USER..."

typedef struct {
    char *tree;
    gint64 mib;
    double largest_slot_mib;
    bool restarts_any;
} Change;

static int find_largest_slot(Change *change, GError **error)
{
    g_autoptr(GPtrArray) slots = ads_new();
    int result = tree_slots(change->tree, slots, error);

    for (guint i = 0; i < slots->len; i++) {
        double mib = queued_number(slots->pdata[i], ATTR_TotalSlotMemory,
                                   queued_number(slots->pdata[i], ATTR_TotalMemory, 0));
        change->largest_slot_mib = MAX(change->largest_slot_mib, mib);
    }
    return result;
}

/* A run is given up only for a request that can help, and unasked only if it is at a standstill. */
static bool should_restart(const Change *change, const Ad *job)
{
    double used_mib = queued_number(job, ATTR_MemoryUsage, 0);
    double given_mib = queued_number(job, ATTR_MemoryProvisioned, 0);
    double wanted_mib = (double)change->mib;

    return (change->restarts_any || used_mib > given_mib) && wanted_mib >= used_mib &&
           wanted_mib > given_mib && wanted_mib <= change->largest_slot_mib;
}

static int restart(const Change *change, const Ad *job, const char *size, GError **error)
{
    int result = queued_write(change->tree, job, "ctl", "hold to restart with more memory", error);

    if (result < 0)
        return result;
    result = queued_write(change->tree, job, ATTR_RequestMemory, size, error);
    int released = queued_write(change->tree, job, "ctl", "release", result < 0 ? NULL : error);
    if (result == 0 && released == 0)
        tool_say(stdout, "Job %s had no room to grow in place, so it starts again.",
                 job_id_text(queued_id(job)).text);
    return result < 0 ? result : released;
}

static int set_one(const Change *change, const Ad *job, GError **error)
{
    SizeText size = size_text(change->mib);
    g_autoptr(GError) refusal = NULL;
    int result = queued_write(change->tree, job, ATTR_RequestMemory, size.text, &refusal);

    if (result == -EBUSY && should_restart(change, job))
        return restart(change, job, size.text, error);
    if (result < 0)
        g_propagate_error(error, g_steal_pointer(&refusal));
    return result;
}

/* `job` is as it stands after the order for all. */
static int finish_job(const Change *change, const Ad *job, GError **error)
{
    gint64 used_mib = ad_int(job, ATTR_MemoryUsage, 0);
    JobIdText id = job_id_text(queued_id(job));
    int result =
        ad_int(job, ATTR_RequestMemory, 0) == change->mib ? 0 : set_one(change, job, error);

    if (result < 0 || queued_status(job) != STATUS_HELD)
        return result;
    if (used_mib > change->mib)
        return refuse_with_cure(error, EBUSY, "give it more than that",
                                "job %s stays held: it has used %" G_GINT64_FORMAT " MiB", id.text,
                                used_mib);
    if (ad_int(job, ATTR_HoldReasonCode, 0) != HOLD_MEMORY)
        tool_say(stdout, "Job %s stays held until it is released: %s", id.text,
                 ad_string_or_empty(job, ATTR_HoldReason));
    return 0;
}

/* Returns how many failed. Jobs that have come since `before` are left alone. */
static guint finish_jobs(const Change *change, const GPtrArray *before, const GPtrArray *after)
{
    guint failures = 0;

    for (guint i = 0; i < after->len; i++) {
        g_autoptr(GError) refusal = NULL;
        if (bsearch(&after->pdata[i], before->pdata, before->len, sizeof(Ad *),
                    queued_compare_ids) &&
            finish_job(change, after->pdata[i], &refusal) < 0) {
            tool_report(refusal);
            failures++;
        }
    }
    return failures;
}

static int set_all(Change *change, const Query *query, GError **error)
{
    g_autoptr(GPtrArray) before = ads_new();
    g_autoptr(GPtrArray) after = ads_new();
    g_autofree char *order = g_strconcat("set RequestMemory=", size_text(change->mib).text, NULL);
    int result = query_queue(query, change->tree, before, error);

    if (result == 0 && before->len == 0)
        return refuse(error, ENOENT, "no such job is in the queue");
    if (result == 0)
        result = find_largest_slot(change, error);
    if (result < 0)
        return result;
    if ((double)change->mib > change->largest_slot_mib)
        tool_say(stderr, "WARNING: the largest slot has only %.0f MiB", change->largest_slot_mib);
    jobs_order_all(change->tree, order, before);
    result = query_queue(query, change->tree, after, error);
    if (result < 0)
        return result;

    guint failures = finish_jobs(change, before, after);
    if (failures < before->len)
        printf("Set RequestMemory to %" G_GINT64_FORMAT " MiB for %u job(s).\n", change->mib,
               before->len - failures);
    return failures > 0;
}

static int set_memory(char **argv, GError **error)
{
    g_auto(Query) query = query_new();
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    g_autofree char *tree = NULL;
    Change change = {0};
    const Flag flags[] = {
        QUERY_FLAGS(query),
        {"restart", 1, "", flag_switch, &change.restarts_any},
        {0},
    };
    int result = flags_parse(argv, USAGE, flags, words, error);

    if (result < 0)
        return result;
    if (words->len < (query.constraints->len ? 1 : 2))
        return refuse(error, EINVAL, "usage: set_memory " USAGE);
    result = size_parse(g_ptr_array_steal_index(words, 0), MIB, &change.mib, error);
    if (result == 0 && change.mib == 0)
        return refuse(error, EINVAL, "a job needs more than 0 MiB");
    if (result == 0)
        result = query_add_each(&query, words, error);
    if (result == 0)
        result = query_constrain(&query, "DAG_NodesTotal =?= undefined", error);
    if (result == 0)
        result = tree_named(query.tree_name, &tree, error);
    query.with_nodes = true;
    change.tree = tree;
    return result < 0 ? result : set_all(&change, &query, error);
}

TOOL(set_memory)
