/* A batch is the jobs of one owner that share a JobBatchName, or else a cluster of several jobs. It
 * lasts while any of them is in the queue, and is known by its label, the name of its directory. */
#pragma once

#include "sched/sched.h"

typedef struct Batch Batch;

/* A Batch pointer lasts as long as a Job pointer does. Its serial number is never reused. */
Batch *batch_labelled(Sched *sched, const char *label);
Batch *batch_numbered(const Sched *sched, guint serial);
/* By its label or its name. A name means the user's own batch, or else the only one that has it. */
Batch *batch_lookup(Sched *sched, uid_t user, const char *name);
/* The same, or by the path batches/LABEL, which cannot be taken for a job. */
Batch *batch_selected(Sched *sched, uid_t user, const char *selector);
/* Sorted. The array owns them. */
GPtrArray *batch_labels(Sched *sched);

const char *batch_label(const Batch *batch);
guint batch_serial(const Batch *batch);
uid_t batch_owner(const Batch *batch);
/* Whether a job with that id and ad, in the queue or not, belongs to it. */
bool batch_has(const Batch *batch, JobId id, const Ad *ad);
/* No job of it has a lower id. */
JobId batch_first(const Batch *batch);
/* Its first listed job whose id is above `after`, or NULL. */
Job *batch_next(const Batch *batch, JobId after);

/* 0 for no limit. */
gint64 batch_max_running(const Batch *batch);
int batch_write_max_running(Batch *batch, uid_t user, const char *text, GError **error);
/* EACCES unless the user is its owner or an administrator. */
int batch_check_access(const Batch *batch, uid_t user, GError **error);

typedef struct {
    guint counts[JOB_STATE_COUNT]; /* with those that have left the queue */
    guint departed;
    gint64 left_s; /* an estimate, or -1 while nothing can be told */
    double mean_s; /* of a job that has ended, or -1 */
} BatchProgress;

BatchProgress batch_progress(const Batch *batch);
