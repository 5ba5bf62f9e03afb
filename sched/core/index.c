#include "sched/core/index.h"

#include "exec/account.h"
#include "sched/core/edit.h"
#include "sched/core/job_table.h"
#include "sched/core/names.h"
#include "sched/match/claim.h"
#include "sched/match/group.h"
#include "sched/policy/after.h"
#include "sched/policy/retention.h"
#include "sched/quota.h"
#include "sched/run/run.h"

typedef struct {
    gint64 time_us;
    Job *job;
} Timer;

static void owner_free(gpointer data)
{
    Owner *owner = data;

    g_sequence_free(owner->finished);
    g_free(owner->name);
    g_free(owner);
}

void index_init(Sched *sched)
{
    sched->job_table = job_table_new();
    sched->by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    sched->owners = g_hash_table_new_full(NULL, NULL, NULL, owner_free);
    sched->timers = g_sequence_new(g_free);
}

static void free_job(gpointer value)
{
    Job *job = value;

    claim_free(job->claim);
    run_free(job->run);
    job_free(job);
}

void index_clear(Sched *sched)
{
    job_table_free(sched->job_table, free_job);
    names_clear(sched);
    g_hash_table_destroy(sched->owners);
    g_sequence_free(sched->timers);
}

Owner *owner_get(Sched *sched, uid_t uid)
{
    Owner *owner = g_hash_table_lookup(sched->owners, GUINT_TO_POINTER(uid));
    const Account *account = account_of(uid);

    if (!owner) {
        owner = g_new0(Owner, 1);
        owner->sched = sched;
        owner->uid = uid;
        owner->name = g_strdup_printf("%u", uid);
        owner->finished = g_sequence_new(g_free);
        g_hash_table_insert(sched->owners, GUINT_TO_POINTER(uid), owner);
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
        job_table_count(owner->sched->job_table, job, job->indexed_state, step);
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
        group_leave(job);
        retention_leave(job);
    }
    if (wanted && !job->is_indexed)
        job_table_add(sched->job_table, job);
    if (!wanted && job->is_indexed) {
        job_table_remove(sched->job_table, job);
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
    names_reindex(job);
    claim_reindex(job);
    after_reindex(job);
    quota_count(job);
}

Job *queue_find(Sched *sched, JobId id)
{
    return job_table_find(sched->job_table, id);
}

Job *index_next(Sched *sched, JobId after)
{
    return job_table_next(sched->job_table, after);
}

Job *queue_next(Sched *sched, JobId after, JobState state, uid_t owner)
{
    return job_table_next_listed(sched->job_table, after, state, owner);
}

guint queue_count(const Sched *sched, JobState state)
{
    return job_table_listed(sched->job_table, state);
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
    job->timer = g_sequence_insert_sorted(job_sched(job)->timers, timer, compare_timers, NULL);
}

static const Timer *first_timer(const Sched *sched)
{
    GSequenceIter *first = g_sequence_get_begin_iter(sched->timers);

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
