/* Slurm's ways of writing ids, times, sizes and file names. */
#pragma once

#include "conf/jobid.h"

#define SLURM_TASK_MAX 4000000
#define SLURM_DEFAULT_PARTITION "main"
#define SLURM_CLUSTER_NAME "jobfs"
/* The RemoveReason of a job that --deadline has ended. */
#define SLURM_DEADLINE_REASON "it could not end by its --deadline"

/* A job's Slurm id is its cluster, and a task's index in its array is its ProcId. Each task has a
 * number of its own too, as in Slurm, which is above all clusters and spells out both. */
guint64 slurm_job_number(JobId id, bool is_task);
/* N, N_M or a task's own number. `*is_task` is false for a plain N. */
bool slurm_id_parse(const char *text, JobId *id, bool *is_task);

/* M, M:S, H:M:S, D-H, D-H:M or D-H:M:S, rounded up to whole minutes. 0 is no limit. */
bool slurm_time_parse(const char *text, gint64 *seconds);
/* What datetime_parse() takes, and MM/DD[/YY], MM.DD[.YY], MMDD[YY] and now-SPAN. A time of day, or
 * a date without a year, is the next such; with `looks_back`, today's or the last such. */
bool slurm_date_parse(const char *text, gint64 now, bool looks_back, gint64 *when);
/* A whole number of MiB, or of K, M, G or T. */
bool slurm_size_parse(const char *text, gint64 *mib);

/* This machine's name, without its domain. */
char *slurm_node_name(void);

typedef struct {
    guint64 number;
    guint64 array; /* the array's id, or else `number` */
    gint64 index;  /* in the array, or -1 */
    const char *step;
    guint rank;
    const char *name;
    const char *user;
} FilePattern;

/* Expands %j and the rest, in the name of an input or output file. */
char *slurm_file_name(const char *pattern, const FilePattern *with);
