/* The calls that go from a floor to one above it, but for those of a Placement. sched.c fills both.
 */
#pragma once

#include "sched/core/state.h"

struct Dag;

struct Hooks {
    /* From core/. */
    void (*reindex)(Job *job); /* part of job_reindex() */
    void (*unindex)(Job *job); /* the same, if its state has changed or it has left */
    void (*before_state_change)(Job *job);
    void (*give_up_claim)(Job *job);
    void (*owner_resumed)(Sched *sched);
    void (*free_job)(void *job); /* with its claim and its run, at the close */

    /* From match/. */
    bool (*refresh_request)(Job *job);
    gint64 (*return_mib)(const Job *job, bool is_ample);

    /* From policy/ and edit/, to the DAG that a job is or belongs to. */
    bool (*is_needed)(const Job *job);
    void (*before_drop)(Job *job);
    int (*before_order)(Job *job, JobEvent event, GError **error);
    void (*after_order)(Job *job, JobEvent event);

    /* From dag/. */
    void (*wake_runner)(const struct Dag *dag);
    void (*abandon_runner)(const struct Dag *dag);
    void (*free_runner)(void *runner);
};
