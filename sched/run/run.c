#include "sched/run/run.h"

#include <signal.h>

#include "conf/arguments.h"
#include "conf/matchtime.h"
#include "exec/transfer.h"
#include "sched/core/edit.h"
#include "sched/core/placement.h"
#include "sched/core/runtime.h"
#include "sched/core/signals.h"
#include "sched/core/transaction.h"
#include "sched/match/claim.h"
#include "sched/match/lend.h"
#include "sched/match/match.h"
#include "sched/match/parked.h"
#include "sched/store/store.h"

void run_free(Run *run)
{
    if (!run)
        return;
    g_array_unref(run->samples);
    g_free(run);
}

Enforcement run_enforcement(const Sched *sched)
{
    return sched->executor->ops->facts(sched->executor)->enforcement;
}

Executor *run_executor(const Job *job)
{
    return placement_of(job)->executor(job_sched(job));
}

static RunId current_id(const Job *job)
{
    return (RunId){job->id, (guint32)job_int(job, ATTR_NumJobMatches)};
}

Job *job_of_run(Sched *sched, RunId run)
{
    Job *job = queue_find(sched, run.job);

    return job && run_is_current(job) && job->run->id.attempt == run.attempt ? job : NULL;
}

static Run *run_new(const Job *job, bool has_run)
{
    Sched *sched = job_sched(job);
    Run *run = g_new0(Run, 1);

    run->id = current_id(job);
    run->executor = run_executor(job);
    run->usage = (Usage){-1, -1, -1, -1, -1, -1, -1, -1};
    run->samples = has_run ? store_read_samples(sched->store, job->id)
                           : g_array_new(FALSE, FALSE, sizeof(Sample));
    run->samples_saved_us = run->logged_us = sched_now_us(sched);
    return run;
}

static Limits wanted_limits(const Job *job)
{
    OnExceeded action = request_action(job);
    bool keeps_work = action == ON_EXCEEDED_GROW || action == ON_EXCEEDED_SUSPEND;
    gint64 charge = job_charge_mib(job);
    gint64 pause_mib =
        charge < job_limit_mib(job) ? CLAMP(charge - LEND_OVERRUN_MIB, 1, G_MAXINT32) : 0;

    return (Limits){job_limit_mib(job), keeps_work ? AT_LIMIT_PAUSE : AT_LIMIT_KILL,
                    (gint32)pause_mib, job_int(job, ATTR_DiskProvisioned)};
}

char **run_environment(const Job *job)
{
    const Machine *machine = job_sched(job)->machine;
    char **added = g_environ_setenv(NULL, "JOBFS_JOB", job_id_text(job->id).text, TRUE);

    for (guint kind = RESOURCE_GPUS; kind < machine->kind_count; kind++) {
        const char *assigned = ad_string(job->ad, machine->kinds[kind].assigned);
        g_autofree char *name = g_strconcat("_CONDOR_", machine->kinds[kind].assigned, NULL);
        if (assigned)
            added = g_environ_setenv(added, name, assigned, TRUE);
        /* Empty for a job that asked for none, so that it cannot take another job's. */
        if (kind == RESOURCE_GPUS && machine->total.of[kind] > 0)
            added = g_environ_setenv(added, "CUDA_VISIBLE_DEVICES", assigned ? assigned : "", TRUE);
    }
    return job_expr(job, ATTR_SlurmJobName)
               ? environment_add_slurms(job, added)
               : environment_add_htcondors(job, environment_add_size(job, added));
}

int run_arguments(const Job *job, char ***words, GError **error)
{
    const char *arguments = ad_string(job->ad, ATTR_Arguments);

    if (!arguments || !job_flag(job, ATTR_ExpandArguments))
        return arguments_split(arguments ? arguments : "", words, error);

    g_autoptr(Ad) slot = placement_of(job)->slot_ad(job);
    g_autoptr(GString) expanded = g_string_new(NULL);
    machine_hide_edits(job, slot);

    int result =
        match_time_expand(arguments, job->ad, slot, sched_date_s(job_sched(job)), expanded, error);
    return result < 0 ? result : arguments_split(expanded->str, words, error);
}

static void start(Job *job)
{
    Executor *executor = job_sched(job)->executor;
    g_auto(GStrv) environment = run_environment(job);
    g_autofree char *out = transfer_stream_path(job->ad, ATTR_Out);
    g_autofree char *err = transfer_stream_path(job->ad, ATTR_Err);
    g_auto(GStrv) words = NULL;
    g_autoptr(GPtrArray) argv = g_ptr_array_new();

    /* They were checked when they were written, and as the job was settled. */
    run_arguments(job, &words, NULL);
    g_ptr_array_add(argv, (gpointer)ad_string(job->ad, ATTR_Cmd));
    for (char **word = words; word && *word; word++)
        g_ptr_array_add(argv, *word);
    g_ptr_array_add(argv, NULL);

    job->run = run_new(job, current_id(job).attempt > 1);
    job->run->limits = wanted_limits(job);

    Launch launch = {.run = job->run->id,
                     .ad = job->ad,
                     .context = job_context(job),
                     .argv = (const char *const *)argv->pdata,
                     .environment = (const char *const *)environment,
                     .directory = ad_string(job->ad, ATTR_Iwd),
                     .in = ad_string(job->ad, ATTR_In),
                     .out = out,
                     .err = err,
                     .limits = job->run->limits};
    if (launch.run.attempt > 1 && executor->ops->set_output_aside)
        executor->ops->set_output_aside(executor, &launch);
    job->run->executor->ops->start(job->run->executor, &launch);
}

gint64 run_deadline_us(const Job *job)
{
    gint64 seconds = job_is_active(job) ? runtime_limit(job).seconds : 0;

    if (!seconds || job_expr(job, NOTE_WAITING_US))
        return 0;
    return job_int(job, NOTE_STARTED_US) + job_int(job, NOTE_WAITED_US) + seconds * G_USEC_PER_SEC;
}

static void set_deadline(Job *job)
{
    const Sched *sched = job_sched(job);
    Run *run = job->run;
    gint64 deadline_us = run_deadline_us(job);
    int signal = deadline_us ? job_stop_signal(job, JOB_HELD) : 0;

    if (!run->executor->ops->set_deadline ||
        (deadline_us == run->deadline_us && signal == run->deadline_signal))
        return;
    run->deadline_us = deadline_us;
    run->deadline_signal = signal;
    run->executor->ops->set_deadline(run->executor, run->id,
                                     deadline_us
                                         ? &(Deadline){deadline_us - sched_now_us(sched), signal,
                                                       sched->config->grace_time_s * G_USEC_PER_SEC}
                                         : NULL);
}

RunStatus run_status(const Job *job)
{
    return run_is_current(job) && (job_slot(job) || job->claim->is_parked) &&
                   job->run->executor->ops->status
               ? job->run->executor->ops->status(job->run->executor, job->run->id)
               : (RunStatus){0};
}

static bool is_to_be_suspended(const Job *job)
{
    return job->state == JOB_SUSPENDED || job_flag(job, NOTE_YIELDING);
}

static ParkOrder wanted_parking(const Job *job)
{
    ParkCause cause = park_cause(job);

    if (cause == PARK_ON_REQUEST || cause == PARK_SUSPENDED)
        return PARK_DURABLY;
    return cause ? PARK_ANYHOW : PARK_RESUME;
}

static void steer_memory(Job *job)
{
    Run *run = job->run;
    const ExecOps *ops = run->executor->ops;
    bool is_expendable = job_sched(job)->matcher->host.is_contested;

    if (is_expendable != run->is_expendable && ops->set_expendable)
        ops->set_expendable(run->executor, run->id, run->is_expendable = is_expendable);
    if (wanted_parking(job) != run->park_order && ops->set_parked)
        ops->set_parked(run->executor, run->id, run->park_order = wanted_parking(job));
    run->is_parked &= run->park_order != PARK_RESUME;
}

static void steer(Job *job)
{
    const Sched *sched = job_sched(job);
    Executor *executor = job->run->executor;
    Run *run = job->run;
    Limits limits = wanted_limits(job);
    int stop_signal = (int)job_int(job, NOTE_STOPPING);
    bool suspended = is_to_be_suspended(job);

    if (stop_signal && stop_signal != run->stop_signal) {
        gint64 most_s = stop_signal == SIGKILL ? 0 : sched->config->grace_time_s;
        gint64 own_s = job_number(job, ATTR_JobMaxVacateTime, NULL,
                                  job_number(job, ATTR_KillSigTimeout, NULL, most_s));
        gint64 grace_s = CLAMP(own_s, 0, most_s);
        run->stop_signal = stop_signal;
        executor->ops->stop(executor, run->id, stop_signal, grace_s * G_USEC_PER_SEC);
    }
    set_deadline(job);
    if (suspended != run->suspended) {
        run->suspended = suspended;
        executor->ops->set_suspended(executor, run->id, suspended);
    }
    if (limits.memory_mib != run->limits.memory_mib || limits.at_limit != run->limits.at_limit ||
        limits.pause_mib != run->limits.pause_mib || limits.disk_kib != run->limits.disk_kib) {
        run->limits = limits;
        if (executor->ops->set_limits)
            executor->ops->set_limits(executor, run->id, &limits);
    }
    /* After the limits, so that it comes back to the new ones. */
    steer_memory(job);
    if (placement_of(job)->steer)
        placement_of(job)->steer(job);
}

void run_reconcile(Job *job)
{
    if (job->run && !run_is_current(job)) {
        job->run->executor->ops->forget(job->run->executor, job->run->id);
        g_clear_pointer(&job->run, run_free);
    }
    if (!job->claim)
        return;
    if (!job->run)
        start(job);
    job->run->samples_due = false;
    steer(job);
}

void run_adopt_all(Sched *sched)
{
    g_autoptr(GPtrArray) jobs = claim_holders(sched);

    for (guint i = 0; i < jobs->len; i++) {
        Job *job = jobs->pdata[i];
        job->run = run_new(job, true);

        Executor *executor = job->run->executor;
        executor->ops->adopt(executor, job->run->id);
        RunStatus status = run_status(job);
        job->run->has_old_keeper = status.has_old_keeper;
        if (status.parked_us && !job_expr(job, NOTE_WAITING_US))
            job_set_int(job, NOTE_WAITING_US, clock_time_of(sched, status.parked_us));
        /* The last daemon may have died between a commit and its orders: give them all again. */
        job->run->suspended = !is_to_be_suspended(job);
        job->run->park_order = park_cause(job) ? PARK_RESUME : PARK_ANYHOW;
        job->run->deadline_us = -1;
        steer(job);
    }
}

void run_save_samples(Sched *sched)
{
    g_autoptr(GPtrArray) jobs = claim_holders(sched);

    for (guint i = 0; i < jobs->len; i++) {
        const Job *job = jobs->pdata[i];
        if (job->run)
            store_put_samples(sched->store, job->id, job->run->samples);
    }
}

void run_queue_signal(Job *job, int signal)
{
    /* An engine has its own rule for who gets it. */
    PendingSignal pending = {run_executor(job), current_id(job),
                             placement_of(job)->is_remote ? signal & ~SIGNAL_TARGETS : signal};

    g_array_append_val(job_sched(job)->transaction->signals, pending);
}

void run_send_signals(Sched *sched)
{
    for (guint i = 0; i < sched->transaction->signals->len; i++) {
        const PendingSignal *pending =
            &g_array_index(sched->transaction->signals, PendingSignal, i);
        pending->executor->ops->signal(pending->executor, pending->run, pending->signal);
    }
    g_array_set_size(sched->transaction->signals, 0);
}

gint64 run_peak_mib(const Job *job)
{
    const Usage *usage = &job->run->usage;

    return kib_to_mib(MAX(MAX(usage->peak_memory_kib, usage->memory_kib), 0));
}
