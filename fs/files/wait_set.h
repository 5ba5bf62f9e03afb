/* The states of the jobs that a selector of wait/ stands for. All its waiters share one wait set,
 * so a waiter costs the same however many jobs it waits for, and so does a change to a job. */
#pragma once

#include "sched/batch.h"
#include "sched/sched.h"

/* The jobs of `owner`, or of ANY_OWNER, with ids from `first` to `last`. */
typedef struct {
    uid_t owner;
    JobId first, last;
    guint batch; /* if set, only those of the batch with that serial number */
} Span;

bool span_has(const Span *span, const Sched *sched, const Job *job);

/* One waiter's part of a wait set: the jobs up to `last` that had not left when it joined. */
typedef struct {
    GList link; /* its data is the waiter's */
    JobId last;
    guint32 departures;
} Subscriber;

typedef struct {
    Span span; /* first, so that a wait set is its own key */
    GQueue subscribers;
    GArray *members;
    GArray *newcomers; /* members that have yet to be put in their places */
    JobId wanted;      /* the highest id that any subscriber has covered */
    JobId walked;      /* the queue has been read up to here */
    guint at_rest;     /* so many of the first members are at rest */
    guint32 departures;
    guint length_when_pruned;
} WaitSet;

WaitSet *wait_set_new(Span span);
void wait_set_free(WaitSet *set);

/* The subscriber covers no job above `newest`. */
void wait_set_join(WaitSet *set, Subscriber *subscriber, JobId newest);
void wait_set_leave(WaitSet *set, Subscriber *subscriber);

/* For each change to a job of the span. Call wait_set_catch_up() after the commit. */
void wait_set_note(WaitSet *set, const JobChange *change);
/* Reads a slice of the queue. False if there is more to read. */
bool wait_set_catch_up(WaitSet *set, Sched *sched);

/* The oldest subscriber, if all its jobs are at rest. No other can be due before it. */
Subscriber *wait_set_due(const WaitSet *set);
/* A JobState in each byte, in the order of the ids. */
GBytes *wait_set_states(const WaitSet *set, const Subscriber *subscriber);
