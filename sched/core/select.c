#include "sched/core/select.h"

#include "exec/account.h"
#include "sched/core/batch.h"
#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/core/value.h"

GPtrArray *queue_owners(Sched *sched)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    for (guint i = 0; i < index_owners(sched)->len; i++) {
        const Owner *owner = index_owners(sched)->pdata[i];
        if (owner->jobs > 0)
            g_ptr_array_add(names, g_strdup(owner->name));
    }
    g_ptr_array_sort(names, value_compare_names);
    return names;
}

bool queue_find_owner(Sched *sched, const char *name, uid_t *owner)
{
    const Owner *known = NULL;
    const Account *account = account_named(name);

    for (guint i = 0; !known && i < index_owners(sched)->len; i++)
        if (strcmp(((Owner *)index_owners(sched)->pdata[i])->name, name) == 0)
            known = index_owners(sched)->pdata[i];
    if (!known && !(account && account->exists))
        return false;
    *owner = known ? known->uid : account->uid;
    return true;
}

bool queue_may_be_owner(Sched *sched, const char *name)
{
    return !account_named(name) || queue_find_owner(sched, name, &(uid_t){0});
}

static Job *first_staged(Sched *sched, const Range *range)
{
    Job *job = index_next(sched, MAX(range->after, range->staged_with - 1));

    while (job && (JobId)job_int(job, NOTE_STAGED) != range->staged_with)
        job = index_next(sched, job->id);
    return job;
}

/* A large submission sees its own earlier jobs, as a smaller write does. */
static Job *first_in(Sched *sched, const Range *range)
{
    Job *listed = queue_next(sched, range->after, ANY_STATE, range->owner);
    Job *staged = range->staged_with ? first_staged(sched, range) : NULL;

    if (!staged || (range->owner != ANY_OWNER && range->owner != staged->owner->uid))
        return listed;
    return listed && listed->id < staged->id ? listed : staged;
}

Job *range_take(Sched *sched, Range *range)
{
    Job *job =
        range->after == range->last ? queue_find(sched, range->last) : first_in(sched, range);
    const Batch *batch = range->batch ? batch_numbered(sched, range->batch) : NULL;

    while (batch && job && job->id <= range->last && !batch_has(batch, job->id, job->ad)) {
        range->after = job->id;
        job = first_in(sched, range);
    }
    if (job && (job->id > range->last || (range->batch && !batch)))
        job = NULL;
    if (job && job->id < range->last)
        range->after = job->id;
    else
        *range = RANGE_EMPTY;
    return job;
}

int range_parse(Sched *sched, uid_t user, JobId staged_with, const char *selector, Range *range,
                GError **error)
{
    const Job *job = queue_lookup(sched, user, selector);
    guint64 cluster;

    if (!job && name_is_shared(sched, selector))
        return refuse_with_cure(error, ENOENT, "give its id, which `queue` and `history` show",
                                "several other users have a job called %s", selector);
    if (*selector == '@' && !queue_find_owner(sched, selector + 1, &user))
        return refuse(error, ENOENT, "there is no user \"%.100s\"%s", selector + 1,
                      account_named(selector + 1) ? "" : " with jobs");
    if (*selector == '@' || strcmp(selector, "all") == 0) {
        *range = (Range){JOB_ID_NONE, G_MAXUINT64, user, staged_with, 0};
        return 0;
    }
    *range = job ? (Range){job->id, job->id, ANY_OWNER, staged_with, 0} : RANGE_EMPTY;
    if (!job && *selector != '0' &&
        g_ascii_string_to_unsigned(selector, 10, 1, JOB_ID_PART_MAX, &cluster, NULL))
        *range = (Range){job_id_make((guint32)cluster, 0) - 1,
                         job_id_make((guint32)cluster, G_MAXUINT32), ANY_OWNER, staged_with, 0};

    Range trial = *range;
    if (range_take(sched, &trial))
        return 0;

    const Batch *batch = batch_selected(sched, user, selector);
    if (batch) {
        *range =
            (Range){batch->first - 1, batch->last, batch->owner->uid, staged_with, batch->serial};
        return 0;
    }
    return refuse_with_cure(error, ENOENT, "give an id, a name, a cluster number, @USER or all",
                            "there is no job \"%.100s\"", selector);
}
