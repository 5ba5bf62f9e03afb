#include "fs/files/wait_set.h"

#include "sched/job.h"
#include "sched/queue.h"

#define JOBS_AT_ONCE 10000

/* The id comes first, for job_id_compare(). */
typedef struct {
    JobId id;
    guint32 departure; /* its number among the wait set's, or 0 while it is in the queue */
    guint8 state;
    bool is_resting;
} Member;

static Member *members_of(const GArray *array)
{
    return (Member *)(void *)array->data;
}

WaitSet *wait_set_new(Span span)
{
    WaitSet *wait_set = g_new(WaitSet, 1);

    *wait_set = (WaitSet){.span = span,
                          .members = g_array_new(FALSE, FALSE, sizeof(Member)),
                          .newcomers = g_array_new(FALSE, FALSE, sizeof(Member)),
                          .walked = span.first - 1};
    return wait_set;
}

void wait_set_free(WaitSet *wait_set)
{
    g_array_unref(wait_set->members);
    g_array_unref(wait_set->newcomers);
    g_free(wait_set);
}

static Ticket *ticket_of(GList *link)
{
    return (Ticket *)link;
}

static bool covers(const Ticket *ticket, const Member *member)
{
    return member->id <= ticket->last &&
           (member->departure == 0 || member->departure > ticket->departures);
}

/* Waiters that overlap for ever must not keep every job that there has been. Of the tickets that
 * reach a member, the oldest was there for the most departures. */
static void prune(WaitSet *wait_set)
{
    Member *members = members_of(wait_set->members);
    GList *oldest = wait_set->tickets.head;
    guint kept = 0;

    for (guint i = 0; i < wait_set->members->len; i++) {
        while (oldest && ticket_of(oldest)->last < members[i].id)
            oldest = oldest->next;
        if (members[i].departure == 0 || (oldest && covers(ticket_of(oldest), &members[i])))
            members[kept++] = members[i];
    }
    g_array_set_size(wait_set->members, kept);
    wait_set->resting = 0;
    wait_set->length_when_pruned = kept;
}

void wait_set_join(WaitSet *wait_set, Ticket *ticket, JobId newest)
{
    if (wait_set->departures > 0 && wait_set->members->len > 2 * wait_set->length_when_pruned)
        prune(wait_set);
    wait_set->wanted = CLAMP(newest, wait_set->wanted, wait_set->span.last);
    ticket->last = wait_set->wanted;
    ticket->departures = wait_set->departures;
    g_queue_push_tail_link(&wait_set->tickets, &ticket->link);
}

void wait_set_leave(WaitSet *wait_set, Ticket *ticket)
{
    g_queue_unlink(&wait_set->tickets, &ticket->link);
}

static Member member_for(const Job *job)
{
    return (Member){job_id(job), 0, (guint8)job_state(job), job_is_at_rest(job)};
}

static Member departed_member(WaitSet *wait_set, const JobChange *change)
{
    JobState state = job_state_is_finished(change->old_state) ? change->old_state : JOB_REMOVED;

    return (Member){change->id, ++wait_set->departures, (guint8)state, true};
}

void wait_set_note(WaitSet *wait_set, const JobChange *change)
{
    const Job *job = change->job;
    guint index;

    if (change->id > (job ? wait_set->walked : wait_set->wanted) ||
        (job ? job_state(job) == JOB_DRAFT : !change->was_listed || change->old_state == JOB_DRAFT))
        return;

    Member member = job ? member_for(job) : departed_member(wait_set, change);
    if (!g_array_binary_search(wait_set->members, &member, job_id_compare, &index)) {
        g_array_append_val(wait_set->newcomers, member);
        return;
    }
    members_of(wait_set->members)[index] = member;
    if (!member.is_resting)
        wait_set->resting = MIN(wait_set->resting, index);
}

/* Merges from the end, where nearly all belong. */
static void place_newcomers(WaitSet *wait_set)
{
    guint old = wait_set->members->len;
    guint left = wait_set->newcomers->len;
    const Member *newcomers = members_of(wait_set->newcomers);
    Member *members = members_of(g_array_set_size(wait_set->members, old + left));

    while (left > 0) {
        Member *place = &members[old + left - 1];
        if (old > 0 && members[old - 1].id > newcomers[left - 1].id)
            *place = members[--old];
        else
            *place = newcomers[--left];
    }
    wait_set->resting = MIN(wait_set->resting, old);
    g_array_set_size(wait_set->newcomers, 0);
}

/* It looks at other owners' jobs too, or skipping them would be one long step. */
static void walk(WaitSet *wait_set, Sched *sched)
{
    for (guint i = 0; i < JOBS_AT_ONCE && wait_set->walked < wait_set->wanted; i++) {
        const Job *job = queue_next(sched, wait_set->walked, ANY_STATE, ANY_OWNER);

        wait_set->walked = job ? MIN(job_id(job), wait_set->wanted) : wait_set->wanted;
        if (!job || job_id(job) > wait_set->wanted || job_state(job) == JOB_DRAFT ||
            (wait_set->span.owner != ANY_OWNER && wait_set->span.owner != job_owner(job)))
            continue;

        Member member = member_for(job);
        g_array_append_val(wait_set->newcomers, member);
    }
}

bool wait_set_catch_up(WaitSet *wait_set, Sched *sched)
{
    g_array_sort(wait_set->newcomers, job_id_compare);
    place_newcomers(wait_set);
    walk(wait_set, sched);
    place_newcomers(wait_set);
    while (wait_set->resting < wait_set->members->len &&
           members_of(wait_set->members)[wait_set->resting].is_resting)
        wait_set->resting++;
    return wait_set->walked >= wait_set->wanted;
}

Ticket *wait_set_due(const WaitSet *wait_set)
{
    Ticket *oldest = ticket_of(wait_set->tickets.head);

    if (!oldest || wait_set->walked < oldest->last)
        return NULL;
    if (wait_set->resting == wait_set->members->len)
        return oldest;
    return members_of(wait_set->members)[wait_set->resting].id > oldest->last ? oldest : NULL;
}

GBytes *wait_set_states(const WaitSet *wait_set, const Ticket *ticket)
{
    const Member *members = members_of(wait_set->members);
    guint8 *states = g_new(guint8, wait_set->resting);
    gsize count = 0;

    for (guint i = 0; i < wait_set->resting; i++)
        if (covers(ticket, &members[i]))
            states[count++] = members[i].state;
    return g_bytes_new_take(states, count);
}
