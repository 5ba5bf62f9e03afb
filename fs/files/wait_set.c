#include "fs/files/wait_set.h"

#include "sched/job.h"
#include "sched/queue.h"

#define JOBS_AT_ONCE 10000

/* The id comes first, for job_id_compare(). */
typedef struct {
    JobId id;
    guint32 departure; /* its number among the wait set's, or 0 while it is in the queue */
    guint8 state;
    bool is_at_rest;
} Member;

static Member *members_of(const GArray *array)
{
    return (Member *)(void *)array->data;
}

bool span_has(const Span *span, const Sched *sched, const Job *job)
{
    const Batch *batch = span->batch ? batch_numbered(sched, span->batch) : NULL;

    if (span->batch)
        return batch && batch_has(batch, job_id(job), job_ad(job));
    return span->owner == ANY_OWNER || span->owner == job_owner(job);
}

WaitSet *wait_set_new(Span span)
{
    WaitSet *set = g_new(WaitSet, 1);

    *set = (WaitSet){.span = span,
                     .members = g_array_new(FALSE, FALSE, sizeof(Member)),
                     .newcomers = g_array_new(FALSE, FALSE, sizeof(Member)),
                     .walked = span.first - 1};
    return set;
}

void wait_set_free(WaitSet *set)
{
    g_array_unref(set->members);
    g_array_unref(set->newcomers);
    g_free(set);
}

static Subscriber *subscriber_of(GList *link)
{
    return (Subscriber *)link;
}

static bool covers(const Subscriber *subscriber, const Member *member)
{
    return member->id <= subscriber->last &&
           (member->departure == 0 || member->departure > subscriber->departures);
}

/* Waiters that overlap for ever must not keep every job that there has been. Of the subscribers
 * that reach a member, the oldest was there for the most departures. */
static void prune(WaitSet *set)
{
    Member *members = members_of(set->members);
    GList *oldest = set->subscribers.head;
    guint kept = 0;

    for (guint i = 0; i < set->members->len; i++) {
        while (oldest && subscriber_of(oldest)->last < members[i].id)
            oldest = oldest->next;
        if (members[i].departure == 0 || (oldest && covers(subscriber_of(oldest), &members[i])))
            members[kept++] = members[i];
    }
    g_array_set_size(set->members, kept);
    set->at_rest = 0;
    set->length_when_pruned = kept;
}

void wait_set_join(WaitSet *set, Subscriber *subscriber, JobId newest)
{
    if (set->departures > 0 && set->members->len > 2 * set->length_when_pruned)
        prune(set);
    set->wanted = CLAMP(newest, set->wanted, set->span.last);
    subscriber->last = set->wanted;
    subscriber->departures = set->departures;
    g_queue_push_tail_link(&set->subscribers, &subscriber->link);
}

void wait_set_leave(WaitSet *set, Subscriber *subscriber)
{
    g_queue_unlink(&set->subscribers, &subscriber->link);
}

static Member member_for(const Job *job)
{
    return (Member){job_id(job), 0, (guint8)job_state(job), job_is_at_rest(job)};
}

static Member departed_member(WaitSet *set, const JobChange *change)
{
    JobState state = job_state_is_finished(change->old_state) ? change->old_state : JOB_REMOVED;

    return (Member){change->id, ++set->departures, (guint8)state, true};
}

void wait_set_note(WaitSet *set, const JobChange *change)
{
    const Job *job = change->job;
    guint index;

    if (change->id > (job ? set->walked : set->wanted) ||
        (job ? job_state(job) == JOB_DRAFT : !change->was_listed || change->old_state == JOB_DRAFT))
        return;

    Member member = job ? member_for(job) : departed_member(set, change);
    if (!g_array_binary_search(set->members, &member, job_id_compare, &index)) {
        g_array_append_val(set->newcomers, member);
        return;
    }
    members_of(set->members)[index] = member;
    if (!member.is_at_rest)
        set->at_rest = MIN(set->at_rest, index);
}

/* Merges from the end, where nearly all belong. */
static void place_newcomers(WaitSet *set)
{
    guint old = set->members->len;
    guint left = set->newcomers->len;
    const Member *newcomers = members_of(set->newcomers);
    Member *members = members_of(g_array_set_size(set->members, old + left));

    while (left > 0) {
        Member *place = &members[old + left - 1];
        if (old > 0 && members[old - 1].id > newcomers[left - 1].id)
            *place = members[--old];
        else
            *place = newcomers[--left];
    }
    set->at_rest = MIN(set->at_rest, old);
    g_array_set_size(set->newcomers, 0);
}

/* It looks at other owners' jobs too, or skipping them would be one long step. */
static void walk(WaitSet *set, Sched *sched)
{
    for (guint i = 0; i < JOBS_AT_ONCE && set->walked < set->wanted; i++) {
        const Job *job = queue_next(sched, set->walked, ANY_STATE, ANY_OWNER);

        set->walked = job ? MIN(job_id(job), set->wanted) : set->wanted;
        if (!job || job_id(job) > set->wanted || job_state(job) == JOB_DRAFT ||
            !span_has(&set->span, sched, job))
            continue;

        Member member = member_for(job);
        g_array_append_val(set->newcomers, member);
    }
}

bool wait_set_catch_up(WaitSet *set, Sched *sched)
{
    g_array_sort(set->newcomers, job_id_compare);
    place_newcomers(set);
    walk(set, sched);
    place_newcomers(set);
    while (set->at_rest < set->members->len && members_of(set->members)[set->at_rest].is_at_rest)
        set->at_rest++;
    return set->walked >= set->wanted;
}

Subscriber *wait_set_due(const WaitSet *set)
{
    Subscriber *oldest = subscriber_of(set->subscribers.head);

    if (!oldest || set->walked < oldest->last)
        return NULL;
    if (set->at_rest == set->members->len)
        return oldest;
    return members_of(set->members)[set->at_rest].id > oldest->last ? oldest : NULL;
}

GBytes *wait_set_states(const WaitSet *set, const Subscriber *subscriber)
{
    const Member *members = members_of(set->members);
    guint8 *states = g_new(guint8, set->at_rest);
    gsize count = 0;

    for (guint i = 0; i < set->at_rest; i++)
        if (covers(subscriber, &members[i]))
            states[count++] = members[i].state;
    return g_bytes_new_take(states, count);
}
