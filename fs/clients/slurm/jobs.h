/* The tree's jobs, as Slurm's commands pick and show them. */
#pragma once

#include "conf/slurm/values.h"
#include "fs/clients/htcondor/query.h"
#include "fs/clients/slurm/command.h"

/* How long squeue and scontrol still show a job that has ended: Slurm's MinJobAge. */
#define SLURM_JOB_AGE_S 300
/* So many jobs get an order one by one, which tells of refusals. The rest share a few writes. */
#define ORDERED_SINGLY_MAX 50
#define CANCELLED_BY "cancelled by "

typedef enum {
    SLURM_PENDING,
    SLURM_RUNNING,
    SLURM_SUSPENDED,
    SLURM_COMPLETED, /* this and the rest have ended */
    SLURM_CANCELLED,
    SLURM_FAILED,
    SLURM_TIMEOUT,
    SLURM_DEADLINE,
    SLURM_OUT_OF_MEMORY,
} SlurmState;

SlurmState slurm_state(const Ad *job);
const char *slurm_state_name(SlurmState state, bool is_short);
/* A list of names, long or short, as a set with a bit for each SlurmState. */
int slurm_states_parse(const char *list, guint *states, GError **error);
bool slurm_has_ended(const Ad *job);
bool slurm_ended_long_ago(const Ad *job);
/* 0 if it has not. */
gint64 slurm_start_time(const Ad *job);
gint64 slurm_end_time(const Ad *job);
bool slurm_is_task(const Ad *job);
char *slurm_job_name(const Ad *job);

/* Adds to an array from ads_new(), in the order of their ids, the jobs that `ids` names with commas
 * between, or all if it is NULL. A step after a dot is left aside. */
int slurm_find(const char *tree, const char *ids, bool with_ended, GPtrArray *jobs, GError **error);
/* By the options account, name, nodelist, partition, qos and user, which the table must have. */
bool slurm_job_fits(const Ad *job, const Options *options);
/* Makes one job of the like tasks of an array that wait, with an id such as 7_[3-9], unless the
 * `ids` that found them name a task. */
void slurm_fold_arrays(GPtrArray *jobs, const char *ids);
/* The indexes of a job that stands for several, else NULL. */
const char *slurm_folded_tasks(const Ad *job);
