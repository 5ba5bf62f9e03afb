/* wait/: files that block until jobs have come to rest, or until something happens. */
#pragma once

#include "fs/tree/entry.h"

typedef struct Waiters Waiters;

Waiters *waiters_new(Sched *sched);
void waiters_free(Waiters *waiters);

extern const Directory wait_directory, stuck_directory;

/* events.c */
extern const Entry events_entry;
/* False unless `name` is `events`, which leaves `after` alone, or `events.N`. */
bool events_parse_name(const char *name, guint64 *after);
/* After a commit. */
void events_wake(Tree *tree);
