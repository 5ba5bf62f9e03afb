/* The matchmaker. A pass tries the first job of each group, in turn, until no slot is open:
 * firm reservations first, then by the slots' Rank, fair share, JobPrio and age. */
#pragma once

#include "sched/match/host.h"
#include "sched/match/machine.h"

typedef struct LimitTable LimitTable;

struct Matcher {
    struct Groups *groups;
    LimitTable *limits;
    GArray *firm; /* JobId of those with firm reservations */
    Host host;
    gint64 parked_us;  /* when a job was last parked or brought back */
    gint64 lent_mib;   /* the limits of jobs, less their charges */
    bool lacks_memory; /* the last pass left a job waiting that lending may help */
    guint64 passes;
    bool is_due;     /* a pass, before the next commit */
    gint64 again_us; /* when the time alone calls for one */
};

void match_init(Sched *sched);
void match_clear(Sched *sched);
void match_pass(Sched *sched);
/* No job starts, but those that are parked have started already, and come back. */
void match_pass_while_paused(Sched *sched);
void match_start(Job *job, Slot *slot, const Resources *need, bool whole);
