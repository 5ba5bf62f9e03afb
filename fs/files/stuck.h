/* What stuck/SELECTOR has to tell: which of a waiter's jobs need a person. */
#pragma once

#include "fs/files/wait_set.h"
#include "fs/tree/handle.h"

typedef struct Watches Watches;
typedef struct Watch Watch;

Watches *watches_new(Sched *sched);
void watches_free(Watches *watches);

/* It wakes `handle` when there is more to take. */
Watch *watch_new(Watches *watches, Handle *handle, Span span);
void watch_free(Watch *watch);
/* The jobs are at rest. It looks once more if `some_stopped`, and then ends. */
void watch_finish(Watch *watch, bool some_stopped);
/* As a Source's `more`. */
int watch_take(Watch *watch, GString *out);
