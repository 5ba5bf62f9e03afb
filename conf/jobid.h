/* A job's id, CLUSTER.PROC, packed so that ids compare as numbers. Clusters start at 1. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef guint64 JobId;

#define JOB_ID_NONE ((JobId)0)
#define JOB_ID_PART_MAX G_MAXINT32

typedef struct {
    char text[24];
} JobIdText;

static inline JobId job_id_make(guint32 cluster, guint32 proc)
{
    return (JobId)cluster << 32 | proc;
}

static inline guint32 job_id_cluster(JobId id)
{
    return (guint32)(id >> 32);
}

static inline guint32 job_id_proc(JobId id)
{
    return (guint32)id;
}

/* `job_id_text(id).text` lasts to the end of the enclosing statement. */
JobIdText job_id_text(JobId id);

/* Accepts only the plain form, so that each job has one spelling. */
bool job_id_parse(const char *text, JobId *id);

/* Of a pointer to a JobId. Before GLib 2.76, g_int64_hash() leaves out the cluster. */
static inline guint job_id_hash(gconstpointer id)
{
    return job_id_cluster(*(const JobId *)id) * 1000003 + job_id_proc(*(const JobId *)id);
}

/* Of two pointers to JobId. */
int job_id_compare(gconstpointer a, gconstpointer b);
