#include "sched/policy/after.h"

#include "sched/edit.h"
#include "sched/state.h"

static GHashTable *id_table_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, free_value);
}

void after_init(Sched *sched)
{
    sched->dependents = id_table_new((GDestroyNotify)g_hash_table_destroy);
}

static GArray *read_ids(const Job *job, const char *attribute)
{
    const char *text = ad_string(job->ad, attribute);
    g_auto(GStrv) words = g_strsplit(text ? text : "", " ", -1);
    GArray *ids = g_array_new(FALSE, FALSE, sizeof(JobId));
    JobId id;

    for (char **word = words; *word; word++)
        if (job_id_parse(*word, &id))
            g_array_append_val(ids, id);
    return ids;
}

static void write_ids(Job *job, const char *attribute, const GArray *ids)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < ids->len; i++)
        g_string_append_printf(text, i ? " %s" : "%s",
                               job_id_text(g_array_index(ids, JobId, i)).text);
    if (ids->len > 0)
        job_set_string(job, attribute, text->str);
    else
        job_unset(job, attribute);
}

GArray *after_waiting(const Job *job)
{
    return read_ids(job, NOTE_WAITING);
}

static bool leads_back_to(const Job *job, const GArray *parents)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) ahead = g_array_copy((GArray *)parents);

    /* Only a job that others wait for can close a cycle, which keeps long chains cheap. */
    bool is_awaited = job->before == NULL || job->before->ad != NULL;
    for (guint i = 0; i < ahead->len; i++) {
        Job *parent = queue_find(job_sched(job), g_array_index(ahead, JobId, i));
        if (parent == job)
            return true;
        if (parent && is_awaited && g_hash_table_add(seen, parent)) {
            g_autoptr(GArray) further = read_ids(parent, "After");
            g_array_append_vals(ahead, further->data, further->len);
        }
    }
    return false;
}

static int resolve(Job *job, const char *word, GArray *ids, GError **error)
{
    g_autoptr(GArray) selected = NULL;
    int result = queue_select(job_sched(job), job->owner->uid, word, &selected, error);
    bool is_group = *word == '@' || strcmp(word, "all") == 0;

    if (result < 0) {
        g_prefix_error(error, "After: ");
        return -EINVAL;
    }
    for (guint i = 0; i < selected->len; i++)
        if (!is_group || g_array_index(selected, JobId, i) != job->id)
            g_array_append_val(ids, g_array_index(selected, JobId, i));
    if (ids->len > AFTER_JOBS_MAX)
        return refuse_with_cure(error, EFBIG, "use a DAG", "After: more than %d jobs",
                                AFTER_JOBS_MAX);
    return 0;
}

int after_write(Job *job, const char *text, GError **error)
{
    g_auto(GStrv) words = g_strsplit_set(text, " \t,", -1);
    g_autoptr(GArray) ids = g_array_new(FALSE, FALSE, sizeof(JobId));

    for (char **word = words; *word; word++) {
        int result = **word ? resolve(job, *word, ids, error) : 0;
        if (result < 0)
            return result;
    }
    if (leads_back_to(job, ids))
        return refuse(error, EINVAL, "After: job %s would wait for itself",
                      job_id_text(job->id).text);
    write_ids(job, "After", ids);
    write_ids(job, NOTE_WAITING, ids);
    return 0;
}

void after_rearm(Job *job)
{
    g_autoptr(GArray) all = read_ids(job, "After");
    g_autoptr(GArray) present = g_array_new(FALSE, FALSE, sizeof(JobId));

    for (guint i = 0; i < all->len; i++)
        if (queue_find(job_sched(job), g_array_index(all, JobId, i)))
            g_array_append_val(present, g_array_index(all, JobId, i));
    write_ids(job, NOTE_WAITING, present);
}

static void watch(const Job *job, JobId parent)
{
    GHashTable *dependents = job_sched(job)->dependents;
    GHashTable *watchers = g_hash_table_lookup(dependents, &parent);

    if (!watchers) {
        watchers = id_table_new(NULL);
        g_hash_table_insert(dependents, g_memdup2(&parent, sizeof parent), watchers);
    }
    if (!g_hash_table_contains(watchers, &job->id))
        g_hash_table_add(watchers, g_memdup2(&job->id, sizeof job->id));
}

/* Why the job can never start, or NULL. */
static char *find_obstacle(const Job *job)
{
    if (!job_expr(job, NOTE_WAITING))
        return NULL;

    g_autoptr(GArray) waiting = after_waiting(job);
    for (guint i = 0; i < waiting->len; i++) {
        JobId id = g_array_index(waiting, JobId, i);
        const Job *parent = queue_find(job_sched(job), id);
        if (!parent)
            return g_strdup_printf("it comes After job %s, which left the queue without completing",
                                   job_id_text(id).text);
        if (parent->state == JOB_FAILED || parent->state == JOB_REMOVED) {
            g_autofree char *label = job_label(parent);
            return g_strdup_printf("it comes After job %s, which %s", label,
                                   parent->state == JOB_FAILED ? "failed" : "was removed");
        }
    }
    return NULL;
}

static void strike_completed(Job *job)
{
    g_autoptr(GArray) waiting = after_waiting(job);
    g_autoptr(GArray) left = g_array_new(FALSE, FALSE, sizeof(JobId));

    for (guint i = 0; i < waiting->len; i++) {
        JobId id = g_array_index(waiting, JobId, i);
        const Job *parent = queue_find(job_sched(job), id);
        if (!parent || parent->state != JOB_COMPLETED)
            g_array_append_val(left, id);
        if (parent && parent->state != JOB_COMPLETED)
            watch(job, id);
    }
    if (left->len < waiting->len)
        write_ids(job, NOTE_WAITING, left);
}

void after_settle(Job *job)
{
    if (job_expr(job, NOTE_WAITING) && !job_state_is_finished(job->state))
        strike_completed(job);

    g_autofree char *obstacle = find_obstacle(job);
    if (obstacle && job->state == JOB_IDLE)
        job_apply(job, EVENT_HOLD, (Cause){.reason = obstacle, .hold_code = HOLD_AFTER});
    else if (!obstacle && job->state == JOB_HELD && job_int(job, "HoldReasonCode") == HOLD_AFTER)
        job_apply(job, EVENT_RELEASE, (Cause){.reason = "the jobs that it waits for can complete"});
}

void after_notify_dependents(Job *job)
{
    Sched *sched = job_sched(job);
    GHashTable *watchers = g_hash_table_lookup(sched->dependents, &job->id);
    bool was_finished = job->before && job_state_is_finished(job->before->state);
    GHashTableIter each;
    gpointer id;

    if (!watchers || !(job->dropped || was_finished || job_state_is_finished(job->state)))
        return;
    /* Those that still care will ask again as they are settled. */
    g_hash_table_iter_init(&each, watchers);
    while (g_hash_table_iter_next(&each, &id, NULL)) {
        Job *dependent = queue_find(sched, *(JobId *)id);
        if (dependent)
            job_unsettle(dependent);
    }
    g_hash_table_remove(sched->dependents, &job->id);
}

int after_check_release(const Job *job, GError **error)
{
    g_autofree char *obstacle = find_obstacle(job);

    if (!obstacle)
        return 0;

    g_autofree char *clear = job_echo(job, "undefined", "After");
    g_autofree char *cure = g_strdup_printf("rerun that job, or stop waiting for it: %s", clear);
    return refuse_with_cure(error, EBUSY, cure, "job %s would only be held again: %s",
                            job_id_text(job->id).text, obstacle);
}
