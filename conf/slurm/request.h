/* What the options of sbatch or srun ask for, as attributes and as SLURM_ variables. */
#pragma once

#include "conf/config.h"
#include "conf/slurm/getopt.h"

/* What a request depends on beside its options. */
typedef struct {
    PoolEngine engine;
    bool hard_memory_limit;
    /* The most that a job can have; 0 if that is not known. */
    gint64 cpus;
    gint64 memory_mib;
    gint64 gpus; /* known if `cpus` is */
} SlurmSite;

typedef struct {
    gint64 nodes;
    gint64 tasks;
    gint64 cpus_per_task;
    /* Of each node. */
    gint64 cpus;
    gint64 gpus;
    gint64 memory_mib; /* 0 if it is left to jobfs */
    gint64 seconds;    /* 0 for no limit */
} SlurmRequest;

/* Here and in the options' readers, EINVAL is for what makes sbatch exit with 255, and ERANGE for
 * what makes it exit with 1. */
int slurm_request_read(const Options *options, SlurmRequest *request, GError **error);
/* Refuses if the site can never give it. */
int slurm_request_check(const SlurmRequest *request, const SlurmSite *site, GError **error);
/* Sets the attributes that are the same for all tasks of an array, but for the process's. */
int slurm_request_describe(const Options *options, const SlurmRequest *request,
                           const SlurmSite *site, gint64 now, Ad *ad, GError **error);
/* Slurm's users and their managers know of no holds but their own and a failed dependency's. So any
 * other ends the job, with the hold's reason. So does --deadline. */
void slurm_describe_ending(const Options *options, bool kills_on_failed_dependency, Ad *ad);
/* Sets After and its like, for the job that has this index in its array. */
int slurm_dependency_describe(const char *text, guint32 index, Ad *ad, GError **error);

/* What --export lets through of `environment`, and adds to it. `value` may be NULL. */
char **slurm_export(const char *value, const char *const *environment);
/* Takes over `environment`, and gives it the variables that are known before the job has an id, in
 * place of those of a job that it was submitted from. */
char **slurm_job_environment(char **environment, const Options *options,
                             const SlurmRequest *request, const char *name, const char *user,
                             const char *directory);
char **environment_set_number(char **environment, const char *name, gint64 number);

/* The job's Kind: a workflow manager's rule, else its name without serial numbers; or NULL. */
char *slurm_kind(const char *name, const char *comment, const char *script);
