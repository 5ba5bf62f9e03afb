/* Work that blocks, done on a thread of its own. Everything here is called from the main loop. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Chore Chore;
typedef void (*ChoreFunction)(void *data);

/* The main loop calls `attend` when the work has ended, and when it is asked to. */
Chore *chore_new(ChoreFunction attend, void *data);
/* Waits for the work to end: make it hurry first. `attend` may call this. */
void chore_free(Chore *chore);

int chore_start(Chore *chore, ChoreFunction work, GError **error);
/* False if the work goes on for longer than that. */
bool chore_wait(Chore *chore, gint64 patience_us);
/* In place of any call asked for before, so not while there is work; negative for none. */
void chore_attend_in(Chore *chore, gint64 delay_us);
