/* One run from start to end: claim, set up, supervise, tear down, report. */
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <unistd.h>

#include "exec/keeper/cpu_share.h"
#include "exec/keeper/run.h"

#define SHORT_RUN_US (100 * MS)

static bool write_record(const KeeperRun *run, size_t from, size_t to)
{
    errno = ENOSPC; /* what a short write means */
    return pwrite(run->record_fd, (const char *)&run->record + from, to - from, (off_t)from) ==
           (ssize_t)(to - from);
}

void run_save(KeeperRun *run)
{
    run_report(run)->outcome.usage = run->meter.usage;
    write_record(run, 0, sizeof run->record);
}

static bool setup_failed(KeeperRun *run, const char *what)
{
    report_explain(run_report(run), END_SETUP_FAILED, errno, "%s", what);
    return false;
}

void run_fail_output(KeeperRun *run)
{
    setup_failed(run, "cannot keep the job's output in the state directory");
    run_report(run)->outcome.hold_code = HOLD_OUTPUT;
}

/* The record comes first and the look at the daemon second. A later daemon that finds no record
 * therefore knows that the job has not started, and never will. */
static bool claim(KeeperRun *run)
{
    struct pollfd daemon = {.fd = run->keeper->daemon};

    run->record_fd = open(run_file_path(run->files, RECORD_SUFFIX).text, O_WRONLY | O_CREAT, 0600);
    /* The id goes last, so that nobody reads it beside the result of the run before. */
    if (run->record_fd < 0 || !write_record(run, offsetof(Record, report), sizeof run->record) ||
        !write_record(run, 0, offsetof(Record, report)))
        return setup_failed(run, "cannot record the start in the state directory");
    if (poll(&daemon, 1, 0) > 0) {
        run_report(run)->outcome.cause = END_NEVER_STARTED;
        return false;
    }
    return true;
}

/* One is there already if a loss of power made the queue forget this very run. */
static bool make_scratch(const KeeperRun *run, const PlanHead *head)
{
    RunPath path = run_path(SCRATCH_FOLDER, run->id);
    RunPath spare = run_file_path(run->files, SPARE_SUFFIX);

    if (scratch_take_spare(path, spare, head->uid, head->gid) ||
        scratch_create(path, head->uid, head->gid))
        return true;
    scratch_remove(path);
    return scratch_create(path, head->uid, head->gid);
}

static bool confine(KeeperRun *run)
{
    if (run_has_cgroup(run) &&
        !cgroup_create(&run->cgroup, &run->record.confinement, guard_hard_limit_kib(run)))
        return setup_failed(run, "cannot make the job's cgroup");
    if (!pids_set_limit(&run->record))
        return setup_failed(run, "cannot bound the job's processes");
    guard_start(run);
    return true;
}

static bool set_up(KeeperRun *run, const Plan *plan)
{
    if (run->record.has_scratch && !make_scratch(run, plan->head))
        return setup_failed(run, "cannot make the job's scratch directory");
    if (run->record.has_scratch)
        scratch_link(run->id, plan->environment);
    if (plan->transfer.rules.is_wanted) {
        if (!run_fetch_inputs(run, plan))
            return false;
        run->meter.started_us = run->meter.sampled_us = clock_us(CLOCK_MONOTONIC);
    }
    return confine(run) && spawn_job(run);
}

static void finish_output(KeeperRun *run)
{
    for (Stream stream = STREAM_OUT; stream <= STREAM_ERR; stream++) {
        Output output = run_output(run, stream);

        if (run_keeps(run, stream) && !output_finish(&output))
            run_fail_output(run);
    }
}

/* A longer run gains nothing by a spare, and somebody may have entered its directory to look. */
static void remove_scratch(const KeeperRun *run, const Plan *plan)
{
    RunPath path = run_path(SCRATCH_FOLDER, run->id);
    bool leaves_spare = !plan->transfer.rules.is_wanted &&
                        clock_us(CLOCK_MONOTONIC) - run->meter.started_us < SHORT_RUN_US;

    scratch_unlink(run->id);
    if (!leaves_spare || !scratch_keep_as_spare(path, run_file_path(run->files, SPARE_SUFFIX)))
        scratch_remove(path);
}

/* No process is left, and the outcome is known but not yet recorded. */
static void tear_down(KeeperRun *run, const Plan *plan)
{
    finish_output(run);
    if (plan->transfer.rules.is_wanted)
        run_return_outputs(run, plan);
    if (run->catalog >= 0)
        close(run->catalog);
    if (run->record.has_scratch)
        remove_scratch(run, plan);
}

static void report(KeeperRun *run)
{
    report_end(run_report(run));
    run->record.ended_us = clock_us(CLOCK_BOOTTIME);
    run->record.pids.was_hit = pids_limit_was_hit(&run->record);
    run_save(run);
    /* A daemon commits the result itself. Without one, this is the only copy for a long time. */
    if (!keeper_send(run->keeper, run_report(run), 0))
        fdatasync(run->record_fd);
}

/* After the report, because nobody need wait for it. */
static void release(KeeperRun *run)
{
    if (run_has_cgroup(run)) {
        cgroup_close(&run->cgroup);
        cgroup_remove(run->record.confinement.cgroup);
    }
    pids_remove(&run->record);
    if (run->next_share_cpu_us)
        cpu_share_remove(&run->record);
    if (run->has_used_freezer)
        cgroup_remove(run->record.confinement.freezer);
    if (run->record_fd >= 0)
        close(run->record_fd);
    meter_clear(&run->meter);
}

static void begin(KeeperRun *run, Keeper *keeper, const Order *order, const Plan *plan)
{
    run->keeper = keeper;
    run->plan = plan;
    run->id = order->run;
    run->files = order->files;
    run->record.boot = boot_id();
    run->record.can_park = true;
    run->cgroup = CGROUP_CLOSED;
    run->catalog = -1;
    run->deadline.deadline_us = run->kill_us = NEVER;
    memcpy(run->record.keeper, keeper->socket_path, sizeof run->record.keeper);
    meter_start(&run->meter, run_has_cgroup(run) ? &run->cgroup : NULL, clock_us(CLOCK_MONOTONIC));
}

void run_execute(Keeper *keeper, const Order *order, const Plan *plan)
{
    KeeperRun run = {.record = {.magic = RECORD_MAGIC,
                                .run = order->run,
                                .has_scratch = plan->head->has_scratch,
                                .confinement = plan->head->confinement,
                                .pids = plan->head->pids,
                                .cpu_share = plan->head->cpu_share,
                                .report = report_new()}};

    begin(&run, keeper, order, plan);
    run_report(&run)->limits = order->limits;
    if (claim(&run)) {
        if (set_up(&run, plan))
            supervise(&run);
        else
            report_note_shortage(run_report(&run));
        tear_down(&run, plan);
    } else {
        report_note_shortage(run_report(&run));
    }
    report(&run);
    release(&run);
}

static bool has_daemon(const Keeper *keeper)
{
    return poll(&(struct pollfd){.fd = keeper->daemon}, 1, 0) == 0;
}

void run_abandon(KeeperRun *run)
{
    release(run);
    unlink(run->keeper->socket_path);
    _exit(0);
}

/* A keeper of a daemon that has died may be trying too. So each holds a lock, and goes on only if
 * its daemon lives both before and after it has put its name in the record. */
bool run_revive(Keeper *keeper, const Order *order, const Plan *plan, const Revival *revival)
{
    RunPath path = run_file_path(order->files, RECORD_SUFFIX);
    KeeperRun run = {.record_fd = open(path.text, O_WRONLY)};

    flock(run.record_fd, LOCK_EX);
    if (!has_daemon(keeper))
        _exit(0);
    bool has_record = record_read(AT_FDCWD, path.text, &run.record);
    if (has_record && strcmp(run.record.boot.text, boot_id().text) == 0)
        reap_survivors(&run.record);
    unlink(run.record.keeper);
    run.record.confinement = revival->confinement;
    run.record.pids = revival->pids;
    run.record.cpu_share = revival->cpu_share;
    run.record.cpu_share.cpus = plan->head->cpu_share.cpus;
    run.record.processes.count = 0;
    begin(&run, keeper, order, plan);
    if (!has_record || !confine(&run) || !park_take_over(&run)) {
        release(&run);
        return false;
    }
    run_save(&run);
    if (!has_daemon(keeper))
        run_abandon(&run);
    flock(run.record_fd, LOCK_UN);
    if (run.record.has_scratch)
        scratch_link(run.id, plan->environment);
    supervise(&run);
    tear_down(&run, plan);
    report(&run);
    release(&run);
    return true;
}
