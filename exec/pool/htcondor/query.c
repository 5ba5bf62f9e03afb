/* One condor_q for all jobs, and then the logs for those that run or are over. In that order,
 * because a job's last event is written before it leaves the queue. */
#include "conf/attributes.h"
#include "exec/pool/htcondor/htcondor.h"

#define LOG_BYTES_MAX (256 << 20)
#define COMPLAINT_BYTES_MAX 16384

int htcondor_queue(EngineCall *call, const char *constraint, GPtrArray *ads, GError **error)
{
    g_autofree char *ours = g_strdup_printf("isString(" HTCONDOR_TOKEN ") && (%s)", constraint);
    const char *const argv[] = {"condor_q",    "-long", "-attributes", htcondor_queue_attributes,
                                "-constraint", ours,    NULL};
    g_autofree char *output = NULL;
    int result = htcondor_run(call, "/", argv, &output, error);

    if (result == 0)
        htcondor_parse_ads(output, ads);
    return result;
}

char *htcondor_complaint_path(const char *spool, guint index)
{
    return g_strdup_printf("%s/%u.complaint", spool, index);
}

static char *key_of(const char *token, gint64 index)
{
    return g_strdup_printf("%s/%" G_GINT64_FORMAT, token, index);
}

/* Anyone can read a token and put it on a job of their own, so a known id must agree too. */
static const Ad *find_queued(GHashTable *queued, const EngineStatus *status)
{
    g_autofree char *key = key_of(status->token, status->index);
    const Ad *job = g_hash_table_lookup(queued, key);

    if (job && status->id &&
        ad_int(job, ATTR_ClusterId, 0) != g_ascii_strtoll(status->id, NULL, 10))
        return NULL;
    return job;
}

static bool is_over(const Ad *job)
{
    gint64 state = ad_int(job, ATTR_JobStatus, 0);

    return state == STATUS_REMOVED || state == STATUS_COMPLETED;
}

static int hear_complaint(EngineCall *call, EngineStatus *status, GError **error)
{
    g_autofree char *path = htcondor_complaint_path(status->spool, status->index);
    g_autofree char *text = NULL;
    int result = engine_read(call, path, COMPLAINT_BYTES_MAX, &text, error);
    const char *reason = result == 0 ? strchr(text, ' ') : NULL;

    if (reason) {
        status->outcome.cause = END_SETUP_FAILED;
        status->outcome.exit_code = -1;
        status->outcome.hold_code = (int)g_ascii_strtoll(text, NULL, 10);
        status->reason = g_strdup(reason + 1);
    }
    return result;
}

static void take_id(const Ad *job, EngineStatus *status)
{
    if (!status->id && ad_get(job, ATTR_ClusterId))
        status->id = g_strdup_printf("%" G_GINT64_FORMAT ".%u", ad_int(job, ATTR_ClusterId, 0),
                                     status->index);
}

/* `queued` is NULL, or says that the job runs or is over. The queue says that it runs before its
 * machine has taken it, which may yet fail. A removed job has processes until its log says so; one
 * that the log leaves live, and that is not queued, has been forgotten. */
static void judge_by_log(const Ad *logged, const Ad *queued, EngineStatus *status)
{
    gint64 in_log = ad_int(logged, ATTR_JobStatus, 0);
    gint64 in_queue = queued ? ad_int(queued, ATTR_JobStatus, 0) : 0;

    take_id(queued ? queued : logged, status);
    if (is_over(logged) || (in_log == STATUS_HELD && htcondor_hold_ends_it(logged))) {
        htcondor_judge(logged, status);
        status->lingers = in_log == STATUS_HELD && in_queue == STATUS_RUNNING;
    } else if (in_log == STATUS_IDLE && in_queue == STATUS_RUNNING) {
        status->state = ENGINE_WAITING;
        status->reason = g_strdup("it has been given a machine, and has yet to start there");
    } else if (in_log == STATUS_RUNNING && in_queue == STATUS_REMOVED) {
        status->state = ENGINE_RUNNING;
    } else if (queued) {
        htcondor_judge(queued, status);
    }
}

/* `jobs` are of one batch. `queued` is NULL if the queue was not asked. */
static int consult_log(EngineCall *call, const GPtrArray *jobs, GHashTable *queued, GError **error)
{
    g_autoptr(GHashTable) logged =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)ad_unref);
    EngineStatus *const *statuses = (EngineStatus *const *)jobs->pdata;
    g_autofree char *path = g_build_filename(statuses[0]->spool, HTCONDOR_LOG, NULL);
    g_autofree char *text = NULL;
    int result = engine_read(call, path, LOG_BYTES_MAX, &text, error);

    for (guint i = 0; i < jobs->len; i++)
        g_hash_table_insert(logged, GUINT_TO_POINTER(statuses[i]->index), ad_new(NULL));
    if (result == 0)
        htcondor_parse_log(text, logged);
    for (guint i = 0; result == 0 && i < jobs->len; i++) {
        const Ad *job = g_hash_table_lookup(logged, GUINT_TO_POINTER(statuses[i]->index));
        if (!queued && ad_int(job, ATTR_JobStatus, 0) == STATUS_RUNNING)
            htcondor_judge(job, statuses[i]);
        else
            judge_by_log(job, queued ? find_queued(queued, statuses[i]) : NULL, statuses[i]);
        if (statuses[i]->outcome.exit_code == HTCONDOR_NOT_RUN_STATUS)
            result = hear_complaint(call, statuses[i], error);
    }
    return result;
}

static void set_aside(GHashTable *batches, EngineStatus *status)
{
    GPtrArray *batch = g_hash_table_lookup(batches, status->token);

    if (!batch)
        g_hash_table_insert(batches, (char *)status->token, batch = g_ptr_array_new());
    g_ptr_array_add(batch, status);
}

static GHashTable *batches_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
}

static int consult_logs(EngineCall *call, GHashTable *batches, GHashTable *queued, GError **error)
{
    GHashTableIter each;
    gpointer batch;
    int result = 0;

    g_hash_table_iter_init(&each, batches);
    while (result == 0 && g_hash_table_iter_next(&each, NULL, &batch))
        result = consult_log(call, batch, queued, error);
    return result;
}

int htcondor_read_spool(EngineCall *call, EngineStatus *const *jobs, guint count, GError **error)
{
    g_autoptr(GHashTable) batches = batches_new();

    for (guint i = 0; i < count; i++)
        set_aside(batches, jobs[i]);
    return consult_logs(call, batches, NULL, error);
}

static int compare_newest_first(gconstpointer a, gconstpointer b)
{
    gint64 first = ad_int(*(Ad *const *)a, ATTR_ClusterId, 0);
    gint64 second = ad_int(*(Ad *const *)b, ATTR_ClusterId, 0);

    return (first < second) - (first > second);
}

int htcondor_query(EngineCall *call, EngineStatus *const *jobs, guint count, GError **error)
{
    g_autoptr(GPtrArray) ads = ads_new();
    g_autoptr(GHashTable) queued = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) batches = batches_new();
    int result = htcondor_queue(call, "true", ads, error);

    /* Of two with one token, the older. */
    g_ptr_array_sort(ads, compare_newest_first);
    for (guint i = 0; i < ads->len; i++) {
        const char *token = ad_string(ads->pdata[i], HTCONDOR_TOKEN);
        if (token)
            g_hash_table_insert(queued, key_of(token, ad_int(ads->pdata[i], ATTR_ProcId, -1)),
                                ads->pdata[i]);
    }
    for (guint i = 0; result == 0 && i < count; i++) {
        const Ad *job = find_queued(queued, jobs[i]);
        if (!job || is_over(job) || ad_int(job, ATTR_JobStatus, 0) == STATUS_RUNNING) {
            set_aside(batches, jobs[i]);
            continue;
        }
        take_id(job, jobs[i]);
        htcondor_judge(job, jobs[i]);
        jobs[i]->lingers = jobs[i]->state == ENGINE_ENDED;
    }
    return result < 0 ? result : consult_logs(call, batches, queued, error);
}
