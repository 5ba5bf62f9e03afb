/* An engine in memory, beneath the real pool executor. Its jobs move only when a test moves them,
 * or at each query if `runs_by_itself`. Tests hold its lock except while they let the loop turn. */
#pragma once

#include "exec/pool/engine.h"

typedef struct {
    JobId job;
    char *token;
    guint index;
    char *id;
    gint64 memory_mib;
    char *command;
    bool is_suspended;
    int signal;
    bool starts_when_withdrawn;
    bool has_left;       /* a foreign job that only the history may know */
    EngineStatus status; /* its strings are constants */
} SimulatedJob;

typedef struct {
    GMutex lock;
    GPtrArray *jobs; /* SimulatedJob: all that it was ever given */
    guint submissions;
    guint queries;
    bool runs_by_itself;
    bool is_down;
    int submit_error;        /* for the next submission, */
    bool fails_after_taking; /* which may have arrived all the same */
    gint64 memory_mib;       /* of its one machine, `node` */
    guint largest_batch;     /* 0, or the most that it takes at once */
    int closed_error;        /* for every batch in which a job has +Closed */
    guint spool_readings;
    bool has_spool;

    GPtrArray *foreign; /* SimulatedJob: those that were submitted without jobfs */
    guint listings;
    guint most_recalled; /* from its history, in one listing */
    GString *orders;     /* the verbs that it got for them, each with a blank after it */
    const char *denied;  /* a verb */
} SimulatedEngine;

/* describe() refuses a job that has +Unknown, and submit() a batch in which one has +Refused. */
extern Engine simulated_engine;
extern SimulatedEngine engine_state;

void simulated_engine_reset(void);
SimulatedJob *simulated_foreign_job(gint64 memory_mib);
void simulated_job_start(SimulatedJob *job);
void simulated_job_end(SimulatedJob *job, EndCause cause, int exit_code, gint64 peak_mib);
