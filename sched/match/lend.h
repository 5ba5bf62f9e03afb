/* Lending what a job has requested and does not use. docs/lending.md has the rule.
 *
 * A lender is charged less than its limit, and its keeper pauses it at its charge, so the charges
 * bound what the jobs hold whether or not a daemon runs. Nothing is lent while no job waits. */
#pragma once

#include "sched/match/machine.h"

/* A keeper notices only afterwards that its job has passed a size, so it pauses it this far below.
 */
#define LEND_OVERRUN_MIB 8

/* Whether the job is of those that lend under that setting. */
bool lend_applies(const Job *job, Lend lend);
/* How much may be lent in all. */
gint64 lend_most_mib(const Sched *sched);
/* Whether memory is all that the job lacks of the slot. */
bool lend_could_start(const Job *job, Slot *slot);
/* Sets its charge, within its limit. */
void lend_charge(Job *job, gint64 mib);

/* What to charge a job that starts with that limit, where `room_mib` are free. */
gint64 lend_start_mib(const Job *job, gint64 limit_mib, gint64 room_mib);
/* The charge with which a lender that is paused or parked can go on, barely or for a good while. */
gint64 lend_need_mib(const Job *job, bool is_ample);
/* What a running job is charged, and does not use at this moment. */
gint64 lend_unused_mib(const Job *job);

/* Before a pass: free memory goes back to the lenders that are expected to need it. */
void lend_repay(Sched *sched);
/* After a pass: lends where a job was left waiting for memory, and ends loans where none waits. */
void lend_review(Sched *sched);
/* Cuts the charges beside a paused job to what is in use, until `mib` are free. */
void lend_squeeze(const Job *job, gint64 mib);

/* Call with each report, and as a parked job comes back. */
void lend_note_usage(Job *job, gint64 memory_kib);
void lend_note_return(Job *job);
/* The thousandths of its limit that its run has used on average; 0 if that is not worth knowing. */
guint lend_used_share(const Job *job);
