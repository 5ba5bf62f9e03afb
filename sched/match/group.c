#include "sched/match/group.h"

#include "sched/core/edit.h"
#include "sched/core/index.h"
#include "sched/match/group_queue.h"
#include "sched/match/limit.h"
#include "sched/match/match.h"
#include "sched/match/reserve.h"
#include "sched/match/signature.h"

/* A group is rechecked if no slot takes it, but the time or the load may change that. Each pass
 * tries only the first few of those; the others are deferred, and looked at in turn. */
#define RECHECKS_PER_PASS 32
#define RECHECKS_PER_SECOND 1000 /* on a machine of one slot */
/* After the slots have changed: how many jobs to look at, or groups to judge on a slot, at once. */
#define REVIEW_STEPS 400

typedef struct Groups {
    GHashTable *by_key;
    GPtrArray *all;
    GPtrArray *rechecks;
    Signature signature;

    guint next_recheck;
    gint64 rechecked_s;

    bool is_outdated; /* since the last review began */
    bool must_regroup;
    bool is_regrouping;
    JobId regrouped;  /* up to this job */
    guint unreviewed; /* this many at the start of `all` */
} Groups;

static void group_free(gpointer group)
{
    job_list_clear(&((Group *)group)->jobs);
    g_free(group);
}

void groups_init(Sched *sched)
{
    sched->matcher->groups = g_new(Groups, 1);
    *sched->matcher->groups =
        (Groups){g_hash_table_new(g_str_hash, g_str_equal),
                 g_ptr_array_new_with_free_func(group_free), .rechecks = g_ptr_array_new()};
}

void groups_clear(Sched *sched)
{
    signature_clear(&sched->matcher->groups->signature);
    g_hash_table_unref(sched->matcher->groups->by_key);
    g_ptr_array_unref(sched->matcher->groups->rechecks);
    g_ptr_array_unref(sched->matcher->groups->all);
    g_free(sched->matcher->groups);
}

static void number_recheck(Group *group, guint number)
{
    group->recheck_number = number;
    group->is_deferred = number > RECHECKS_PER_PASS;
    group_queue_update(group);
}

void group_recheck_later(Group *group)
{
    GPtrArray *rechecks = group->owner->sched->matcher->groups->rechecks;

    if (group->recheck_number)
        return;
    g_ptr_array_add(rechecks, group);
    number_recheck(group, rechecks->len);
}

static void end_recheck(Group *group)
{
    GPtrArray *rechecks = group->owner->sched->matcher->groups->rechecks;
    guint number = group->recheck_number;

    if (!number)
        return;
    g_ptr_array_remove_index_fast(rechecks, number - 1);
    if (number <= rechecks->len)
        number_recheck(rechecks->pdata[number - 1], number);
    number_recheck(group, 0);
}

bool group_meets_limit(Group *group)
{
    group->is_limited = limit_keeps_back(group_head(group));
    if (group->is_limited)
        group_queue_leave(group);
    return group->is_limited;
}

void group_let_go(Group *group)
{
    if (!group->is_limited)
        return;
    limit_stop_waiting(group_head(group));
    group->is_limited = false;
    group_queue_enter(group);
}

static void requeue(Group *group)
{
    Signature *signature = &group->owner->sched->matcher->groups->signature;

    group_let_go(group);
    group_queue_leave(group);
    signature_take(signature, group_head(group));
    group->is_volatile = signature->is_volatile;
    group->depends_on_load = signature->depends_on_load;
    if (group_find_needs(group) || !group->needs.slots)
        end_recheck(group);
    else
        group_recheck_later(group);
    if (group->needs.slots && !group_meets_limit(group))
        group_queue_enter(group);
}

/* NULL if the job is under no limit, and its signature is all its key. */
static GString *key_with_limits(const Signature *signature, const Job *job)
{
    g_autoptr(GArray) takes = limits_of(job);
    GString *key = takes ? g_string_new(signature->text->str) : NULL;

    for (guint i = 0; takes && i < takes->len; i++)
        g_string_append_printf(key, "\n%a %s", g_array_index(takes, Take, i).amount,
                               g_array_index(takes, Take, i).name);
    return key;
}

static void create_group(Groups *groups, Job *job, const GString *key)
{
    Group *group = job->group = g_malloc0(sizeof(Group) + key->len + 1);

    memcpy(group->key, key->str, key->len);
    group->owner = job->owner;
    group->number = groups->all->len;
    g_ptr_array_add(groups->all, group);
    g_hash_table_add(groups->by_key, group->key);
    job_list_add(&group->jobs, job);
    requeue(group);
}

static void delete_group(Groups *groups, Group *group)
{
    guint number = group->number;

    end_recheck(group);
    g_hash_table_remove(groups->by_key, group->key);
    g_ptr_array_remove_index_fast(groups->all, number);
    if (number < groups->all->len)
        ((Group *)groups->all->pdata[number])->number = number;
    groups->unreviewed = MIN(groups->unreviewed, groups->all->len);
}

void group_join(Job *job)
{
    Sched *sched = job_sched(job);
    Signature *signature = &sched->matcher->groups->signature;
    gint32 priority = (gint32)CLAMP(job_int(job, ATTR_JobPrio), G_MININT32, G_MAXINT32);

    signature_take(signature, job);

    g_autoptr(GString) limited = key_with_limits(signature, job);
    const GString *text = limited ?: signature->text;
    if (job->group && job->priority == priority && !signature->is_opaque &&
        strcmp(job->group->key, text->str) == 0)
        return;
    group_leave(job);
    reserve_recall(job);
    job->priority = priority;

    char *key = g_hash_table_lookup(sched->matcher->groups->by_key, text->str);
    if (!key) {
        create_group(sched->matcher->groups, job, text);
        sched->matcher->is_due = true;
        return;
    }

    Group *group = job->group = (Group *)(key - offsetof(Group, key));
    if (group->is_limited && job_list_compare(job, group_head(group)) < 0)
        group_let_go(group);

    bool moves_up = group->is_queued && job_list_compare(job, group_head(group)) < 0;
    if (moves_up)
        group_queue_leave(group);
    job_list_add(&group->jobs, job);
    (moves_up ? group_queue_enter : group_queue_update)(group);
    sched->matcher->is_due |= moves_up;
}

void group_leave(Job *job)
{
    Sched *sched = job_sched(job);
    Group *group = g_steal_pointer(&job->group);

    if (!group)
        return;
    if (job == group_head(group))
        group_let_go(group);

    bool moves_back = group->is_queued && job == group_head(group);
    if (moves_back)
        group_queue_leave(group);
    job_list_remove(&group->jobs, job);
    if (group->jobs.count == 0)
        delete_group(sched->matcher->groups, group);
    else
        (moves_back ? group_queue_enter : group_queue_update)(group);
    /* It may have held a reservation. */
    sched->matcher->is_due |= moves_back || job_int(job, NOTE_RESERVED) > 0;
}

void groups_outdate(Sched *sched, bool regroup)
{
    signature_clear(&sched->matcher->groups->signature);
    sched->matcher->groups->is_outdated = true;
    sched->matcher->groups->must_regroup |= regroup;
    sched->matcher->is_due = true;
}

static bool is_reviewing(const Groups *groups)
{
    return groups->is_regrouping || groups->unreviewed > 0;
}

/* Jobs go first, so that each group is then judged by a job that belongs there. */
static void review_some(Sched *sched)
{
    Groups *groups = sched->matcher->groups;
    guint steps = 0;

    for (; groups->is_regrouping && steps < REVIEW_STEPS; steps++) {
        Job *job = index_next(sched, groups->regrouped);
        groups->is_regrouping = job != NULL;
        groups->regrouped = job ? job->id : JOB_ID_NONE;
        if (job && job->group)
            group_join(job);
    }
    for (; groups->unreviewed > 0 && steps < REVIEW_STEPS; steps += sched->machine->slots->len)
        requeue(groups->all->pdata[--groups->unreviewed]);
}

static void recheck_some(Sched *sched)
{
    Groups *groups = sched->matcher->groups;
    const GPtrArray *rechecks = groups->rechecks;
    guint most = MAX(RECHECKS_PER_SECOND / sched->machine->slots->len, 1);

    if (groups->rechecked_s == sched_date_s(sched))
        return;
    groups->rechecked_s = sched_date_s(sched);
    /* Backwards, since the last takes the place of one that leaves. */
    for (guint left = MIN(rechecks->len, most); left > 0; left--) {
        if (groups->next_recheck == 0 || groups->next_recheck > rechecks->len)
            groups->next_recheck = rechecks->len;
        requeue(rechecks->pdata[--groups->next_recheck]);
    }
}

bool groups_review(Sched *sched)
{
    Groups *groups = sched->matcher->groups;

    /* Not while one is under way, or a stream of edits would keep every job from starting. */
    if (groups->is_outdated && !is_reviewing(groups)) {
        groups->is_regrouping = groups->must_regroup;
        groups->unreviewed = groups->all->len;
        groups->is_outdated = groups->must_regroup = false;
    }
    review_some(sched);
    if (groups_are_deferred(sched))
        recheck_some(sched);
    if (groups->is_outdated || is_reviewing(groups))
        sched->matcher->again_us = sched_now_us(sched);
    return !is_reviewing(groups);
}

bool groups_are_deferred(const Sched *sched)
{
    return sched->matcher->groups->rechecks->len > RECHECKS_PER_PASS;
}
