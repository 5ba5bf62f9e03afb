#include "fs/files/wait_set.h"

#include "sched/job.h"
#include "sched/queue.h"

#define JOBS_AT_ONCE 10000

/* The id comes first, for job_id_compare(). */
typedef struct {
    JobId id;
    guint32 departure; /* its number among the roster's, or 0 while it is in the queue */
    guint8 state;
    bool is_resting;
} Member;

static Member *members_of(const GArray *array)
{
    return (Member *)(void *)array->data;
}

Roster *roster_new(Span span)
{
    Roster *roster = g_new(Roster, 1);

    *roster = (Roster){.span = span,
                       .members = g_array_new(FALSE, FALSE, sizeof(Member)),
                       .newcomers = g_array_new(FALSE, FALSE, sizeof(Member)),
                       .walked = span.first - 1};
    return roster;
}

void roster_free(Roster *roster)
{
    g_array_unref(roster->members);
    g_array_unref(roster->newcomers);
    g_free(roster);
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
static void prune(Roster *roster)
{
    Member *members = members_of(roster->members);
    GList *oldest = roster->tickets.head;
    guint kept = 0;

    for (guint i = 0; i < roster->members->len; i++) {
        while (oldest && ticket_of(oldest)->last < members[i].id)
            oldest = oldest->next;
        if (members[i].departure == 0 || (oldest && covers(ticket_of(oldest), &members[i])))
            members[kept++] = members[i];
    }
    g_array_set_size(roster->members, kept);
    roster->resting = 0;
    roster->length_when_pruned = kept;
}

void roster_join(Roster *roster, Ticket *ticket, JobId newest)
{
    if (roster->departures > 0 && roster->members->len > 2 * roster->length_when_pruned)
        prune(roster);
    roster->wanted = CLAMP(newest, roster->wanted, roster->span.last);
    ticket->last = roster->wanted;
    ticket->departures = roster->departures;
    g_queue_push_tail_link(&roster->tickets, &ticket->link);
}

void roster_leave(Roster *roster, Ticket *ticket)
{
    g_queue_unlink(&roster->tickets, &ticket->link);
}

static Member member_for(const Job *job)
{
    return (Member){job_id(job), 0, (guint8)job_state(job), job_is_at_rest(job)};
}

static Member departed_member(Roster *roster, const JobChange *change)
{
    JobState state = job_state_is_finished(change->old_state) ? change->old_state : JOB_REMOVED;

    return (Member){change->id, ++roster->departures, (guint8)state, true};
}

void roster_note(Roster *roster, const JobChange *change)
{
    const Job *job = change->job;
    guint index;

    if (change->id > (job ? roster->walked : roster->wanted) ||
        (job ? job_state(job) == JOB_DRAFT : !change->was_listed || change->old_state == JOB_DRAFT))
        return;

    Member member = job ? member_for(job) : departed_member(roster, change);
    if (!g_array_binary_search(roster->members, &member, job_id_compare, &index)) {
        g_array_append_val(roster->newcomers, member);
        return;
    }
    members_of(roster->members)[index] = member;
    if (!member.is_resting)
        roster->resting = MIN(roster->resting, index);
}

/* Merges from the end, where nearly all belong. */
static void place_newcomers(Roster *roster)
{
    guint old = roster->members->len;
    guint left = roster->newcomers->len;
    const Member *newcomers = members_of(roster->newcomers);
    Member *members = members_of(g_array_set_size(roster->members, old + left));

    while (left > 0) {
        Member *place = &members[old + left - 1];
        if (old > 0 && members[old - 1].id > newcomers[left - 1].id)
            *place = members[--old];
        else
            *place = newcomers[--left];
    }
    roster->resting = MIN(roster->resting, old);
    g_array_set_size(roster->newcomers, 0);
}

/* It looks at other owners' jobs too, or skipping them would be one long step. */
static void walk(Roster *roster, Sched *sched)
{
    for (guint i = 0; i < JOBS_AT_ONCE && roster->walked < roster->wanted; i++) {
        const Job *job = queue_next(sched, roster->walked, ANY_STATE, ANY_OWNER);

        roster->walked = job ? MIN(job_id(job), roster->wanted) : roster->wanted;
        if (!job || job_id(job) > roster->wanted || job_state(job) == JOB_DRAFT ||
            (roster->span.owner != ANY_OWNER && roster->span.owner != job_owner(job)))
            continue;

        Member member = member_for(job);
        g_array_append_val(roster->newcomers, member);
    }
}

bool roster_catch_up(Roster *roster, Sched *sched)
{
    g_array_sort(roster->newcomers, job_id_compare);
    place_newcomers(roster);
    walk(roster, sched);
    place_newcomers(roster);
    while (roster->resting < roster->members->len &&
           members_of(roster->members)[roster->resting].is_resting)
        roster->resting++;
    return roster->walked >= roster->wanted;
}

Ticket *roster_due(const Roster *roster)
{
    Ticket *oldest = ticket_of(roster->tickets.head);

    if (!oldest || roster->walked < oldest->last)
        return NULL;
    if (roster->resting == roster->members->len)
        return oldest;
    return members_of(roster->members)[roster->resting].id > oldest->last ? oldest : NULL;
}

GBytes *roster_states(const Roster *roster, const Ticket *ticket)
{
    const Member *members = members_of(roster->members);
    guint8 *states = g_new(guint8, roster->resting);
    gsize count = 0;

    for (guint i = 0; i < roster->resting; i++)
        if (covers(ticket, &members[i]))
            states[count++] = members[i].state;
    return g_bytes_new_take(states, count);
}
