/* The variables of a Slurm job that are known only at its start. It was given the others when it
 * was submitted. */
#include "conf/slurm/request.h"
#include "conf/slurm/values.h"
#include "sched/core/edit.h"
#include "sched/core/placement.h"
#include "sched/core/runtime.h"
#include "sched/run/run.h"

/* Slurm dates the end of a job without a limit so far ahead. */
#define YEAR_S (365L * 86400)

char **environment_add_slurms(const Job *job, char **added)
{
    const Sched *sched = job_sched(job);
    bool is_task = job_expr(job, ATTR_ArrayTask);
    gint64 number = (gint64)slurm_job_number(job->id, is_task);
    gint64 cpus =
        job_number(job, ATTR_CpusProvisioned, NULL, job_number(job, ATTR_RequestCpus, NULL, 1));
    gint64 restarts = job_int(job, ATTR_NumJobStarts) - (job_slot(job) != NULL);
    gint64 start = job_int(job, ATTR_JobCurrentStartDate);
    const char *gpus = ad_string(job->ad, ATTR_AssignedGPUs);

    /* A manager's files are named by these. */
    if (is_task) {
        added = environment_set_number(added, "SLURM_ARRAY_JOB_ID", job_id_cluster(job->id));
        added = environment_set_number(added, "SLURM_ARRAY_TASK_ID", job_int(job, ATTR_ArrayTask));
    }
    /* The rest are the real one's to give, since its srun relies on them. */
    if (placement_of(job)->is_remote && sched->config->pool.engine == POOL_SLURM)
        return added;
    added = environment_set_number(added, "SLURM_JOB_ID", number);
    added = environment_set_number(added, "SLURM_JOBID", number);
    added = environment_set_number(added, "SLURM_JOB_UID", job->owner->uid);
    added = environment_set_number(added, "SLURM_JOB_GID", job_identity(job)->gid);
    added = environment_set_number(added, "SLURM_CPUS_ON_NODE", cpus);
    added = environment_set_number(added, "SLURM_JOB_CPUS_PER_NODE", cpus);
    if (start > 0)
        added = environment_set_number(added, "SLURM_JOB_START_TIME", start);
    if (start > 0)
        added = environment_set_number(added, "SLURM_JOB_END_TIME",
                                       start + (runtime_limit(job).seconds ?: YEAR_S));
    if (restarts > 0)
        added = environment_set_number(added, "SLURM_RESTART_COUNT", restarts);
    return gpus ? g_environ_setenv(added, "SLURM_JOB_GPUS", gpus, TRUE) : added;
}
