/* The parts of the Slurm engine. */
#pragma once

#include "conf/attributes.h"
#include "exec/pool/engine.h"

/* options.c: sbatch's options for a job, one a line. */
int slurm_describe(const EngineJob *job, const GPtrArray *machines, GString *out, GError **error);
/* The name of the signal that its --signal=B:... asks for, or NULL. */
const char *slurm_warning_signal(const Ad *ad);

/* script.c: wrapper.sh, and the INDEX.job that it reads. */
extern const char slurm_wrapper[];
char *slurm_job_file(const EngineJob *job);
bool slurm_is_the_nodes(const EngineJob *job, const char *variable);

/* time_limit.c */
gint64 slurm_time_limit_s(EngineCall *call, const char *description);

/* transfer.c. Refuses a transfer that the wrapper cannot make. */
int slurm_check_transfer(const Ad *ad, GError **error);
void slurm_append_transfer(const EngineJob *job, GString *out);

/* queue.c. One line of squeue, whose strings point into it. */
#define SLURM_ROW_FORMAT "JobArrayID:0|,State:0|,exit_code:0|,StartTime:0|,NodeList:0|,Reason:0"
#define SLURM_QUEUE_FORMAT "Name:0|," SLURM_ROW_FORMAT

typedef struct {
    const char *name;
    const char *id;
    guint index; /* in its array, else 0 */
    const char *state;
    int exit_code; /* -1 if a signal ended it */
    int exit_signal;
    gint64 started_us;
    const char *node;
    const char *reason;
} SlurmRow;

bool slurm_parse_row(char *line, SlurmRow *row);
/* False if the job has left the queue's care, so that its log must tell the rest. */
bool slurm_judge_live(const SlurmRow *row, EngineStatus *status);

/* ending.c. Reads the wrapper's `usage` line, which may be NULL. Returns the most that one process
 * had of files in memory, or -1 if the samples missed the job's steps. */
gint64 slurm_read_usage(const char *text, Usage *usage);
/* `row` is NULL if Slurm has forgotten the job. `log` is empty if there is none. */
void slurm_judge_end(const SlurmRow *row, const char *log, const char *usage, EngineStatus *status);
/* From the log alone: a start, or an end if the wrapper says that all went well. */
void slurm_judge_log(const char *log, bool has_succeeded, EngineStatus *status);
/* Of a live job that a sibling cluster has, or that Slurm has put back in its queue. */
bool slurm_needs_log(const SlurmRow *row, const EngineStatus *status);
void slurm_judge_moved(const SlurmRow *row, const char *log, const char *usage,
                       EngineStatus *status);

/* nodes.c. Reads `scontrol show nodes --oneliner`. */
void slurm_parse_nodes(const char *text, GPtrArray *ads);

/* tools.c. What a command's failure means, as Engine.submit has the codes. */
int slurm_judge_failure(const char *message);
int slurm_run(EngineCall *call, const char *const *argv, char **output, GError **error);

/* submit.c */
int slurm_submit(EngineCall *call, const EngineBatch *batch, char **ids, GError **error);

/* foreign.c. A line of squeue has these, each before a unit separator, and then a SlurmRow. */
#define SLURM_FOREIGN_FORMAT                                                                       \
    "JobID:0\037,Name:0\037,Command:0\037,WorkDir:0\037,STDOUT:0\037,STDERR:0\037,tres-alloc:"     \
    "0\037,"                                                                                       \
    "Partition:0\037,Account:0\037,SubmitTime:0\037,EndTime:0\037,"

/* NULL if the line is not of a foreign job. Changes the line. */
ForeignJob *slurm_parse_foreign(char *line, GPtrArray *jobs);
int slurm_list_foreign(EngineCall *call, const char *const *followed, bool measures,
                       GPtrArray *jobs, GError **error);
int slurm_order_foreign(EngineCall *call, const ForeignOrder *order, const char *const *ids,
                        GError **error);
