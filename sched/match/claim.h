/* What a job with processes holds of the machine. */
#pragma once

#include "sched/match/machine.h"

struct Claim {
    char *name;
    Slot *slot; /* NULL if a reload took the slot away: the job then counts against the machine */
    Resources held; /* what it is charged */
    double share;   /* what it costs its owner */
    gint64 lent_mib;
    bool is_whole;
    bool is_paused;
    bool is_parked; /* and so without a slot */
    bool is_outer;  /* it waits for nested jobs */
    bool is_active;
    bool is_suspended;
};

/* These four write the job's ad, from which claim_reindex() derives the claim. */
void claim_take(Job *job, Slot *slot, const Resources *need, bool whole);
/* For a parked job, which keeps the amounts and ids that it was given. */
void claim_enter(Job *job, const Slot *slot);
void claim_resize(Job *job, gint64 memory_mib, const char *event);
void claim_give_up(Job *job);

void claim_reindex(Job *job);
void claim_detach(Job *job);
void claim_free(Claim *claim);

/* Every job that has a claim, by id. */
GPtrArray *claim_holders(const Sched *sched);
/* The other jobs that share its slot. */
GPtrArray *claim_neighbours(const Job *job);
/* What the accounts of its slot and the machine have left, which a reload can make negative. */
gint64 claim_slot_spare_mib(const Job *job);
/* What is really free beside it; the largest limit that it could have now; and ever, where it is.
 */
gint64 claim_spare_mib(const Job *job);
gint64 claim_room_mib(const Job *job);
gint64 claim_capacity_mib(const Job *job);

/* The ad of the slot of this machine that the job is running in. */
Ad *claim_slot_ad(const Job *job);
/* Adds what a slot's ad says about its job. */
void claim_describe_job(const Job *job, Ad *slot_ad);
