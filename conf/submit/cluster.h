/* Turns the macros in force into jobs. Commands that cannot differ between the jobs of a `queue`
 * statement are worked out once, and go into an ad that the jobs share. */
#pragma once

#include "conf/submit/reading.h"

typedef struct Cluster Cluster;

/* Where a job stands in its `queue` statement. Counts include the job. */
typedef struct {
    Place place;
    bool is_first;
    guint64 jobs_left;
    guint64 steps_left; /* with the same item */
} Turn;

/* `source` is searched for later uses of a macro, before it is called unused. */
Cluster *cluster_new(Reading *reading, const Source *source);
void cluster_free(Cluster *cluster);

int cluster_make_job(Cluster *cluster, const Turn *turn, SubmitJob *job, GError **error);
