/* The index of batches. Its counts follow commits, so there is nothing to undo, and a job needs no
 * more than one bit. What must outlast the jobs' rows is in the settings. */
#pragma once

#include "sched/batch.h"
#include "sched/core/model.h"

typedef struct {
    guint counts[JOB_STATE_COUNT];
    guint timed; /* the jobs that ran to their end, and how long they took */
    double seconds;
} BatchTally;

struct Batch {
    char *key;
    char *name; /* NULL for a cluster */
    char *label;
    Owner *owner;
    guint serial;
    JobId first, last;
    guint members; /* unlisted ones too */
    BatchTally listed;
    bool is_announced;
};

/* Serial numbers, or 0. */
typedef struct {
    guint before, now;
} BatchMove;

void batches_init(Sched *sched);
void batches_clear(Sched *sched);
/* Once the jobs are loaded. */
void batches_count_loaded(Sched *sched);
/* Part of job_reindex(): a later line of the same write may name the job's batch. */
void batch_reindex(const Job *job);
void batch_note_drop(const Job *job);
/* After a commit: for each job that it changed, and then, once those are announced, for all. */
BatchMove batch_count(Job *job);
void batches_announce(Sched *sched);
bool batches_have_news(const Sched *sched);

/* What the settings know the job's batch by, whether or not there is such a batch. */
char *batch_key_of(const Job *job);
/* NULL if it is in none. */
Batch *batch_of(const Job *job);
BatchTally batch_departed(const Batch *batch);

gint64 batch_limit(const Sched *sched, const char *key);
/* False if that changed nothing. */
bool batch_set_limit(Sched *sched, const char *key, gint64 most);
/* Whether any batch has a limit. */
bool batches_are_limited(const Sched *sched);
