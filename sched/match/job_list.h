/* Jobs in order of JobPrio and then age, at little more than a pointer each. */
#pragma once

#include "sched/core/model.h"

/* Starts as all zeroes. A job's `priority` must not change while it is on one. */
typedef struct {
    Job *first;
    GPtrArray *pages; /* the others, as GPtrArrays that are never empty; NULL if there are none */
    guint count;
} Roster;

int roster_compare(const Job *left, const Job *right);
void roster_add(Roster *roster, Job *job);
void roster_remove(Roster *roster, const Job *job);
/* The job need not be on it. */
guint roster_count_before(const Roster *roster, const Job *job);
void roster_clear(Roster *roster);
