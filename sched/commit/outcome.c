/* Reports from the executor: usage, pauses and ends. */

#include <math.h>

#include "sched/commit/commit.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/placement.h"
#include "sched/core/runtime.h"
#include "sched/core/state.h"
#include "sched/match/claim.h"
#include "sched/match/lend.h"
#include "sched/match/parked.h"
#include "sched/policy/advice.h"
#include "sched/policy/exit.h"
#include "sched/policy/memory.h"
#include "sched/policy/periodic.h"
#include "sched/policy/request.h"
#include "sched/policy/shortage.h"
#include "sched/run/report.h"
#include "sched/run/run.h"

/* The log gets a new peak when it is this much above the last one there, and no sooner than
 * this, so that a log grows with the logarithm of the job's size. */
#define LOGGED_PEAK_RATIO 1.1
#define LOGGED_PEAK_INTERVAL_US G_USEC_PER_SEC

static void raise_peak(Job *job, const char *name, gint64 value)
{
    if (value >= 0 && value > ad_int(job->ad, name, -1))
        job_set_int(job, name, value);
}

static void set_seconds(Job *job, const char *name, gint64 time_us)
{
    if (time_us >= 0)
        job_set_real(job, name, round((double)time_us / 1000) / 1000);
}

static void record_usage(Job *job, const Usage *usage, gint64 time_us)
{
    const Usage *before = &job->run->usage;
    /* A job is reported when it changes, so it stayed at its last figure until now. */
    gint64 most_kib = usage->peak_memory_kib > before->peak_memory_kib
                          ? usage->peak_memory_kib
                          : MAX(usage->memory_kib, before->memory_kib);

    if (usage->peak_memory_kib >= 0)
        raise_peak(job, ATTR_MemoryUsage, kib_to_mib(usage->peak_memory_kib));
    raise_peak(job, ATTR_ImageSize, usage->peak_image_kib);
    raise_peak(job, ATTR_ResidentSetSize, usage->peak_resident_kib);
    raise_peak(job, ATTR_ProportionalSetSizeKb, usage->peak_proportional_kib);
    raise_peak(job, ATTR_DiskUsage, usage->peak_disk_kib);
    if (usage->memory_kib >= 0)
        job_set_int(job, ATTR_CurrentMemoryUsage, kib_to_mib(usage->memory_kib));
    set_seconds(job, ATTR_RemoteUserCpu, usage->user_cpu_us);
    set_seconds(job, ATTR_RemoteSysCpu, usage->system_cpu_us);

    job->run->usage = *usage;
    lend_note_usage(job, usage->memory_kib);
    samples_add(job, time_us, most_kib);
}

static void log_peak(Job *job)
{
    Run *run = job->run;

    run->logged_peak_kib = run->usage.peak_memory_kib;
    run->logged_us = sched_now_us(job_sched(job));
    job_log_add(job, LOG_IMAGE_SIZE, NULL);
}

static void on_usage(void *data, RunId id, const Usage *usage)
{
    Sched *sched = data;
    Job *job = job_of_run(sched, id);
    gint64 now_us = sched_now_us(sched);

    if (!job)
        return;

    /* Measurements alone are no reason to store the job: the executor keeps them. */
    bool was_unsaved = job->before && job->before->unsaved;
    record_usage(job, usage, sched_date_us(sched));
    job->before->unsaved = was_unsaved || job->run->samples_due;
    if (job_is_active(job) && now_us - job->run->logged_us >= LOGGED_PEAK_INTERVAL_US &&
        (double)usage->peak_memory_kib > (double)job->run->logged_peak_kib * LOGGED_PEAK_RATIO)
        log_peak(job);
    claim_reindex(job);
    memory_usage_changed(job);
    transaction_flush_soon(sched);
}

static void on_exceeded(void *data, RunId id, const Usage *usage)
{
    Sched *sched = data;
    Job *job = job_of_run(sched, id);

    if (!job)
        return;
    record_usage(job, usage, sched_date_us(sched));
    memory_run_paused(job);
    transaction_flush_soon(sched);
}

static void record_end(Job *job, const Outcome *outcome)
{
    Sched *sched = job_sched(job);
    gint64 ended_us = outcome->ended_us > 0 ? outcome->ended_us : sched_date_us(sched);

    if (outcome->cause == END_NEVER_STARTED || outcome->cause == END_SHORTAGE) {
        job_set_int(job, ATTR_NumJobStarts, job_int(job, ATTR_NumJobStarts) - 1);
        return;
    }
    if (outcome->usage.peak_memory_kib >= 0)
        record_usage(job, &outcome->usage, ended_us);
    job->run->samples_due = true;
    /* An engine's clock could put it before the start that is in the log. */
    job->run->ended_us = placement_of(job)->is_remote ? 0 : ended_us;
    runtime_add_run(job, &outcome->usage,
                    clock_time_of(sched, ended_us) - job_int(job, NOTE_STARTED_US),
                    job_is_active(job) && outcome->cause == END_EXITED);
    if (job_is_active(job) && outcome->usage.peak_memory_kib > job->run->logged_peak_kib)
        log_peak(job);

    RunStatus status = run_status(job);
    gint64 process_limit = status.hit_process_limit;
    advice_take_findings(job, &status.findings);
    if (process_limit > 0)
        job_set_int(job, NOTE_PROCESS_LIMIT, process_limit);
    else
        job_unset(job, NOTE_PROCESS_LIMIT);
    if (run_enforcement(sched) == ENFORCE_RLIMIT)
        job_set_int(job, NOTE_ADDRESS_LIMIT, job_limit_mib(job));
    else
        job_unset(job, NOTE_ADDRESS_LIMIT);
}

static void hold_for_disk(Job *job)
{
    g_autofree char *reason =
        g_strdup_printf("its scratch directory reached %" G_GINT64_FORMAT
                        " KiB, more than the %" G_GINT64_FORMAT " KiB of RequestDisk",
                        job_int(job, ATTR_DiskUsage), job_int(job, ATTR_DiskProvisioned));

    job_apply(job, EVENT_HOLD, (Cause){reason, HOLD_SLOT_POLICY, HOLD_SUBCODE_DISK, false});
}

static void decide_fate(Job *job, const Outcome *outcome)
{
    switch (outcome->cause) {
    case END_EXITED:
        exit_apply(job, outcome);
        break;
    case END_MEMORY:
        memory_run_killed(job);
        break;
    case END_DISK:
        hold_for_disk(job);
        break;
    case END_OUTPUT:
        job_apply(job, EVENT_HOLD, (Cause){outcome->message, HOLD_OUTPUT_SIZE, 0, false});
        break;
    case END_SETUP_FAILED:
        job_apply(job, EVENT_HOLD,
                  (Cause){outcome->message, outcome->hold_code, outcome->error_number, false});
        break;
    case END_NEVER_STARTED:
        job_apply(job, EVENT_RETRY, (Cause){.reason = "jobfs stopped just before starting it"});
        break;
    case END_SHORTAGE:
        shortage_retry(job, outcome->message);
        break;
    case END_TIME:
        periodic_hold_for_time(job);
        break;
    case END_STOPPED:
    case END_LOST:
    case END_RESTORE_FAILED:
        periodic_evict(job, outcome->message ? outcome->message : "its processes were lost");
        break;
    }
}

static void on_ended(void *data, RunId id, const Outcome *outcome)
{
    Sched *sched = data;
    Job *job = job_of_run(sched, id);

    if (!job)
        return;
    record_end(job, outcome);

    bool is_lost = !job_is_active(job) || outcome->cause != END_EXITED;
    /* Otherwise it was told to stop, and its state already says why. */
    if (job_is_active(job))
        decide_fate(job, outcome);
    else if (job->state == JOB_REMOVED)
        request_learn_from_cancelled(job);
    if (job->run->has_ended && outcome->cause != END_SETUP_FAILED)
        report_add_run(job, is_lost);
    advice_update(job);
    claim_give_up(job);
    transaction_flush_soon(sched);
}

/* A report of usage follows, which has it stored. */
static void on_warned(void *data, RunId id, const char *message)
{
    Job *job = job_of_run(data, id);

    if (job)
        exit_take_warnings(job, message);
}

static void on_parked(void *data, RunId id, ParkState state, const char *message)
{
    Job *job = job_of_run(data, id);

    if (!job || state == PARK_STATE_RESUMED)
        return;
    if (state == PARK_STATE_PARKED)
        park_done(job);
    else
        park_failed(job, message ?: "no reason was given");
    if (job->claim->is_parked) {
        /* The plot is to show a gap, with steep sides. */
        samples_add(job, sched_date_us(data), job->run->usage.memory_kib);
        job->run->usage.memory_kib = 0;
        samples_add(job, sched_date_us(data), 0);
        job_set_int(job, ATTR_CurrentMemoryUsage, 0);
    }
    transaction_flush_soon(data);
}

const ExecListener outcome_listener = {.usage = on_usage,
                                       .exceeded = on_exceeded,
                                       .ended = on_ended,
                                       .warned = on_warned,
                                       .parked = on_parked};
