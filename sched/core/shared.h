/* Parent ads and contexts, kept once in memory and on disk however many jobs have them. */
#pragma once

#include "sched/core/model.h"
#include "sched/store/store.h"

/* What came of the last submit description, since the next is mostly of the same cluster. */
typedef struct {
    Ad *parent;
    Shared *common;
    Context *given_context;
    Shared *context;
} LastDescription;

void shared_init(Sched *sched);
void shared_clear(Sched *sched);
const Ad *shared_defaults(const Sched *sched);
LastDescription *shared_last_description(Sched *sched);

/* Each gives a reference. The ad must not change afterwards; it gets the defaults as its parent. */
Shared *shared_from_ad(Sched *sched, Ad *ad);
Shared *shared_from_context(Sched *sched, Context *context);
/* NULL if the bytes make no sense. `by_row` has the earlier ones. */
Shared *shared_restore(Sched *sched, gint64 row, SharedKind kind, GBytes *bytes,
                       GHashTable *by_row);
Shared *shared_retain(Shared *shared);
/* Accepts NULL. */
void shared_release(Sched *sched, Shared *shared);
gssize shared_bytes(const Shared *shared);
/* Charges it to the budget, once, for as long as it has users. */
void shared_charge(Shared *shared, Budget *budget);
/* Lets go of the last description's, if no job has them. */
void shared_forget_unused(Sched *sched);

/* NULL if it is of the other kind. A context lasts until another is asked for. */
Ad *shared_ad(const Shared *shared);
Context *shared_context(const Shared *shared);
/* The same, for all but the environment, at no cost. */
const Context *shared_identity(const Shared *shared);
gint64 shared_row(const Shared *shared);

/* Within a commit, and after one that succeeded. */
void shared_save(Sched *sched);
void shared_saved(Sched *sched);
/* After changes were undone: frees what only they used. */
void shared_drop_unused(Sched *sched);
