/* One run from start to end: claim, set up, supervise, tear down, report. */
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include "exec/keeper/job.h"

static bool write_record(const Job *job, size_t from, size_t to)
{
    errno = ENOSPC; /* what a short write means */
    return pwrite(job->record_fd, (const char *)&job->record + from, to - from, (off_t)from) ==
           (ssize_t)(to - from);
}

void job_save(Job *job)
{
    job_report(job)->outcome.usage = job->meter.usage;
    write_record(job, 0, sizeof job->record);
}

static bool setup_failed(Job *job, const char *what)
{
    report_explain(job_report(job), END_SETUP_FAILED, errno, "%s", what);
    return false;
}

void job_fail_output(Job *job)
{
    setup_failed(job, "cannot keep the job's output in the state directory");
    job_report(job)->outcome.hold_code = HOLD_OUTPUT;
}

/* The record comes first and the look at the daemon second. A later daemon that finds no record
 * therefore knows that the job has not started, and never will. */
static bool claim(Job *job)
{
    struct pollfd daemon = {.fd = job->keeper->daemon};

    job->record_fd = open(berth_path(job->berth, RECORD_SUFFIX).text, O_WRONLY | O_CREAT, 0600);
    /* The id goes last, so that nobody reads it beside the result of the run before. */
    if (job->record_fd < 0 || !write_record(job, offsetof(Record, report), sizeof job->record) ||
        !write_record(job, 0, offsetof(Record, report)))
        return setup_failed(job, "cannot record the start in the state directory");
    if (poll(&daemon, 1, 0) > 0) {
        job_report(job)->outcome.cause = END_NEVER_STARTED;
        return false;
    }
    return true;
}

/* One is there already if a loss of power made the queue forget this very run. */
static bool make_scratch(const Job *job, const PlanHead *head)
{
    RunPath path = run_path(SCRATCH_FOLDER, job->run);

    if (scratch_create(path, head->uid, head->gid))
        return true;
    scratch_remove(path);
    return scratch_create(path, head->uid, head->gid);
}

static bool set_up(Job *job, const Plan *plan)
{
    if (job->record.has_scratch && !make_scratch(job, plan->head))
        return setup_failed(job, "cannot make the job's scratch directory");
    if (job->record.has_scratch)
        scratch_link(job->run, plan->environment);
    if (plan->transfer.rules.is_wanted) {
        if (!job_fetch_inputs(job, plan))
            return false;
        job->meter.started_us = job->meter.sampled_us = clock_us(CLOCK_MONOTONIC);
    }
    if (job_has_cgroup(job) &&
        !cgroup_create(&job->cgroup, &job->record.confinement, guard_hard_limit_kib(job)))
        return setup_failed(job, "cannot make the job's cgroup");
    if (!pids_set_limit(&job->record))
        return setup_failed(job, "cannot bound the job's processes");
    guard_start(job);
    return job_spawn(job);
}

static void finish_output(Job *job)
{
    for (Stream stream = STREAM_OUT; stream <= STREAM_ERR; stream++) {
        Output output = job_output(job, stream);

        if (job_keeps(job, stream) && !output_finish(&output))
            job_fail_output(job);
    }
}

/* No process is left, and the outcome is known but not yet recorded. */
static void tear_down(Job *job, const Plan *plan)
{
    finish_output(job);
    if (plan->transfer.rules.is_wanted)
        job_return_outputs(job, plan);
    if (job->catalog >= 0)
        close(job->catalog);
    if (job->record.has_scratch) {
        scratch_unlink(job->run);
        scratch_remove(run_path(SCRATCH_FOLDER, job->run));
    }
}

static void report(Job *job)
{
    report_end(job_report(job));
    job->record.ended_us = clock_us(CLOCK_BOOTTIME);
    job->record.pids.was_hit = pids_limit_was_hit(&job->record);
    job_save(job);
    /* A daemon commits the result itself. Without one, this is the only copy for a long time. */
    if (!keeper_send(job->keeper, job_report(job), 0))
        fdatasync(job->record_fd);
}

/* After the report, because nobody need wait for it. */
static void release(Job *job)
{
    if (job_has_cgroup(job)) {
        cgroup_close(&job->cgroup);
        cgroup_remove(job->record.confinement.cgroup);
    }
    pids_remove(&job->record);
    if (job->has_used_freezer)
        cgroup_remove(job->record.confinement.freezer);
    if (job->record_fd >= 0)
        close(job->record_fd);
    meter_clear(&job->meter);
}

void job_run(Keeper *keeper, const Order *order, const Plan *plan)
{
    Job job = {
        .keeper = keeper,
        .plan = plan,
        .run = order->run,
        .berth = order->berth,
        .record = {.magic = RECORD_MAGIC,
                   .run = order->run,
                   .has_scratch = plan->head->has_scratch,
                   .boot = boot_id(),
                   .confinement = plan->head->confinement,
                   .pids = plan->head->pids,
                   .report = report_new()},
        .cgroup = CGROUP_CLOSED,
        .catalog = -1,
        .deadline.deadline_us = NEVER,
        .kill_us = NEVER,
    };

    memcpy(job.record.keeper, keeper->socket_path, sizeof job.record.keeper);
    job_report(&job)->limits = order->limits;
    meter_start(&job.meter, job_has_cgroup(&job) ? &job.cgroup : NULL, clock_us(CLOCK_MONOTONIC));
    if (claim(&job)) {
        if (set_up(&job, plan))
            job_supervise(&job);
        else
            report_note_shortage(job_report(&job));
        tear_down(&job, plan);
    } else {
        report_note_shortage(job_report(&job));
    }
    report(&job);
    release(&job);
}
