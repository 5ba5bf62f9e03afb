/* Orders to the executor. They follow a commit, and bring each run into line with its job, so
 * giving them again after a crash is safe. */
#pragma once

#include "sched/core/model.h"

void run_free(Run *run);

Enforcement run_enforcement(const Sched *sched);

/* All zeros unless it has a current run. It reads a file. */
RunStatus run_status(const Job *job);
/* The most that its current run is known to have used. */
gint64 run_peak_mib(const Job *job);
void run_reconcile(Job *job);
void run_adopt_all(Sched *sched);
/* Before the daemon ends, within store_begin() and store_commit(). */
void run_save_samples(Sched *sched);

/* Sent once the transaction has succeeded. */
void run_queue_signal(Job *job, int signal);
void run_send_signals(Sched *sched);

/* For a job that has a slot. */
int run_arguments(const Job *job, char ***words, GError **error);
/* What the scheduler adds to the job's environment. */
char **run_environment(const Job *job);
/* The one that runs the job, or would. */
Executor *run_executor(const Job *job);

/* When its run reaches a time limit; 0 if it has none. */
gint64 run_deadline_us(const Job *job);
/* NULL unless that is a job's current run. */
Job *job_of_run(Sched *sched, RunId run);

/* Adds the run's latest usage to a series that stays bounded however long the job runs. */
void samples_add(Job *job, gint64 time_us, gint64 memory_kib);
/* Within a commit: writes the series if that is due. */
void samples_save(const Job *job);

/* Adds JOBFS_CPUS and JOBFS_MEMORY_MIB; and the counts of threads, if it has asked for CPUs. */
char **environment_add_size(const Job *job, char **added);
/* Adds HTCondor's variables for a job from a submit file, except those that the file gave it. */
char **environment_add_htcondors(const Job *job, char **added);
/* Likewise, for a job of sbatch or srun. */
char **environment_add_slurms(const Job *job, char **added);
/* For the ad that a cluster shares, as a new daemon may start jobs before it knows any account. */
void environment_note_home(const Owner *owner, Ad *common);
