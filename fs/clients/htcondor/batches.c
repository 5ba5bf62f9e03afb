#include "fs/clients/htcondor/batches.h"

#include "conf/attributes.h"
#include "fs/clients/htcondor/query.h"
#include "fs/clients/htcondor/rows.h"

typedef struct {
    const Ad *oldest;
    char *name;
    JobId first, last; /* DAGs themselves count only while they have no node queued */
    guint done, running, idle, held, total;
} Batch;

/* Maps the cluster of each job to that of the outermost DAG that it is in, else to itself. */
static GHashTable *find_roots(const GPtrArray *jobs)
{
    GHashTable *roots = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < jobs->len; i++) {
        gint64 cluster = ad_int(jobs->pdata[i], ATTR_ClusterId, 0);
        gpointer parent = GINT_TO_POINTER(ad_int(jobs->pdata[i], ATTR_DAGManJobId, cluster));
        gpointer root = g_hash_table_lookup(roots, parent);

        g_hash_table_insert(roots, GINT_TO_POINTER(cluster), root ? root : parent);
    }
    return roots;
}

static int root_of(GHashTable *roots, const Ad *job)
{
    return GPOINTER_TO_INT(
        g_hash_table_lookup(roots, GINT_TO_POINTER(ad_int(job, ATTR_ClusterId, 0))));
}

static int compare_roots(gconstpointer a, gconstpointer b, gpointer roots)
{
    return root_of(roots, *(Ad *const *)a) - root_of(roots, *(Ad *const *)b);
}

void batches_sort_by_dag(GPtrArray *jobs)
{
    g_autoptr(GHashTable) roots = find_roots(jobs);

    g_ptr_array_sort_with_data(jobs, compare_roots, roots);
}

/* Cluster -> how many of its jobs have finished. Those that bear names are not counted. */
static GHashTable *count_finished(const char *tree)
{
    static const char *const folders[] = {"by-state/completed", "by-state/failed",
                                          "by-state/removed"};
    GHashTable *counts = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autoptr(GPtrArray) names = NULL;
        client_list(tree, folders[i], &names, NULL);
        for (guint n = 0; names && n < names->len; n++) {
            JobId id;
            if (!job_id_parse(names->pdata[n], &id))
                continue;
            gpointer cluster = GUINT_TO_POINTER(job_id_cluster(id));
            guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, cluster));
            g_hash_table_insert(counts, cluster, GUINT_TO_POINTER(count + 1));
        }
    }
    return counts;
}

static char *batch_name(const Ad *job, int root)
{
    const char *name = ad_string(job, ATTR_JobBatchName);

    if (name || ad_string(job, ATTR_Name))
        return g_strdup(name ? name : ad_string(job, ATTR_Name));
    return g_strdup_printf(
        queued_is_dag(job) || ad_get(job, ATTR_DAGManJobId) ? "DAG: %d" : "ID: %d", root);
}

static char *batch_key(const Ad *job, int root)
{
    if (queued_is_dag(job) || ad_get(job, ATTR_DAGManJobId) || !ad_string(job, ATTR_JobBatchName))
        return g_strdup_printf("%d", root);
    return g_strconcat(ad_string_or_empty(job, ATTR_Owner), "/", ad_string(job, ATTR_JobBatchName),
                       NULL);
}

/* A quick test for neighbours, which may miss. */
static bool belong_together(const Ad *a, const Ad *b)
{
    return ad_get(a, ATTR_ClusterId) == ad_get(b, ATTR_ClusterId) &&
           ad_get(a, ATTR_JobBatchName) == ad_get(b, ATTR_JobBatchName);
}

static void count_job(Batch *batch, const Ad *job, GHashTable *finished)
{
    JobId id = queued_id(job);
    gpointer cluster = GUINT_TO_POINTER(job_id_cluster(id));

    if (job == batch->oldest && queued_is_dag(job)) {
        batch->done = (guint)ad_int(job, ATTR_DAG_NodesDone, 0);
        batch->total = (guint)ad_int(job, ATTR_DAG_NodesTotal, 0);
    }
    if (queued_is_dag(job))
        return;
    if (!queued_is_dag(batch->oldest))
        batch->done += GPOINTER_TO_UINT(g_hash_table_lookup(finished, cluster));
    g_hash_table_remove(finished, cluster);
    batch->first = batch->first ? batch->first : id;
    batch->last = id;
    if (queued_status(job) == STATUS_RUNNING)
        batch->running++;
    else if (queued_status(job) == STATUS_HELD)
        batch->held++;
    else if (queued_status(job) != STATUS_COMPLETED && queued_status(job) != STATUS_REMOVED)
        batch->idle++;
}

static void batch_free(void *data)
{
    g_free(((Batch *)data)->name);
    g_free(data);
}

static GPtrArray *gather(const char *tree, const GPtrArray *jobs)
{
    g_autoptr(GHashTable) roots = find_roots(jobs);
    g_autoptr(GHashTable) finished = count_finished(tree);
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GPtrArray *batches = g_ptr_array_new_with_free_func(batch_free);
    Batch *batch = NULL;

    for (guint i = 0; i < jobs->len; i++) {
        const Ad *job = jobs->pdata[i];

        if (batch && belong_together(jobs->pdata[i - 1], job)) {
            count_job(batch, job, finished);
            continue;
        }

        g_autofree char *key = batch_key(job, root_of(roots, job));
        batch = g_hash_table_lookup(by_key, key);
        if (!batch) {
            batch = g_new(Batch, 1);
            *batch = (Batch){.oldest = job, .name = batch_name(job, root_of(roots, job))};
            g_hash_table_insert(by_key, g_steal_pointer(&key), batch);
            g_ptr_array_add(batches, batch);
        }
        count_job(batch, job, finished);
    }
    return batches;
}

static void add_count(GString *row, guint count)
{
    if (count)
        g_string_append_printf(row, " %6u", count);
    else
        g_string_append_printf(row, " %6s", "_");
}

static void add_ids(GString *row, const Batch *batch)
{
    JobId first = batch->first ? batch->first : queued_id(batch->oldest);

    g_string_append_printf(row, " %s", job_id_text(first).text);
    if (batch->last == batch->first)
        return;
    if (job_id_cluster(batch->last) == job_id_cluster(first))
        g_string_append_printf(row, "-%u", job_id_proc(batch->last));
    else
        g_string_append_printf(row, " ... %s", job_id_text(batch->last).text);
}

typedef struct {
    int owner_width, name_width;
    bool shows_held;
} Layout;

static void print_batch(const Batch *batch, Layout layout)
{
    g_autoptr(GString) row = g_string_new(NULL);

    g_string_printf(row, "%-*s %-*s %11s", layout.owner_width,
                    ad_string_or_empty(batch->oldest, ATTR_Owner), layout.name_width, batch->name,
                    rows_date(ad_int(batch->oldest, ATTR_QDate, 0)).text);
    add_count(row, batch->done);
    add_count(row, batch->running);
    add_count(row, batch->idle);
    if (layout.shows_held)
        add_count(row, batch->held);
    add_count(row, batch->total ? batch->total
                                : batch->done + batch->running + batch->idle + batch->held);
    add_ids(row, batch);
    tool_say(stdout, "%s", row->str);
}

void batches_print(const char *tree, const GPtrArray *jobs)
{
    g_autoptr(GPtrArray) batches = gather(tree, jobs);
    Layout layout = {.owner_width = 5, .name_width = 11};

    for (guint i = 0; i < batches->len; i++) {
        const Batch *batch = batches->pdata[i];
        int owner_width = (int)strlen(ad_string_or_empty(batch->oldest, ATTR_Owner));

        layout.owner_width = MAX(layout.owner_width, owner_width);
        layout.name_width = MAX(layout.name_width, (int)strnlen(batch->name, 40));
        layout.shows_held |= batch->held > 0;
    }
    printf("%-*s %-*s   SUBMITTED   DONE   RUN    IDLE%s  TOTAL JOB_IDS\n", layout.owner_width,
           "OWNER", layout.name_width, "BATCH_NAME",
           layout.shows_held || batches->len == 0 ? "   HOLD" : "");
    for (guint i = 0; i < batches->len; i++)
        print_batch(batches->pdata[i], layout);
}
