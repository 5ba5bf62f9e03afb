/* The one way to do blocking work off the main loop. Everything here is called from that loop. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Worker Worker;
typedef void (*WorkerFunction)(void *data);

/* Each start runs `work` on a thread, and then `done` on the loop. `done` may start or free it,
 * or be NULL. */
Worker *worker_new(WorkerFunction work, WorkerFunction done, void *data);
/* Waits for work that has begun, so make that hurry first. `done` is not called. Takes NULL. */
void worker_free(Worker *worker);

/* While no thread can be had, it keeps trying, with a pause. */
void worker_start(Worker *worker);
/* Likewise, for work that nobody waits for. */
void worker_start_detached(WorkerFunction work, void *data);
/* False if no thread can be had now. */
bool worker_try_start(Worker *worker);
/* True if the work ended within that time. `done` is then not called. */
bool worker_wait(Worker *worker, gint64 patience_us);
