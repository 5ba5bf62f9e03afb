/* Where jobs run: on this machine, or in a pool. sched.c fills in a table for each. */
#pragma once

#include "exec/pool/pool.h"
#include "sched/core/state.h"

struct Placement {
    Executor *(*executor)(const Sched *sched);
    /* Its machines have neither our clock nor the tree, and measure memory in their own way. */
    bool is_remote;

    /* For every job, wherever it runs, as the last step of settling it. */
    void (*queue)(Job *job, bool may_start_here);
    /* Starts, or hands over, as many jobs as may go. */
    void (*pass)(Sched *sched);
    /* These five may be NULL. */
    bool (*needs_sync)(const Sched *sched);      /* for the coming commit */
    void (*steer)(Job *job);                     /* a run's further orders, after a commit */
    GHashTable *(*machines)(const Sched *sched); /* name to Ad: in slots/, in place of our own */
    int (*check_order)(const Job *job, JobEvent event, GError **error);
    int (*check_edit)(const Job *job, const char *name, GError **error);

    gint64 (*largest_slot_mib)(const Job *job);
    gint64 (*largest_machine_mib)(const Job *job);
    gint64 (*room_mib)(const Job *job); /* if remote: what its run can grow to in place, or 0 */
    const char *largest_machine_name;
    gint64 headroom_mib; /* added to what is learned or suggested */
    gint64 headroom_percent;
    /* For a job that has a claim. EBUSY, with nothing changed, if it cannot be done in place. */
    int (*resize)(Job *job, gint64 memory_mib, GError **error);
    Ad *(*slot_ad)(const Job *job);

    /* Each is like its namesake in sched/why/idle.h. */
    bool (*never_starts)(const Job *job);
    bool (*needs_person)(const Job *job);
    char *(*describe_idle)(const Job *job);
    void (*explain_idle)(const Job *job, GString *out);
    void (*explain_idle_briefly)(const Job *job, GString *out);
    void (*say_obstacles)(const Job *job, const char *introduction, GString *out);
    void (*explain_running)(const Job *job, GString *out);
    void (*explain_more)(const Job *job, GString *out); /* in any state; may be NULL */
};

static inline const Placement *placement_of(const Job *job)
{
    const Placement *const *placements = job_sched(job)->placements;

    return placements[placements[1] && (job->claim ? !ad_string(job->ad, NOTE_POOL_CUSTOM)
                                                   : pool_runs_here(job->ad))];
}

/* It was submitted to the pool without jobfs, so no policy of ours may act on it. */
static inline bool job_is_foreign(const Job *job)
{
    return job_sched(job)->pool && ad_bool(job->ad, NOTE_POOL_FOREIGN, false);
}

/* HTCondor sets a job's variables, and acts on its schedule, itself. */
static inline bool placement_is_htcondor(const Job *job)
{
    return job_sched(job)->config->pool.engine == POOL_HTCONDOR && placement_of(job)->is_remote;
}
