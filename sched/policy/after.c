/* A job's note lists the jobs that it waits for. Rewriting that as each completes would be
 * quadratic, so they are only counted. The note is brought up to date when none is left, and when
 * one that has completed is rerun or leaves the queue. */
#include "sched/policy/after.h"

#include "sched/edit.h"
#include "sched/state.h"

/* Derived from the note. An undoing may make `left` too low, which only has it counted afresh. */
typedef struct {
    JobId job; /* first, for job_id_hash() */
    Afters *afters;
    Expr *note;
    JobState state;
    GArray *parents;
    guint first_left; /* those before it have completed */
    guint left;
    JobId obstacle; /* one that cannot complete, if any is known */
} Wait;

typedef struct {
    JobId job; /* first, for job_id_hash() */
    GHashTable *waits;
    bool has_completed;
} Parent;

struct Afters {
    GHashTable *waits;
    GHashTable *parents;
    GArray *put_off; /* JobId, to be settled when an owner is no longer paused */
};

static void parent_free(void *parent)
{
    g_hash_table_unref(((Parent *)parent)->waits);
    g_free(parent);
}

static void wait_free(void *data)
{
    Wait *wait = data;

    for (guint i = 0; i < wait->parents->len; i++) {
        const JobId *id = &g_array_index(wait->parents, JobId, i);
        const Parent *parent = g_hash_table_lookup(wait->afters->parents, id);
        g_hash_table_remove(parent->waits, wait);
        if (g_hash_table_size(parent->waits) == 0)
            g_hash_table_remove(wait->afters->parents, id);
    }
    g_array_unref(wait->parents);
    expr_unref(wait->note);
    g_free(wait);
}

void after_init(Sched *sched)
{
    sched->afters = g_new(Afters, 1);
    *sched->afters = (Afters){g_hash_table_new_full(job_id_hash, g_int64_equal, wait_free, NULL),
                              g_hash_table_new_full(job_id_hash, g_int64_equal, parent_free, NULL),
                              g_array_new(FALSE, FALSE, sizeof(JobId))};
}

void after_clear(Sched *sched)
{
    g_hash_table_unref(sched->afters->waits);
    g_hash_table_unref(sched->afters->parents);
    g_array_unref(sched->afters->put_off);
    g_free(sched->afters);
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

static bool has_completed(const Job *job)
{
    return job && job->state == JOB_COMPLETED;
}

GPtrArray *after_waiting(const Job *job, guint most, guint *count)
{
    Wait *wait = g_hash_table_lookup(job_sched(job)->afters->waits, &job->id);
    GPtrArray *jobs = g_ptr_array_new();

    for (guint i = wait ? wait->first_left : 0; wait && i < wait->parents->len && jobs->len < most;
         i++) {
        Job *parent = queue_find(job_sched(job), g_array_index(wait->parents, JobId, i));
        if (has_completed(parent))
            wait->first_left += i == wait->first_left;
        else if (parent)
            g_ptr_array_add(jobs, parent);
    }
    if (count)
        *count = wait ? wait->left : 0;
    return jobs;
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

static bool is_obstacle(Sched *sched, JobId id)
{
    const Job *parent = queue_find(sched, id);

    return !parent || parent->state == JOB_FAILED || parent->state == JOB_REMOVED;
}

static char *describe_obstacle(Sched *sched, JobId id)
{
    const Job *parent = queue_find(sched, id);

    if (!parent)
        return g_strdup_printf("it comes After job %s, which left the queue without completing",
                               job_id_text(id).text);

    g_autofree char *label = job_label(parent);
    return g_strdup_printf("it comes After job %s, which %s", label,
                           parent->state == JOB_FAILED ? "failed" : "was removed");
}

static JobId first_obstacle(Sched *sched, const GArray *ids)
{
    for (guint i = 0; i < ids->len; i++)
        if (is_obstacle(sched, g_array_index(ids, JobId, i)))
            return g_array_index(ids, JobId, i);
    return JOB_ID_NONE;
}

/* Returns those that are left. `also` has completed too, whatever it is now. */
static GArray *strike_completed(Job *job, JobId also)
{
    g_autoptr(GArray) waiting = read_ids(job, NOTE_WAITING);
    GArray *left = g_array_new(FALSE, FALSE, sizeof(JobId));

    for (guint i = 0; i < waiting->len; i++) {
        JobId id = g_array_index(waiting, JobId, i);
        if (id != also && !has_completed(queue_find(job_sched(job), id)))
            g_array_append_val(left, id);
    }
    if (left->len < waiting->len)
        write_ids(job, NOTE_WAITING, left);
    return left;
}

static void watch(Wait *wait, JobId id)
{
    Parent *parent = g_hash_table_lookup(wait->afters->parents, &id);

    if (!parent) {
        parent = g_new(Parent, 1);
        *parent = (Parent){id, .waits = g_hash_table_new(NULL, NULL)};
        g_hash_table_add(wait->afters->parents, parent);
    }
    if (g_hash_table_add(parent->waits, wait))
        g_array_append_val(wait->parents, id);
}

/* NULL if nothing is left to wait for. */
static Wait *count_afresh(Job *job)
{
    Afters *afters = job_sched(job)->afters;
    g_autoptr(GArray) left = strike_completed(job, JOB_ID_NONE);

    g_hash_table_remove(afters->waits, &job->id);
    if (left->len == 0)
        return NULL;

    Wait *wait = g_new(Wait, 1);
    *wait = (Wait){job->id,
                   afters,
                   expr_ref(job_expr(job, NOTE_WAITING)),
                   job->state,
                   g_array_sized_new(FALSE, FALSE, sizeof(JobId), left->len),
                   .obstacle = first_obstacle(job_sched(job), left)};
    for (guint i = 0; i < left->len; i++)
        watch(wait, g_array_index(left, JobId, i));
    wait->left = wait->parents->len;
    g_hash_table_add(afters->waits, wait);
    return wait;
}

/* Any undoing that matters also takes the job's note or state back. */
static bool is_current(const Wait *wait, const Job *job)
{
    return wait && wait->note == job_expr(job, NOTE_WAITING) && wait->state == job->state &&
           wait->left > 0 && (!wait->obstacle || is_obstacle(job_sched(job), wait->obstacle));
}

/* A large order goes by id, so it may be about to rerun a later job that looks completed now. */
static bool must_put_off(const Job *job)
{
    g_autoptr(GArray) waiting = job->owner->pauses > 0 ? read_ids(job, NOTE_WAITING) : NULL;

    for (guint i = 0; waiting && i < waiting->len; i++) {
        JobId id = g_array_index(waiting, JobId, i);
        if (id > job->id && has_completed(queue_find(job_sched(job), id)))
            return true;
    }
    return false;
}

void after_resume(Sched *sched)
{
    GArray *put_off = sched->afters->put_off;

    for (guint i = 0; i < put_off->len; i++) {
        Job *job = queue_find(sched, g_array_index(put_off, JobId, i));
        if (job)
            job_unsettle(job);
    }
    g_array_set_size(put_off, 0);
}

void after_settle(Job *job)
{
    Sched *sched = job_sched(job);
    const Wait *wait = g_hash_table_lookup(sched->afters->waits, &job->id);

    if (job_expr(job, NOTE_WAITING) && !job_state_is_finished(job->state)) {
        if (!wait && must_put_off(job)) {
            g_array_append_val(sched->afters->put_off, job->id);
            return;
        }
        wait = is_current(wait, job) ? wait : count_afresh(job);
    } else if (wait) {
        g_hash_table_remove(sched->afters->waits, &job->id);
        wait = NULL;
    }

    JobId obstacle = wait ? wait->obstacle : JOB_ID_NONE;
    if (obstacle && job->state == JOB_IDLE) {
        g_autofree char *reason = describe_obstacle(sched, obstacle);
        job_apply(job, EVENT_HOLD, (Cause){.reason = reason, .hold_code = HOLD_AFTER});
    } else if (!obstacle && job->state == JOB_HELD &&
               job_int(job, "HoldReasonCode") == HOLD_AFTER) {
        job_apply(job, EVENT_RELEASE, (Cause){.reason = "the jobs that it waits for can complete"});
    }
}

typedef enum {
    NEWS_NONE,
    NEWS_COMPLETED,
    NEWS_NO_LONGER_COMPLETED,
    NEWS_OBSTACLE,
    NEWS_RERUN,
} News;

static News news_of(const Job *job, const Parent *parent)
{
    JobState before = job->before ? job->before->state : job->state;

    if (job->state == JOB_COMPLETED)
        return job->dropped ? NEWS_NO_LONGER_COMPLETED : NEWS_COMPLETED;
    if (before == JOB_COMPLETED && parent->has_completed)
        return NEWS_NO_LONGER_COMPLETED;
    if (job->dropped || job_state_is_finished(job->state))
        return NEWS_OBSTACLE;
    return job_state_is_finished(before) ? NEWS_RERUN : NEWS_NONE;
}

static void tell(Wait *wait, Job *dependent, News news, JobId parent)
{
    if (news == NEWS_COMPLETED && wait->left > 0) {
        wait->left--;
    } else if (news == NEWS_NO_LONGER_COMPLETED) {
        g_array_unref(strike_completed(dependent, parent));
        wait->left = 0;
    } else if (news == NEWS_OBSTACLE && !wait->obstacle) {
        wait->obstacle = parent;
    }
    if (news != NEWS_COMPLETED || wait->left == 0)
        job_unsettle(dependent);
}

/* They watch no parent, and would find it gone. */
static void strike_for_put_off(Sched *sched, JobId parent)
{
    const GArray *put_off = sched->afters->put_off;

    for (guint i = 0; i < put_off->len; i++) {
        Job *job = queue_find(sched, g_array_index(put_off, JobId, i));
        g_autoptr(GArray) waiting = job ? read_ids(job, NOTE_WAITING) : NULL;

        for (guint place = waiting ? waiting->len : 0; place-- > 0;) {
            if (g_array_index(waiting, JobId, place) == parent)
                write_ids(job, NOTE_WAITING, g_array_remove_index(waiting, place));
        }
    }
}

void after_notify_dependents(Job *job)
{
    Sched *sched = job_sched(job);
    GHashTableIter waits;

    if (job->dropped)
        g_hash_table_remove(sched->afters->waits, &job->id);
    if (job->dropped && has_completed(job))
        strike_for_put_off(sched, job->id);

    Parent *parent = g_hash_table_lookup(sched->afters->parents, &job->id);
    News news = parent ? news_of(job, parent) : NEWS_NONE;
    if (news == NEWS_NONE)
        return;
    parent->has_completed = news == NEWS_COMPLETED;
    g_hash_table_iter_init(&waits, parent->waits);
    for (void *wait; g_hash_table_iter_next(&waits, &wait, NULL);) {
        Job *dependent = queue_find(sched, ((Wait *)wait)->job);
        if (dependent)
            tell(wait, dependent, news, job->id);
    }
}

int after_check_release(const Job *job, GError **error)
{
    g_autoptr(GArray) waiting = read_ids(job, NOTE_WAITING);
    JobId id = first_obstacle(job_sched(job), waiting);

    if (!id)
        return 0;

    g_autofree char *obstacle = describe_obstacle(job_sched(job), id);
    g_autofree char *clear = job_echo(job, "undefined", "After");
    g_autofree char *cure = g_strdup_printf("rerun that job, or stop waiting for it: %s", clear);
    return refuse_with_cure(error, EBUSY, cure, "job %s would only be held again: %s",
                            job_id_text(job->id).text, obstacle);
}
