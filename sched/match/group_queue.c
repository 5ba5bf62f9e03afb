/* A treap in which each group also sums up those beneath it, which GLib's trees cannot do. That
 * lets a pass step over any number of groups that are too large for what is left. */
#include "sched/match/group_queue.h"

enum {
    EARLIER,
    LATER
};

int group_queue_compare(const Group *left, const Group *right)
{
    if (left->rank != right->rank)
        return left->rank > right->rank ? -1 : 1;
    return job_list_compare(group_head(left), group_head(right));
}

static Group *summed_up(Group *top)
{
    GroupNeeds *any = &top->any_needs;

    *any = top->needs;
    if (top->is_deferred) {
        any->slots = 0;
        memset(any->least, 0xff, sizeof any->least);
    }
    top->all_jobs = top->jobs.count;
    top->all_groups = 1;
    for (guint i = 0; i < G_N_ELEMENTS(top->sides); i++) {
        const Group *side = top->sides[i];
        if (!side)
            continue;
        top->all_jobs += side->all_jobs;
        top->all_groups += side->all_groups;
        any->slots |= side->any_needs.slots;
        for (guint kind = 0; kind < RESOURCE_MAX; kind++)
            any->least[kind] = MIN(any->least[kind], side->any_needs.least[kind]);
    }
    return top;
}

static int side_for(const Group *top, const Group *group)
{
    return group_queue_compare(group, top) < 0 ? EARLIER : LATER;
}

static Group *with(Group *top, Group *group)
{
    if (!top)
        return summed_up(group);

    int side = side_for(top, group);
    Group *below = top->sides[side] = with(top->sides[side], group);
    if (below->height <= top->height)
        return summed_up(top);
    top->sides[side] = below->sides[!side];
    below->sides[!side] = summed_up(top);
    return summed_up(below);
}

static Group *joined(Group *earlier, Group *later)
{
    if (!earlier || !later)
        return earlier ? earlier : later;
    if (earlier->height > later->height) {
        earlier->sides[LATER] = joined(earlier->sides[LATER], later);
        return summed_up(earlier);
    }
    later->sides[EARLIER] = joined(earlier, later->sides[EARLIER]);
    return summed_up(later);
}

static Group *without(Group *top, const Group *group)
{
    if (top == group)
        return joined(top->sides[EARLIER], top->sides[LATER]);

    int side = side_for(top, group);
    top->sides[side] = without(top->sides[side], group);
    return summed_up(top);
}

static void sum_up_from(Group *top, const Group *group)
{
    if (top != group)
        sum_up_from(top->sides[side_for(top, group)], group);
    summed_up(top);
}

void group_queue_enter(Group *group)
{
    group->is_queued = true;
    group->height = group->height ? group->height : g_random_int();
    group->sides[EARLIER] = group->sides[LATER] = NULL;
    group->owner->groups = with(group->owner->groups, group);
}

void group_queue_leave(Group *group)
{
    if (group->is_queued)
        group->owner->groups = without(group->owner->groups, group);
    group->is_queued = false;
}

void group_queue_update(Group *group)
{
    if (group->is_queued)
        sum_up_from(group->owner->groups, group);
}

static bool may_do(const Openings *openings, const GroupNeeds *needs)
{
    if (!openings)
        return needs->slots != 0;
    for (guint64 slots = needs->slots & openings->slots; slots; slots &= slots - 1) {
        const guint32 *most = openings->most[__builtin_ctzll(slots)];
        guint kind = 0;
        while (kind < RESOURCE_MAX && needs->least[kind] <= most[kind])
            kind++;
        if (kind == RESOURCE_MAX)
            return true;
    }
    return false;
}

static Group *search(Group *top, const Group *after, const Openings *openings)
{
    if (!top || !may_do(openings, &top->any_needs))
        return NULL;
    if (after && group_queue_compare(top, after) <= 0)
        return search(top->sides[LATER], after, openings);

    Group *earlier = search(top->sides[EARLIER], after, openings);
    if (earlier)
        return earlier;
    return !top->is_deferred && may_do(openings, &top->needs)
               ? top
               : search(top->sides[LATER], NULL, openings);
}

Group *group_queue_next(const Owner *owner, const Group *after, const Openings *openings)
{
    return search(owner->groups, after, openings);
}

const Group *group_queue_first(const Owner *owner)
{
    const Group *first = owner->groups;

    while (first && first->sides[EARLIER])
        first = first->sides[EARLIER];
    return first;
}

guint group_queue_count_jobs(const Owner *owner)
{
    return owner->groups ? owner->groups->all_jobs : 0;
}

/* `all_begin_ahead` if the first job of each of these groups is known to be ahead. */
static guint count_ahead(const Group *top, const Job *job, bool all_begin_ahead)
{
    if (!top)
        return 0;
    if (all_begin_ahead && top->all_jobs == top->all_groups)
        return top->all_jobs;

    double rank = job->group->rank;
    guint own = top->rank > rank    ? top->jobs.count
                : top->rank == rank ? job_list_count_before(&top->jobs, job)
                                    : 0;
    return count_ahead(top->sides[EARLIER], job, own > 0) + own +
           (own > 0 ? count_ahead(top->sides[LATER], job, all_begin_ahead) : 0);
}

guint group_queue_count_ahead(const Job *job)
{
    return count_ahead(job->owner->groups, job, false);
}
