/* The states of the jobs that a selector of wait/ stands for. All its waiters share one roster, so
 * a waiter costs the same however many jobs it waits for, and so does a change to a job. */
#pragma once

#include "sched/sched.h"

/* The jobs of `owner`, or of ANY_OWNER, with ids from `first` to `last`. */
typedef struct {
    uid_t owner;
    JobId first, last;
} Span;

/* One waiter's part of a roster: the jobs up to `last` that had not left when it joined. */
typedef struct {
    GList link; /* its data is the waiter's */
    JobId last;
    guint32 departures;
} Ticket;

typedef struct {
    Span span; /* first, so that a roster is its own key */
    GQueue tickets;
    GArray *members;
    GArray *newcomers; /* members that have yet to be put in their places */
    JobId wanted;      /* the highest id that any ticket has covered */
    JobId walked;      /* the queue has been read up to here */
    guint resting;     /* so many of the first members are at rest */
    guint32 departures;
    guint length_when_pruned;
} Roster;

Roster *roster_new(Span span);
void roster_free(Roster *roster);

/* The ticket covers no job above `newest`. */
void roster_join(Roster *roster, Ticket *ticket, JobId newest);
void roster_leave(Roster *roster, Ticket *ticket);

/* For each change to a job of the span. Call roster_catch_up() after the commit. */
void roster_note(Roster *roster, const JobChange *change);
/* Reads a slice of the queue. False if there is more to read. */
bool roster_catch_up(Roster *roster, Sched *sched);

/* The oldest ticket, if all its jobs are at rest. No other can be due before it. */
Ticket *roster_due(const Roster *roster);
/* A JobState in each byte, in the order of the ids. */
GBytes *roster_states(const Roster *roster, const Ticket *ticket);
