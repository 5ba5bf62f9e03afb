/* The states of the jobs that a selector of wait/ stands for. All its waiters share one wait set,
 * so a waiter costs the same however many jobs it waits for, and so does a change to a job. */
#pragma once

#include "sched/sched.h"

/* The jobs of `owner`, or of ANY_OWNER, with ids from `first` to `last`. */
typedef struct {
    uid_t owner;
    JobId first, last;
} Span;

/* One waiter's part of a wait set: the jobs up to `last` that had not left when it joined. */
typedef struct {
    GList link; /* its data is the waiter's */
    JobId last;
    guint32 departures;
} Ticket;

typedef struct {
    Span span; /* first, so that a wait set is its own key */
    GQueue tickets;
    GArray *members;
    GArray *newcomers; /* members that have yet to be put in their places */
    JobId wanted;      /* the highest id that any ticket has covered */
    JobId walked;      /* the queue has been read up to here */
    guint resting;     /* so many of the first members are at rest */
    guint32 departures;
    guint length_when_pruned;
} WaitSet;

WaitSet *wait_set_new(Span span);
void wait_set_free(WaitSet *wait_set);

/* The ticket covers no job above `newest`. */
void wait_set_join(WaitSet *wait_set, Ticket *ticket, JobId newest);
void wait_set_leave(WaitSet *wait_set, Ticket *ticket);

/* For each change to a job of the span. Call wait_set_catch_up() after the commit. */
void wait_set_note(WaitSet *wait_set, const JobChange *change);
/* Reads a slice of the queue. False if there is more to read. */
bool wait_set_catch_up(WaitSet *wait_set, Sched *sched);

/* The oldest ticket, if all its jobs are at rest. No other can be due before it. */
Ticket *wait_set_due(const WaitSet *wait_set);
/* A JobState in each byte, in the order of the ids. */
GBytes *wait_set_states(const WaitSet *wait_set, const Ticket *ticket);
