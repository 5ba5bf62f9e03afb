#include "fs/clients/slurm/jobs.h"

#include <time.h>

#include "conf/array.h"
#include "fs/clients/slurm/fields.h"

#define LISTED_TASKS_MAX 5
#define LISTED_SPAN_MAX 10
#define NOTE_FOLDED ".Folded"

static const char *const state_names[][2] = {
    [SLURM_PENDING] = {"PENDING", "PD"},
    [SLURM_RUNNING] = {"RUNNING", "R"},
    [SLURM_SUSPENDED] = {"SUSPENDED", "S"},
    [SLURM_COMPLETED] = {"COMPLETED", "CD"},
    [SLURM_CANCELLED] = {"CANCELLED", "CA"},
    [SLURM_FAILED] = {"FAILED", "F"},
    [SLURM_TIMEOUT] = {"TIMEOUT", "TO"},
    [SLURM_DEADLINE] = {"DEADLINE", "DL"},
    [SLURM_OUT_OF_MEMORY] = {"OUT_OF_MEMORY", "OOM"},
    /* No job here has these, but scripts ask for them. */
    {"BOOT_FAIL", "BF"},
    {"COMPLETING", "CG"},
    {"CONFIGURING", "CF"},
    {"NODE_FAIL", "NF"},
    {"PREEMPTED", "PR"},
    {"REQUEUED", "RQ"},
    {"REQUEUE_FED", "RF"},
    {"REQUEUE_HOLD", "RH"},
    {"RESIZING", "RS"},
    {"RESV_DEL_HOLD", "RD"},
    {"REVOKED", "RV"},
    {"SIGNALING", "SI"},
    {"SPECIAL_EXIT", "SE"},
    {"STAGE_OUT", "SO"},
    {"STOPPED", "ST"},
};

/* A batch job's PeriodicRemove ends it when it is held, and for the hold's reason. */
static SlurmState state_of_removed(const Ad *job)
{
    gint64 before = ad_int(job, ATTR_LastJobStatus, 0);

    if (strcmp(ad_string_or_empty(job, ATTR_RemoveReason), SLURM_DEADLINE_REASON) == 0)
        return before == STATUS_RUNNING || before == STATUS_SUSPENDED ? SLURM_TIMEOUT
                                                                      : SLURM_DEADLINE;
    if (g_strcmp0(ad_string_or_empty(job, ATTR_RemoveReason), ad_string(job, ATTR_LastHoldReason)))
        return SLURM_CANCELLED;
    switch (ad_int(job, ATTR_LastHoldReasonCode, 0)) {
    case HOLD_MEMORY:
        return SLURM_OUT_OF_MEMORY;
    case HOLD_JOB_DURATION:
    case HOLD_EXECUTE_DURATION:
        return SLURM_TIMEOUT;
    case HOLD_AFTER:
    case HOLD_BY_USER:
        return SLURM_CANCELLED;
    default:
        return SLURM_FAILED;
    }
}

SlurmState slurm_state(const Ad *job)
{
    switch (queued_status(job)) {
    case STATUS_RUNNING:
        return SLURM_RUNNING;
    case STATUS_SUSPENDED:
        return SLURM_SUSPENDED;
    case STATUS_REMOVED:
        return state_of_removed(job);
    case STATUS_COMPLETED:
        return ad_int(job, ATTR_ExitCode, -1) == ad_int(job, ATTR_JobSuccessExitCode, 0)
                   ? SLURM_COMPLETED
                   : SLURM_FAILED;
    default:
        return SLURM_PENDING;
    }
}

const char *slurm_state_name(SlurmState state, bool is_short)
{
    return state_names[state][is_short];
}

int slurm_states_parse(const char *list, guint *states, GError **error)
{
    g_autofree char *upper = g_ascii_strup(list, -1);
    g_auto(GStrv) names = g_strsplit(upper, ",", -1);

    *states = 0;
    for (char **name = names; *name; name++) {
        guint named = 0;

        for (guint i = 0; i < G_N_ELEMENTS(state_names); i++)
            if (g_strv_contains((const char *[]){state_names[i][0], state_names[i][1], "ALL", NULL},
                                *name))
                named |= 1U << i;
        if (!named)
            return refuse(error, EINVAL, "Invalid job state specified: %s", *name);
        *states |= named;
    }
    return 0;
}

bool slurm_has_ended(const Ad *job)
{
    return slurm_state(job) >= SLURM_COMPLETED;
}

gint64 slurm_start_time(const Ad *job)
{
    return slurm_state(job) == SLURM_PENDING ? 0 : ad_int(job, ATTR_JobCurrentStartDate, 0);
}

gint64 slurm_end_time(const Ad *job)
{
    return slurm_has_ended(job) ? ad_int(job, ATTR_EnteredCurrentStatus, 0) : 0;
}

bool slurm_ended_long_ago(const Ad *job)
{
    return slurm_has_ended(job) && slurm_end_time(job) < time(NULL) - SLURM_JOB_AGE_S;
}

bool slurm_is_task(const Ad *job)
{
    return ad_defined(job, ATTR_ArrayTask) || ad_int(job, ATTR_ProcId, 0) > 0;
}

char *slurm_job_name(const Ad *job)
{
    const char *name = ad_string(job, ATTR_SlurmJobName) ?: ad_string(job, ATTR_Name)
                           ?: ad_string(job, ATTR_JobBatchName);

    return name ? g_strdup(name) : g_path_get_basename(ad_string_or_empty(job, ATTR_Cmd));
}

/* Managers poll their jobs one by one, which must not cost a reading of the whole history. So a job
 * that is not an array is read from its own file, if it still has one. */
static int look_up(const char *tree, JobId id, bool is_task, Query *rest, GPtrArray *jobs)
{
    g_autofree char *file = g_strdup_printf("jobs/%s/ad", job_id_text(id).text);
    g_autofree char *cluster = g_strdup_printf("%u", job_id_cluster(id));
    g_autoptr(Ad) job = NULL;

    if (client_read_ad(tree, file, &job, NULL) < 0 || queued_status(job) == STATUS_DRAFT ||
        (!is_task && (slurm_is_task(job) || !ad_string(job, ATTR_SlurmJobName))))
        return query_add(rest, is_task ? job_id_text(id).text : cluster, NULL);
    g_ptr_array_add(jobs, g_steal_pointer(&job));
    return 0;
}

/* N_[LIST] */
static int look_up_tasks(const char *tree, const char *word, Query *rest, GPtrArray *jobs)
{
    g_auto(GStrv) parts = g_strsplit_set(word, "_[]", -1);
    g_auto(Array) array = {0};
    bool is_task;
    JobId id;

    if (g_strv_length(parts) != 4 || !slurm_id_parse(parts[0], &id, &is_task) ||
        array_parse(parts[2], &array, NULL) < 0)
        return -EINVAL;
    for (guint i = 0; i < array.tasks->len; i++)
        look_up(tree, job_id_make(job_id_cluster(id), g_array_index(array.tasks, guint32, i)), true,
                rest, jobs);
    return 0;
}

static int look_up_each(const char *tree, const char *ids, Query *rest, GPtrArray *jobs,
                        GError **error)
{
    g_auto(GStrv) words = g_regex_split_simple(",(?![^[]*\\])", ids, G_REGEX_RAW, 0);

    for (char **word = words; *word; word++) {
        bool is_task;
        JobId id;

        *strchrnul(*word, '.') = '\0';
        if (g_str_has_suffix(*word, "_*"))
            (*word)[strlen(*word) - 2] = '\0';
        if (slurm_id_parse(*word, &id, &is_task))
            look_up(tree, id, is_task, rest, jobs);
        else if (**word && look_up_tasks(tree, *word, rest, jobs) < 0)
            return refuse(error, EINVAL, "Invalid job id: %s", *word);
    }
    return 0;
}

int slurm_find(const char *tree, const char *ids, bool with_ended, GPtrArray *jobs, GError **error)
{
    g_auto(Query) rest = query_new();
    g_autoptr(GPtrArray) found = ads_new();
    int result = ids ? look_up_each(tree, ids, &rest, found, error) : 0;

    /* In this order, a job that ends meanwhile is found twice and not never. */
    if (result == 0 && (!ids || query_names(&rest) > 0))
        result = query_queue(&rest, tree, found, error)
                     ?: with_ended ? query_history(&rest, tree, found, error)
                                   : 0;
    g_ptr_array_sort(found, queued_compare_ids);
    for (guint i = 0; i < found->len; i++)
        if ((i + 1 == found->len || queued_compare_ids(found->pdata + i, found->pdata + i + 1)) &&
            (with_ended || !slurm_has_ended(found->pdata[i])))
            g_ptr_array_add(jobs, ad_ref(found->pdata[i]));
    return result;
}

static bool admits(const Options *options, const char *name, const Ad *job, Field field)
{
    g_autofree char *value = option_get(options, name) ? field_text(job, field) : NULL;

    return option_admits(options, name, value ?: "");
}

/* A job that waits may be in several. */
static bool admits_partition(const Options *options, const Ad *job)
{
    g_auto(GStrv) names =
        g_strsplit(ad_string(job, ATTR_Partition) ?: SLURM_DEFAULT_PARTITION, ",", -1);
    bool fits = !option_get(options, "partition");

    for (char **name = names; *name; name++)
        fits |= option_admits(options, "partition", *name);
    return fits;
}

bool slurm_job_fits(const Ad *job, const Options *options)
{
    return admits(options, "account", job, FIELD_ACCOUNT) &&
           admits(options, "name", job, FIELD_NAME) && admits_partition(options, job) &&
           admits(options, "nodelist", job, FIELD_NODE) && admits(options, "qos", job, FIELD_QOS) &&
           (admits(options, "user", job, FIELD_USER) || admits(options, "user", job, FIELD_UID));
}

static bool wait_alike(const Ad *one, const Ad *other)
{
    return ad_defined(one, ATTR_ArrayTask) && slurm_state(one) == SLURM_PENDING &&
           job_id_cluster(queued_id(one)) == job_id_cluster(queued_id(other)) &&
           queued_status(one) == queued_status(other);
}

/* Many tasks that are evenly apart are written as 1-99:2. Otherwise this is 1. */
static JobId step_of(Ad **tasks, guint count)
{
    JobId step = count > LISTED_TASKS_MAX ? queued_id(tasks[1]) - queued_id(tasks[0]) : 1;

    for (guint i = 1; i < count; i++)
        if (queued_id(tasks[i]) - queued_id(tasks[i - 1]) != step)
            return 1;
    return step * (count - 1) > LISTED_SPAN_MAX ? step : 1;
}

static void fold(Ad **tasks, guint count)
{
    g_autoptr(GString) list = g_string_new(NULL);
    JobId step = step_of(tasks, count);

    for (guint first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && queued_id(tasks[last + 1]) == queued_id(tasks[last]) + step)
            last++;
        g_string_append_printf(list, first ? ",%u" : "%u", job_id_proc(queued_id(tasks[first])));
        if (last > first)
            g_string_append_printf(list, "-%u", job_id_proc(queued_id(tasks[last])));
    }
    if (step > 1)
        g_string_append_printf(list, ":%u", (guint)step);
    if (ad_int(*tasks, ATTR_MaxRunning, 0) > 0)
        g_string_append_printf(list, "%%%d", (int)ad_int(*tasks, ATTR_MaxRunning, 0));
    ad_set_string(*tasks, NOTE_FOLDED, list->str);
}

void slurm_fold_arrays(GPtrArray *jobs, const char *ids)
{
    if (ids && g_regex_match_simple("_|\\d{11}", ids, G_REGEX_RAW, 0))
        return;
    for (guint i = 0; i < jobs->len; i++) {
        guint count = 0;

        while (i + count < jobs->len && wait_alike(jobs->pdata[i], jobs->pdata[i + count]))
            count++;
        if (count == 0)
            continue;
        fold((Ad **)jobs->pdata + i, count);
        g_ptr_array_remove_range(jobs, i + 1, count - 1);
    }
}

const char *slurm_folded_tasks(const Ad *job)
{
    return ad_string(job, NOTE_FOLDED);
}
