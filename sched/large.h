/* Writes that are too large for one transaction. They take many small ones, between which others
 * are served, and are still all or nothing: until a point of no return they can be refused without
 * a trace, and after it they are carried through, by the next daemon if need be.
 *
 * `done` is called once, from sched_tick(), unless the scheduler is closed first. If the disk fills
 * after that point, it is called early with success, and the rest follows when there is room. */
#pragma once

#include "sched/sched.h"

typedef struct Task Task;

/* More new jobs than this make a batch. */
#define BATCH_JOBS_MIN 256

typedef enum {
    BATCH_END,
    BATCH_MORE,
    BATCH_WAIT, /* nothing until task_wake() */
} BatchSupply;

typedef struct {
    /* Adds at most one job, by queue_add_line() or queue_add_description(), in a transaction of the
     * batch's. Gives a BatchSupply or a refusal. */
    int (*add)(void *data, GError **error);
    void (*done)(void *data, int result, const GError *error);
} BatchSource;

Task *batch_start(Sched *sched, const BatchSource *source, void *data);
void task_wake(Task *task);

/* With a refusal, `line` is the one at fault. */
typedef void (*LargeOrderDone)(void *data, int result, const GError *error, const char *line);

/* Lines of the root `ctl` that queue_order() found to be too much. Takes over `lines`. */
void large_order_start(Sched *sched, uid_t user, char **lines, LargeOrderDone done, void *data);

/* Before the close: calls `done` of each that is past its point of no return. A writer who was told
 * of a failure would submit the same jobs again. */
void sched_answer_accepted(Sched *sched);
