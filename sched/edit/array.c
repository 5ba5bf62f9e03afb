#include "sched/edit/array.h"

#include "conf/backport.h"
#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/core/quota.h"
#include "sched/core/shared.h"

/* More would keep others waiting, so they take a large submission. */
#define TASKS_AT_ONCE 2000
#define TASK_BYTES 256

static int check_room(Job *draft, guint tasks, bool is_staged, GError **error)
{
    const Sched *sched = job_sched(draft);
    g_autofree char *line = g_strconcat("submit ", job_id_text(draft->id).text, NULL);
    g_autofree char *path = g_build_filename(sched->mount_path, "ctl", NULL);
    g_autofree char *cure = shell_echo(line, path);

    if (!is_staged && tasks > TASKS_AT_ONCE)
        return refuse_with_cure(error, EFBIG, cure,
                                "an array of more than %d tasks needs a write of its own to the "
                                "root ctl",
                                TASKS_AT_ONCE);
    if (!sched_is_administrator(sched, draft->owner->uid) &&
        draft->owner->unfinished + tasks - 1 > sched->config->jobs_per_user)
        return refuse_with_cure(error, EDQUOT, "submit it in parts",
                                "%u more jobs would pass the %" G_GINT64_FORMAT
                                " that you may have",
                                tasks, sched->config->jobs_per_user);
    return quota_check(draft, (gsize)tasks * TASK_BYTES, error);
}

static void give_task(Job *job, guint32 task)
{
    static const char *const paths[] = {ATTR_In, ATTR_Out, ATTR_Err};
    char number[12];

    g_snprintf(number, sizeof number, "%u", task);
    job_set_int(job, ATTR_ProcId, job_id_proc(job->id));
    job_set_int(job, ATTR_ArrayTask, task);
    for (guint i = 0; i < G_N_ELEMENTS(paths); i++) {
        if (!ad_string(job->ad, paths[i]))
            continue;
        g_autoptr(GString) path = g_string_new(ad_string(job->ad, paths[i]));
        string_replace(path, "${JOBFS_TASK}", number);
        string_replace(path, "$JOBFS_TASK", number);
        job_set_string(job, paths[i], path->str);
    }
    job_reindex(job);
}

/* All that the draft has goes into one parent ad. Its name could only be one job's. */
static void share_attributes(Job *draft, guint32 max_running)
{
    Sched *sched = job_sched(draft);
    g_autoptr(Ad) common = ad_copy(shared_ad(draft->common));

    ad_each_own(draft->ad, ad_copy_attribute, common);
    if (job_name(draft) && !job_expr(draft, ATTR_JobBatchName))
        ad_set_string(common, ATTR_JobBatchName, job_name(draft));
    if (max_running > 0)
        ad_set_int(common, ATTR_MaxRunning, max_running);
    ad_remove(common, ATTR_Name);
    ad_remove(common, ATTR_ArrayRange);

    Shared *shared = shared_from_ad(sched, common);
    job_set_common(draft, shared);
    ad_unref(draft->ad);
    draft->ad = ad_new(shared_ad(shared));
    shared_release(sched, shared);
}

int array_begin(Job *draft, bool is_staged, Array *array, GError **error)
{
    int result = array_parse(ad_string_or_empty(draft->ad, ATTR_ArrayRange), array, error);

    if (result == 0)
        result = check_room(draft, array->tasks->len, is_staged, error);
    if (result < 0) {
        array_clear(array);
        return result;
    }
    share_attributes(draft, array->max_running);
    give_task(draft, g_array_index(array->tasks, guint32, 0));
    return 0;
}

Job *array_add(const Job *first, const Array *array, guint place)
{
    Job *job = job_new(first->owner, first->id + place, shared_retain(first->common),
                       shared_retain(first->context));

    give_task(job, g_array_index(array->tasks, guint32, place));
    return job;
}
