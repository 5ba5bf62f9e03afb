/* Commits. Changes are made in memory, settled, stored, and only then acted on and announced.
 *
 * A user's change that cannot be stored is undone. A change that the daemon made (a job ended, a
 * timer fired) cannot be undone: it stays pending and is tried again, and until then every user's
 * change is refused. */
#pragma once

#include "exec/exec.h"
#include "sched/core/transaction.h"
#include "sched/store/store.h"

/* sched_finish(), for a part of a write that is answered later. */
int transaction_finish(Sched *sched, int result, Sync sync, GError **error);
/* Commits what the daemon has changed. Nobody waits for that, so it is synced a little later. */
int transaction_flush(Sched *sched, GError **error);
/* The first of those. It may fail: a full disk must not keep people from reading their queue. */
void transaction_flush_loaded(Sched *sched);

/* At the close: stores the statistics, and the usage series of running jobs. */
void transaction_save_extras(Sched *sched);

/* Draws the consequences of changes, until there are no more: policies, then matches.
 * `at_start` for the jobs that have just been loaded. */
void sched_settle(Sched *sched, bool at_start);
/* Settles every job afresh: at once if there are few, and otherwise as a task, during which none
 * starts. */
void settle_all_soon(Sched *sched);

/* Whether the coming commit may spend the store's reserve when its disk is full: the daemon's own
 * changes may, and writes that stop or drop jobs. */
bool room_is_deserved(const Sched *sched);

/* Rebuilds the queue from the store. */
int sched_load(Sched *sched, GError **error);
/* Takes the record of a large order that was left unfinished. False if it makes no sense. */
bool large_order_restore(Sched *sched, const char *key, const char *value);
/* Carries on with the large submissions that the last daemon left unfinished. */
void large_submits_resume(Sched *sched);

/* Its data is the Sched. */
extern const ExecListener outcome_listener;
