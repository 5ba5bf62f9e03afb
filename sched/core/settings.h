/* Values that are written to the tree and belong to no job or slot, such as a batch's MaxRunning.
 * They are stored, and undone, with the transaction that sets them. */
#pragma once

#include "sched/core/model.h"

#define RECORD_SETTING "setting:"

void settings_init(Sched *sched);
void settings_clear(Sched *sched);
void settings_restore(Sched *sched, const char *key, const char *value);

/* NULL if it is not set. It lasts until it is changed. */
const char *settings_text(const Sched *sched, const char *key);
gint64 settings_number(const Sched *sched, const char *key, gint64 fallback);
/* NULL unsets it. False if that changed nothing. */
bool settings_put(Sched *sched, const char *key, const char *value);
bool settings_put_number(Sched *sched, const char *key, gint64 value);
/* The keys that start so, sorted. The array owns them. */
GPtrArray *settings_under(const Sched *sched, const char *prefix);

/* As a transaction begins, and if it fails. The second is true if anything was put back. */
void settings_keep(Sched *sched);
bool settings_undo(Sched *sched);
