/* The keeper's loop while a job has processes. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "conf/attributes.h"
#include "exec/keeper/cpu_share.h"
#include "exec/keeper/pause_fixup.h"
#include "exec/keeper/run.h"

#define REPORT_RISE_US (100 * MS)
#define REPORT_DRIFT_US (2000 * MS)
#define REPORT_QUIET_US (32000 * MS)
#define NOTABLE_CPU_US (200 * MS)
#define SHARE_AFTER_US (100 * MS)
#define SHARE_AGAIN_CPU_US (30000 * MS)
#define SHUTDOWN_SKEW_US (500 * MS)
#define DISK_PERIOD_US (500 * MS)
#define OUTPUT_PERIOD_US (10000 * MS)
#define OUTPUT_US_PER_MIB 250

static bool is_undecided(KeeperRun *run)
{
    return run_report(run)->outcome.cause == END_EXITED;
}

/* See Outcome.message. */
static void add_attribute(KeeperRun *run, const char *name, char *text)
{
    char *message = run_report(run)->message;
    size_t length = strlen(message);

    for (char *at = text; (at = strchr(at, '\n'));)
        *at = '?';
    if (*text && is_undecided(run))
        snprintf(message + length, sizeof run_report(run)->message - length, "%s=%.*s\n", name,
                 WARNING_MAX, text);
}

static void note_main_exit(KeeperRun *run, int status)
{
    Report *report = run_report(run);
    const Report *setup = run->keeper->setup;

    run->meter.family.main_pid = 0;
    if (setup->outcome.cause == END_SETUP_FAILED && is_undecided(run)) {
        report->outcome = setup->outcome;
        memcpy(report->message, setup->message, sizeof report->message);
        /* The other two come of the job's own rlimits, and would come again. */
        if (report->outcome.error_number != EMFILE && report->outcome.error_number != ENOMEM)
            report_note_shortage(report);
        return;
    }
    if (WIFEXITED(status))
        report->outcome.exit_code = WEXITSTATUS(status);
    else
        report->outcome.exit_signal = run->signal_watch.fatal_signal ?: WTERMSIG(status);
    control_warn_of_pause(run);
    add_attribute(run, ATTR_RunWarning, run->keeper->setup->message);
}

bool supervise_reap(KeeperRun *run)
{
    struct rusage usage;
    int status;
    pid_t pid;

    while ((pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
        if (pause_fixup_take_status(pid, status))
            continue;
        meter_add_reaped(&run->meter, pid, &usage);
        if (pid == run_main_pid(run))
            note_main_exit(run, status);
    }
    while (park_hear_init(run, &status))
        if (run_main_pid(run))
            note_main_exit(run, status);
    return pid == 0;
}

void supervise_shut_down(KeeperRun *run)
{
    if (is_undecided(run))
        report_explain(run_report(run), END_LOST, 0,
                       "the job's keeper was told to end, as at a shutdown of the machine");
    control_stop(run, SIGTERM, SHUTDOWN_GRACE_US);
}

/* A shutdown signals a job and its keeper in no set order, and must not make the job fail. */
static void await_shutdown(KeeperRun *run)
{
    const Outcome *outcome = &run_report(run)->outcome;
    int64_t until_us = clock_us(CLOCK_MONOTONIC) + SHUTDOWN_SKEW_US;
    struct pollfd signals = {run->keeper->signals, POLLIN, 0};
    int64_t left_us;

    if (outcome->exit_signal != SIGTERM && outcome->exit_code != 128 + SIGTERM)
        return;
    while (is_undecided(run) && (left_us = until_us - clock_us(CLOCK_MONOTONIC)) > 0)
        if (poll(&signals, 1, (int)(left_us / MS) + 1) > 0 && keeper_take_signals(run->keeper))
            supervise_shut_down(run);
}

static void stop_for(KeeperRun *run, EndCause cause, const Order *order)
{
    if (is_undecided(run) && run_main_pid(run)) {
        guard_check(run, LOOK_AT_ALL);
        if (is_undecided(run))
            run_report(run)->outcome.cause = cause;
    }
    control_stop(run, order->signal, order->grace_us);
}

void supervise_obey(KeeperRun *run, const Order *order)
{
    switch (order->kind) {
    case ORDER_LIMITS:
        guard_set_limits(run, &order->limits);
        break;
    case ORDER_SUSPEND:
    case ORDER_CONTINUE:
        run->suspended = order->kind == ORDER_SUSPEND;
        control_apply_pause(run);
        break;
    case ORDER_SIGNAL:
        if (order->signal == SIGKILL)
            control_stop(run, SIGKILL, 0);
        else
            signal_job(run, order->signal);
        break;
    case ORDER_STOP:
        stop_for(run, END_STOPPED, order);
        break;
    case ORDER_DEADLINE:
        run->deadline = *order;
        break;
    case ORDER_EXPENDABLE:
    case ORDER_NOT_EXPENDABLE:
        guard_set_expendable(run, order->kind == ORDER_EXPENDABLE);
        break;
    case ORDER_PARK:
        park_take_order(run, order);
        break;
    case ORDER_LAUNCH:
    case ORDER_REVIVE:
    case ORDER_REAP_ORPHANS:
        break;
    }
}

static void hear_daemon(KeeperRun *run)
{
    Order order;

    run->owes_report |= run->keeper->daemon < 0;
    if (keeper_hear(run->keeper, &order))
        supervise_obey(run, &order);
}

/* Any other has one only in case it wants it. */
static bool measures_scratch(const KeeperRun *run)
{
    return run->record.has_scratch &&
           (run->record.report.limits.disk_kib > 0 || run->plan->transfer.rules.is_wanted);
}

/* Returns whether the measurement is complete. */
static bool check_disk(KeeperRun *run)
{
    int64_t began_us = clock_us(CLOCK_MONOTONIC);
    int64_t kib = scratch_measure(&run->walk, run->id);
    int64_t allowed_kib = run_report(run)->limits.disk_kib;

    run->walk_cost_us += clock_us(CLOCK_MONOTONIC) - began_us;
    if (kib < 0)
        return false;
    run->next_walk_us = began_us + MAX(DISK_PERIOD_US, run->walk_cost_us * 50);
    run->walk_cost_us = 0;
    scratch_refresh_link(run->id);
    run->meter.usage.peak_disk_kib = MAX(run->meter.usage.peak_disk_kib, kib);
    if (allowed_kib > 0 && kib > allowed_kib && is_undecided(run)) {
        report_explain(run_report(run), END_DISK, 0,
                       "its scratch directory grew to %" PRId64 " KiB, past its limit of %" PRId64
                       " KiB",
                       kib, allowed_kib);
        run->kill_us = 0;
    }
    return true;
}

/* The next look comes before even a fast disk could take it past the bound. */
static void check_output(KeeperRun *run, int64_t now_us)
{
    int64_t allowed_mib = run->plan->head->output_mib;
    int64_t kib = 0;

    for (Stream stream = STREAM_OUT; stream <= STREAM_ERR; stream++) {
        Output output = run_output(run, stream);

        if (run_keeps(run, stream))
            kib += output_measure(&output) / 1024;
    }
    int64_t left_us = allowed_mib ? (allowed_mib - kib / MIB) * OUTPUT_US_PER_MIB : NEVER;
    run->next_output_us = now_us + MIN(left_us, OUTPUT_PERIOD_US);
    if (allowed_mib && kib > allowed_mib * MIB && is_undecided(run) && run_main_pid(run)) {
        report_explain(run_report(run), END_OUTPUT, 0,
                       "its kept output grew to %" PRId64 " MiB, past the %" PRId64
                       " MiB of retention.job_output",
                       (kib + MIB - 1) / MIB, allowed_mib);
        run->kill_us = 0;
    }
}

/* So that the processes can be found if this keeper is killed. */
static void record_pids(KeeperRun *run)
{
    const Family *family = &run->meter.family;
    RecordedPids *recorded = &run->record.processes;
    uint32_t count = (uint32_t)MIN(family->count, RECORDED_PIDS_MAX);
    bool changed = count != recorded->count;

    if (count == 0 || run->meter.has_run)
        return;
    for (uint32_t i = 0; i < count; i++) {
        changed = changed || recorded->pids[i] != family->members[i].pid;
        recorded->pids[i] = family->members[i].pid;
    }
    recorded->count = count;
    if (changed) {
        recorded->at_us = clock_us(CLOCK_BOOTTIME);
        run_save(run);
    }
}

static bool has_news(const KeeperRun *run, int64_t now_us)
{
    const Usage *usage = &run->meter.usage;
    int64_t silence_us = now_us - run->reported_us;
    bool has_risen = (usage->peak_memory_kib + MIB - 1) / MIB >
                         (run->reported.peak_memory_kib + MIB - 1) / MIB ||
                     usage->peak_image_kib > run->reported.peak_image_kib / 8 * 9 + MIB;
    int64_t cpu_us = usage->user_cpu_us + usage->system_cpu_us - run->reported.user_cpu_us -
                     run->reported.system_cpu_us;
    bool has_moved = usage->memory_kib / MIB != run->reported.memory_kib / MIB ||
                     usage->peak_disk_kib != run->reported.peak_disk_kib ||
                     cpu_us >= NOTABLE_CPU_US;
    int64_t patience_us = has_risen   ? REPORT_RISE_US
                          : has_moved ? REPORT_DRIFT_US
                                      : REPORT_QUIET_US;

    return silence_us >= patience_us && memcmp(usage, &run->reported, sizeof *usage) != 0;
}

/* It never waits for the daemon: a report that does not fit is owed until there is room. */
static void send_news(KeeperRun *run, int64_t now_us)
{
    bool is_urgent = run->owes_report && run->keeper->daemon >= 0;

    if (run->kill_us == 0)
        return;
    if (!is_urgent) {
        if (now_us - run->reported_us >= REPORT_DRIFT_US)
            meter_refresh_cpu(&run->meter, REPORT_DRIFT_US, now_us);
        if (!has_news(run, now_us))
            return;
        /* The daemon takes the figures to be of the moment when they come. */
        meter_refresh_cpu(&run->meter, REPORT_RISE_US, now_us);
    }
    run_save(run);
    Report report = *run_report(run);
    const char *warning = run->keeper->setup->message;
    ProcStat stat;
    /* Until its exec(), the process may be writing there why it cannot start. */
    if (*warning && proc_stat(run_main_pid(run), &stat) && (run->park.init || !stat.is_before_exec))
        snprintf(report.message, sizeof report.message, "RunWarning=%.*s", WARNING_MAX, warning);
    report.kind =
        is_urgent && run->guard.exceeded && !run->stopping ? REPORT_EXCEEDED : REPORT_USAGE;
    if (keeper_send(run->keeper, &report, MSG_DONTWAIT))
        run->owes_report = false;
    run->reported = run->meter.usage;
    run->reported_us = now_us;
}

static void add_name(pid_t pid, void *names)
{
    char name[32];
    size_t length = strlen(names);
    ProcStat stat;

    if (!proc_stat(pid, &stat) || stat.is_zombie ||
        !sysfile_read(AT_FDCWD, proc_path(pid, "comm").text, name, sizeof name))
        return;
    if (length + sizeof name + 16 < WARNING_MAX)
        sprintf((char *)names + length, "%s%.*s", length ? ", " : "", (int)strlen(name) - 1, name);
    else if (!strstr(names, " and more"))
        strcpy((char *)names + length, " and more");
}

/* What the main process leaves running may be writing its results, so it gets a moment, which
 * starts again after a pause. A stop gives it the grace time instead. */
static void linger(KeeperRun *run, int64_t now_us)
{
    char names[WARNING_MAX] = "";

    if (!run->linger_until_us || run->pause != PAUSE_NONE)
        run->linger_until_us = now_us + MAX(run->plan->head->linger_us, run->pause ? 1000 * MS : 0);
    run->next_sample_us = MIN(run->next_sample_us, run->linger_until_us);
    if (now_us < run->linger_until_us)
        return;
    guard_check(run, LOOK_AT_ALL);
    family_each(add_name, names);
    add_attribute(run, ATTR_KilledProcesses, names);
    run->kill_us = 0;
}

/* Again now and then, for a process that was missed, or has come back from being parked. */
static void share_cpus(KeeperRun *run, int64_t now_us)
{
    int64_t cpu_us = MAX(0, run->meter.usage.user_cpu_us + run->meter.usage.system_cpu_us);
    int64_t first_us = run->record.cpu_share.cpus > 1 ? 0 : SHARE_AFTER_US;

    if (now_us - run->meter.started_us < SHARE_AFTER_US || run->stopping ||
        cpu_us < (run->next_share_cpu_us ?: first_us))
        return;
    run->next_share_cpu_us = cpu_us + SHARE_AGAIN_CPU_US;
    cpu_share_apply(&run->record);
}

static void do_what_is_due(KeeperRun *run)
{
    int64_t now_us = clock_us(CLOCK_MONOTONIC);

    if (now_us >= run->next_sample_us) {
        guard_check(run, LOOK_ROUTINE);
        record_pids(run);
        if (now_us >= run->next_output_us)
            check_output(run, now_us);
        if (measures_scratch(run) && now_us >= run->next_walk_us && !check_disk(run))
            run->next_sample_us = now_us;
    }
    /* The idle watcher does not watch the scratch directory. */
    if (run->guard.wake_fd >= 0 && measures_scratch(run))
        run->next_sample_us = MIN(run->next_sample_us, run->next_walk_us);
    if (run_time_left_us(run) <= 0) {
        run->deadline.deadline_us = NEVER;
        if (!run->stopping)
            stop_for(run, END_TIME, &run->deadline);
    }
    signal_watch_check(run, now_us);
    if (!run_main_pid(run) && !run->stopping)
        linger(run, now_us);
    control_warn_of_pause(run);
    send_news(run, now_us);
    share_cpus(run, now_us);
    if (now_us >= run->kill_us)
        control_kill(run);
}

enum {
    SIGNALS,
    DAEMON,
    ALARM,
    WAKE_FD,
    INIT,
    SOURCE_COUNT,
};

static void await_events(const KeeperRun *run, struct pollfd *sources)
{
    const Keeper *keeper = run->keeper;
    int64_t due_us = MIN(run->next_sample_us, run->kill_us) - clock_us(CLOCK_MONOTONIC);
    int64_t left_us = run_time_left_us(run);
    int64_t wait_us = MAX(0, MIN(due_us, left_us));
    struct timespec timeout = {wait_us / (1000 * MS), wait_us % (1000 * MS) * 1000};

    sources[SIGNALS] = (struct pollfd){keeper->signals, POLLIN, 0};
    sources[DAEMON] =
        (struct pollfd){keeper_socket(keeper), run->owes_report ? POLLIN | POLLOUT : POLLIN, 0};
    sources[ALARM] = (struct pollfd){run->cgroup.alarm, run->cgroup.alarm_events, 0};
    sources[WAKE_FD] = (struct pollfd){run->guard.wake_fd, 0, 0};
    sources[INIT] = (struct pollfd){run->park.init ? run->park.news : -1, POLLIN, 0};
    ppoll(sources, SOURCE_COUNT, &timeout, NULL);
}

/* Returns whether any process is left. */
static bool take_turn(KeeperRun *run)
{
    struct pollfd sources[SOURCE_COUNT];

    if (park_is_due(run) && !park_serve(run))
        return false;
    await_events(run, sources);
    if (sources[SIGNALS].revents && keeper_take_signals(run->keeper) &&
        !run->keeper->parks_for_shutdown)
        supervise_shut_down(run);
    if ((sources[SIGNALS].revents || sources[INIT].revents) && !supervise_reap(run))
        return false;
    if (sources[ALARM].revents) {
        cgroup_silence(&run->cgroup);
        meter_alert(&run->meter);
        run->next_sample_us = MIN(run->next_sample_us, run->meter.sampled_us + MS);
    }
    if (sources[WAKE_FD].revents)
        guard_wake(run);
    if (sources[DAEMON].revents & ~POLLOUT)
        hear_daemon(run);
    do_what_is_due(run);
    return true;
}

void supervise(KeeperRun *run)
{
    while (take_turn(run))
        ;
    guard_finish(run);
    await_shutdown(run);
    left_behind_find(run);
    scratch_abandon(&run->walk);
    while (measures_scratch(run) && !check_disk(run))
        ;
}
