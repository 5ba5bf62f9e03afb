/* Which run has which berth, from its start until it is forgotten. */
#pragma once

#include "exec/keeper/protocol.h"

typedef struct Berths Berths;

/* Of the state directory `state`, which must stay open. */
Berths *berths_new(int state);
void berths_free(Berths *berths);

Berth berths_assign(Berths *berths, RunId run, uid_t owner);
/* Also one that an earlier daemon assigned, if the run's record is in it. Else NULL. */
const Berth *berths_find(Berths *berths, RunId run);
/* Of RunId: the runs that have one. */
GArray *berths_list(Berths *berths);
/* No other run will get this run's berth. */
void berths_spoil(Berths *berths, RunId run);
void berths_release(Berths *berths, RunId run);

/* For tables whose keys point to a RunId. */
guint run_id_hash(const void *id);
gboolean run_id_equal(const void *a, const void *b);
