#include "fs/clients/htcondor/query.h"

#include <pwd.h>
#include <time.h>
#include <unistd.h>

#include "conf/attributes.h"
#include "conf/jobad.h"
#include "fs/clients/htcondor/listing.h"

#define IDS_IN_A_LINE 5000

JobId queued_id(const Ad *job)
{
    return job_id_make((guint32)ad_int(job, ATTR_ClusterId, 0),
                       (guint32)ad_int(job, ATTR_ProcId, 0));
}

JobStatus queued_status(const Ad *job)
{
    gint64 status = ad_int(job, ATTR_JobStatus, STATUS_DRAFT);

    return status > 0 && status < STATUS_COUNT ? (JobStatus)status : STATUS_DRAFT;
}

bool queued_is_dag(const Ad *job)
{
    return ad_int(job, ATTR_JobUniverse, 0) == UNIVERSE_SCHEDULER &&
           ad_get(job, ATTR_DAG_NodesTotal);
}

const char *query_my_name(void)
{
    static char *name;

    if (!name) {
        const struct passwd *entry = getpwuid(geteuid());
        name = entry ? g_strdup(entry->pw_name) : g_strdup_printf("%u", geteuid());
    }
    return name;
}

bool queued_is_mine(const Ad *job)
{
    return strcmp(ad_string_or_empty(job, ATTR_Owner), query_my_name()) == 0;
}

int queued_compare_ids(gconstpointer a, gconstpointer b)
{
    return job_id_compare(&(JobId){queued_id(*(Ad *const *)a)},
                          &(JobId){queued_id(*(Ad *const *)b)});
}

double queued_number(const Ad *ad, const char *name, double fallback)
{
    g_auto(Value) value = ad_eval(ad, name, NULL, time(NULL));
    double number;

    return value_as_real(&value, &number) ? number : fallback;
}

Query query_new(void)
{
    return (Query){.ids = g_array_new(FALSE, FALSE, sizeof(JobId)),
                   .clusters = g_array_new(FALSE, FALSE, sizeof(guint32)),
                   .users = g_ptr_array_new(),
                   .constraints = g_ptr_array_new_with_free_func((GDestroyNotify)expr_unref)};
}

void query_clear(Query *query)
{
    g_array_unref(query->ids);
    g_array_unref(query->clusters);
    g_ptr_array_unref(query->users);
    g_ptr_array_unref(query->constraints);
}

static bool names_id(const Query *query, JobId id)
{
    return g_array_binary_search(query->ids, &id, job_id_compare, NULL);
}

static void add_id(Query *query, JobId id)
{
    guint place = query->ids->len;

    if (names_id(query, id))
        return;
    while (place > 0 && g_array_index(query->ids, JobId, place - 1) > id)
        place--;
    g_array_insert_val(query->ids, place, id);
}

/* Ids may have leading zeroes, as the event log writes them. */
int query_add(Query *query, const char *word, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(word, ".", 2);
    guint64 cluster;
    guint64 proc = 0;

    if (word[strspn(word, G_CSET_DIGITS ".-")]) {
        g_ptr_array_add(query->users, (char *)word);
        return 0;
    }
    if (!*word || !g_ascii_string_to_unsigned(parts[0], 10, 1, JOB_ID_PART_MAX, &cluster, NULL) ||
        (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, JOB_ID_PART_MAX, &proc, NULL)))
        return refuse(error, EINVAL, "\"%s\" is no job id, cluster or user", word);
    if (parts[1])
        add_id(query, job_id_make((guint32)cluster, (guint32)proc));
    else
        g_array_append_vals(query->clusters, &(guint32){(guint32)cluster}, 1);
    return 0;
}

int query_add_each(Query *query, const GPtrArray *words, GError **error)
{
    int result = 0;

    for (guint i = 0; result == 0 && i < words->len; i++)
        result = query_add(query, words->pdata[i], error);
    return result;
}

int query_constrain(Query *query, const char *text, GError **error)
{
    Expr *expr = NULL;
    int result = expr_parse(text, &expr, error);

    if (result < 0) {
        g_prefix_error(error, "invalid constraint: ");
        return result;
    }
    g_ptr_array_add(query->constraints, expr);
    if (expr_unknown_function(expr))
        return refuse(error, EINVAL, "invalid constraint: there is no function %s()",
                      expr_unknown_function(expr));
    return 0;
}

int flag_constraint(FlagUse *use, void *query, GError **error)
{
    char *text = NULL;
    int result = flag_text(use, &text, error);

    return result < 0 ? result : query_constrain(query, text, error);
}

guint query_names(const Query *query)
{
    return query->ids->len + query->clusters->len + query->users->len;
}

bool query_constraints_hold(const Query *query, const Ad *ad)
{
    for (guint i = 0; i < query->constraints->len; i++)
        if (!expr_holds(query->constraints->pdata[i], ad, NULL, time(NULL)))
            return false;
    return true;
}

typedef struct {
    const Query *query;
    bool wants_finished;
    GPtrArray *jobs;
    GHashTable *dags; /* the clusters of those met so far; a DAG is older than its nodes */
} Search;

static bool is_named(const Search *search, const Ad *job)
{
    const Query *query = search->query;

    if (query_names(query) == 0)
        return true;

    JobId id = queued_id(job);
    for (guint i = 0; i < query->clusters->len; i++)
        if (g_array_index(query->clusters, guint32, i) == job_id_cluster(id))
            return true;
    return names_id(query, id) ||
           g_ptr_array_find_with_equal_func(query->users, ad_string_or_empty(job, ATTR_Owner),
                                            g_str_equal, NULL) ||
           g_hash_table_contains(search->dags, GINT_TO_POINTER(ad_int(job, ATTR_DAGManJobId, 0)));
}

static bool has_left_queue(const Ad *job)
{
    JobStatus status = queued_status(job);

    return (status == STATUS_COMPLETED || status == STATUS_REMOVED) &&
           !expr_holds(ad_get(job, ATTR_LeaveJobInQueue), job, NULL, time(NULL));
}

static void consider(Ad *job, void *data)
{
    Search *search = data;
    JobStatus status = queued_status(job);

    if (status == STATUS_DRAFT || has_left_queue(job) != search->wants_finished ||
        !is_named(search, job))
        return;
    if (search->query->with_nodes && queued_is_dag(job))
        g_hash_table_add(search->dags, GINT_TO_POINTER(ad_int(job, ATTR_ClusterId, 0)));
    jobad_inherit(job);
    if (query_constraints_hold(search->query, job))
        g_ptr_array_add(search->jobs, ad_ref(job));
}

/* Scripts poll single jobs, which must not cost a reading of the whole queue. False if the jobs'
 * own files do not settle it. */
static bool look_up_ids(Search *search, const char *tree)
{
    const Query *query = search->query;
    g_autoptr(GPtrArray) found = ads_new();

    if (query->ids->len == 0 || query->ids->len != query_names(query))
        return false;
    for (guint i = 0; i < query->ids->len; i++) {
        g_autofree char *file =
            g_strdup_printf("jobs/%s/ad", job_id_text(g_array_index(query->ids, JobId, i)).text);
        Ad *job = NULL;
        int result = client_read_ad(tree, file, &job, NULL);

        if (result == -ENOENT && !search->wants_finished)
            continue;
        if (result < 0)
            return false;
        g_ptr_array_add(found, job);
        if (query->with_nodes && queued_is_dag(job))
            return false;
    }
    for (guint i = 0; i < found->len; i++)
        consider(found->pdata[i], search);
    return true;
}

static int search_tree(Search search, const char *tree, GError **error)
{
    g_autoptr(GHashTable) dags = g_hash_table_new(NULL, NULL);

    search.dags = dags;
    if (look_up_ids(&search, tree))
        return 0;
    return listing_each(tree, search.wants_finished ? "history.json" : "queue.json", consider,
                        &search, error);
}

int query_queue(const Query *query, const char *tree, GPtrArray *jobs, GError **error)
{
    return search_tree((Search){query, false, jobs, NULL}, tree, error);
}

int query_history(const Query *query, const char *tree, GPtrArray *jobs, GError **error)
{
    return search_tree((Search){query, true, jobs, NULL}, tree, error);
}

/* Newest first, so that what running jobs give up does not start the ones that wait. */
void jobs_order_all(const char *tree, const char *order, const GPtrArray *jobs)
{
    for (guint left = jobs->len; left > 0;) {
        g_autoptr(GString) line = g_string_new(order);

        for (guint i = 0; i < IDS_IN_A_LINE && left > 0; i++)
            g_string_append_printf(line, " %s", job_id_text(queued_id(jobs->pdata[--left])).text);
        client_write(tree, "ctl", line->str, NULL);
    }
}

int queued_write(const char *tree, const Ad *job, const char *file, const char *text,
                 GError **error)
{
    g_autofree char *path = g_build_filename("jobs", job_id_text(queued_id(job)).text, file, NULL);

    return client_write(tree, path, text, error);
}

int query_check_found(const Query *query, const GPtrArray *jobs, GError **error)
{
    if (jobs->len == 0)
        return refuse(error, ENOENT, "No jobs match, so no attributes were set");
    if (query->constraints->len == 0 && jobs->len < query->ids->len)
        return refuse(error, ENOENT, "Not all of those jobs are queued, so no attributes were set");
    return 0;
}
