#include "sched/core/index.h"

#include "exec/account.h"
#include "sched/core/edit.h"
#include "sched/core/hooks.h"
#include "sched/core/job_table.h"
#include "sched/core/quota.h"

typedef struct {
    gint64 time_us;
    Job *job;
} Timer;

struct Index {
    JobTable *jobs;
    GHashTable *by_name; /* to a GSList of Job */
    GHashTable *by_uid;
    GPtrArray *owners;
    GSequence *timers;
};

/* Each owner has names of their own, so one name may have several jobs. */
static GSList *jobs_named(const Sched *sched, const char *name)
{
    return g_hash_table_lookup(sched->index->by_name, name);
}

static void set_named(Sched *sched, const char *name, GSList *jobs)
{
    if (jobs)
        g_hash_table_insert(sched->index->by_name, g_strdup(name), jobs);
    else
        g_hash_table_remove(sched->index->by_name, name);
}

static void reindex_name(Job *job)
{
    Sched *sched = job_sched(job);
    const char *name = job->dropped ? NULL : job_name(job);

    if (g_strcmp0(name, job->indexed_name) == 0)
        return;
    if (job->indexed_name)
        set_named(sched, job->indexed_name,
                  g_slist_remove(jobs_named(sched, job->indexed_name), job));
    g_free(job->indexed_name);
    job->indexed_name = g_strdup(name);
    if (name)
        set_named(sched, name, g_slist_prepend(jobs_named(sched, name), job));
}

static void free_named(gpointer name G_GNUC_UNUSED, gpointer jobs, gpointer data G_GNUC_UNUSED)
{
    g_slist_free(jobs);
}

bool name_is_shared(const Sched *sched, const char *name)
{
    return g_slist_nth(jobs_named(sched, name), 1) != NULL;
}

Job *queue_find_named(Sched *sched, uid_t owner, const char *name)
{
    for (GSList *each = jobs_named(sched, name); each; each = each->next)
        if (job_owner(each->data) == owner)
            return each->data;
    return NULL;
}

Job *queue_lookup(Sched *sched, uid_t user, const char *id_or_name)
{
    JobId id;

    if (job_id_parse(id_or_name, &id))
        return queue_find(sched, id);

    GSList *jobs = jobs_named(sched, id_or_name);
    return jobs && !jobs->next ? jobs->data : queue_find_named(sched, user, id_or_name);
}

const char *job_name_for(const Job *job, uid_t user)
{
    const char *name = job_name(job);

    return name && (user == job->owner->uid || !name_is_shared(job_sched(job), name)) ? name : NULL;
}

static void owner_free(gpointer data)
{
    Owner *owner = data;

    g_free(owner->name);
    g_free(owner);
}

void index_init(Sched *sched)
{
    sched->index = g_new(Index, 1);
    sched->index->jobs = job_table_new();
    sched->index->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    sched->index->by_uid = g_hash_table_new(NULL, NULL);
    sched->index->owners = g_ptr_array_new_with_free_func(owner_free);
    sched->index->timers = g_sequence_new(g_free);
}

void index_clear(Sched *sched)
{
    job_table_free(sched->index->jobs, sched->hooks->free_job);
    g_hash_table_foreach(sched->index->by_name, free_named, NULL);
    g_hash_table_destroy(sched->index->by_name);
    g_hash_table_destroy(sched->index->by_uid);
    g_ptr_array_unref(sched->index->owners);
    g_sequence_free(sched->index->timers);
    g_free(sched->index);
}

const GPtrArray *index_owners(const Sched *sched)
{
    return sched->index->owners;
}

Owner *owner_get(Sched *sched, uid_t uid)
{
    Owner *owner = g_hash_table_lookup(sched->index->by_uid, GUINT_TO_POINTER(uid));
    const Account *account = account_of(uid);

    if (!owner) {
        owner = g_new0(Owner, 1);
        owner->sched = sched;
        owner->uid = uid;
        owner->name = g_strdup_printf("%u", uid);
        g_hash_table_insert(sched->index->by_uid, GUINT_TO_POINTER(uid), owner);
        g_ptr_array_add(sched->index->owners, owner);
    }
    if (account && account->exists && strcmp(owner->name, account->name) != 0) {
        g_free(owner->name);
        owner->name = g_strdup(account->name);
    }
    return owner;
}

static void count_job(const Job *job, int step)
{
    Owner *owner = job->owner;

    if (job->indexed_listed) {
        owner->jobs += (guint)step;
        job_table_count(owner->sched->index->jobs, job, job->indexed_state, step);
    }
    if (job->indexed_state == JOB_DRAFT && !job->indexed_staged)
        owner->drafts += (guint)step;
    if (!job_state_is_finished(job->indexed_state))
        owner->unfinished += (guint)step;
}

static void reindex_state(Sched *sched, Job *job)
{
    bool wanted = !job->dropped;

    if (job->is_indexed == wanted && job->indexed_state == job->state &&
        job->indexed_listed == job->listed && job->indexed_staged == job_is_staged(job))
        return;
    if (job->is_indexed) {
        count_job(job, -1);
        sched->hooks->unindex(job);
    }
    if (wanted && !job->is_indexed)
        job_table_add(sched->index->jobs, job);
    if (!wanted && job->is_indexed) {
        job_table_remove(sched->index->jobs, job);
        job_cancel_wake(job);
    }

    job->is_indexed = wanted;
    job->indexed_state = job->state;
    job->indexed_listed = job->listed;
    job->indexed_staged = job_is_staged(job);
    if (wanted)
        count_job(job, 1);
}

void job_reindex(Job *job)
{
    reindex_state(job_sched(job), job);
    reindex_name(job);
    job_sched(job)->hooks->reindex(job);
    quota_count(job);
}

Job *queue_find(Sched *sched, JobId id)
{
    return job_table_find(sched->index->jobs, id);
}

Job *index_next(Sched *sched, JobId after)
{
    return job_table_next(sched->index->jobs, after);
}

Job *queue_next(Sched *sched, JobId after, JobState state, uid_t owner)
{
    return job_table_next_listed(sched->index->jobs, after, state, owner);
}

guint queue_count(const Sched *sched, JobState state)
{
    return job_table_listed(sched->index->jobs, state);
}

static int compare_timers(gconstpointer a, gconstpointer b, gpointer data G_GNUC_UNUSED)
{
    const Timer *left = a;
    const Timer *right = b;

    return (left->time_us > right->time_us) - (left->time_us < right->time_us);
}

void job_cancel_wake(Job *job)
{
    g_clear_pointer(&job->timer, g_sequence_remove);
}

void job_wake_at(Job *job, gint64 time_us)
{
    if (job->timer && ((Timer *)g_sequence_get(job->timer))->time_us <= time_us)
        return;
    job_cancel_wake(job);

    Timer *timer = g_new(Timer, 1);
    *timer = (Timer){time_us, job};
    job->timer =
        g_sequence_insert_sorted(job_sched(job)->index->timers, timer, compare_timers, NULL);
}

static const Timer *first_timer(const Sched *sched)
{
    GSequenceIter *first = g_sequence_get_begin_iter(sched->index->timers);

    return g_sequence_iter_is_end(first) ? NULL : g_sequence_get(first);
}

gint64 timers_next_us(const Sched *sched)
{
    const Timer *timer = first_timer(sched);

    return timer ? timer->time_us : SCHED_NEVER;
}

void timers_fire(Sched *sched)
{
    gint64 now_us = sched_now_us(sched);

    for (const Timer *timer; (timer = first_timer(sched)) && timer->time_us <= now_us;) {
        job_unsettle(timer->job);
        job_cancel_wake(timer->job);
    }
}

guint timers_count(const Sched *sched)
{
    return (guint)g_sequence_get_length(sched->index->timers);
}
