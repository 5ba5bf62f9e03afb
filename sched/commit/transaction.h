/* Commits. Changes are made in memory, settled, stored, and only then acted on and announced.
 *
 * A user's change that cannot be stored is undone. A change that the daemon made (a job ended, a
 * timer fired) cannot be undone: it stays pending and is tried again, and until then every user's
 * change is refused. */
#pragma once

#include "sched/store/store.h"

void transaction_init(Sched *sched);
void transaction_clear(Sched *sched);

/* sched_finish(), for a part of a write that is answered later. */
int transaction_finish(Sched *sched, int result, Sync sync, GError **error);
/* Commits what the daemon has changed. Nobody is waiting for that, so it is synced a little later.
 */
int transaction_flush(Sched *sched, GError **error);
/* Has that done soon, so that reports which arrive together share a commit. */
void transaction_flush_soon(Sched *sched);

/* Stores a value with the next commit, or deletes it if NULL. */
void transaction_put_record(Sched *sched, const char *key, const char *value);
/* The same for a figure that changes with every job, of which a crash may cost the last moment.
 * It is not undone. */
void transaction_put_statistic(Sched *sched, const char *key, const char *value);
/* At the close: stores those figures, and the usage series of running jobs. */
void transaction_save_extras(Sched *sched);
/* Call before the slot changes, appears or goes. */
void transaction_note_slot(Sched *sched, const char *slot);
