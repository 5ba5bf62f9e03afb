/* Commits. Changes are made in memory, settled, stored, and only then acted on and announced.
 *
 * A user's change that cannot be stored is undone. A change that the daemon made (a job ended, a
 * timer fired) cannot be undone: it stays pending and is tried again, and until then every user's
 * change is refused. */
#pragma once

#include "sched/core/transaction.h"
#include "sched/store/store.h"

/* sched_finish(), for a part of a write that is answered later. */
int transaction_finish(Sched *sched, int result, Sync sync, GError **error);
/* Commits what the daemon has changed. Nobody is waiting for that, so it is synced a little later.
 */
int transaction_flush(Sched *sched, GError **error);
/* The first of those. It may fail: a full disk must not keep people from reading their queue. */
void transaction_flush_loaded(Sched *sched);

/* At the close: stores those figures, and the usage series of running jobs. */
void transaction_save_extras(Sched *sched);
