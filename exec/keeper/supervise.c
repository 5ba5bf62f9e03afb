/* The keeper's loop while a job has processes. */
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "conf/attributes.h"
#include "exec/keeper/job.h"
#include "exec/keeper/pause_fixup.h"

#define REPORT_RISE_US (100 * MS)
#define REPORT_DRIFT_US (2000 * MS)
#define REPORT_QUIET_US (32000 * MS)
#define NOTABLE_CPU_US (200 * MS)
#define SHUTDOWN_SKEW_US (500 * MS)
#define DISK_PERIOD_US (500 * MS)
#define OUTPUT_PERIOD_US (10000 * MS)
#define OUTPUT_US_PER_MIB 250

static bool is_undecided(Job *job)
{
    return job_report(job)->outcome.cause == END_EXITED;
}

/* See Outcome.message. */
static void add_attribute(Job *job, const char *name, char *text)
{
    char *message = job_report(job)->message;
    size_t length = strlen(message);

    for (char *at = text; (at = strchr(at, '\n'));)
        *at = '?';
    if (*text && is_undecided(job))
        snprintf(message + length, sizeof job_report(job)->message - length, "%s=%.*s\n", name,
                 WARNING_MAX, text);
}

static void note_main_exit(Job *job, int status)
{
    Report *report = job_report(job);
    const Report *setup = job->keeper->setup;

    job->main_pid = job->meter.family.first = 0;
    if (setup->outcome.cause == END_SETUP_FAILED && is_undecided(job)) {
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
        report->outcome.exit_signal = WTERMSIG(status);
    add_attribute(job, ATTR_RunWarning, job->keeper->setup->message);
}

/* Returns whether any process is left. */
static bool reap(Job *job)
{
    struct rusage usage;
    int status;
    pid_t pid;

    while ((pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
        if (syscalls_hear(pid, status))
            continue;
        meter_add_reaped(&job->meter, pid, &usage);
        if (pid == job->main_pid)
            note_main_exit(job, status);
    }
    return pid == 0;
}

/* Returns whether the keeper has been told to end. */
static bool take_signals(Job *job)
{
    bool is_told = keeper_take_signals(job->keeper);

    if (is_told && is_undecided(job))
        report_explain(job_report(job), END_LOST, 0,
                       "the job's keeper was told to end, as at a shutdown of the machine");
    return is_told;
}

/* A shutdown signals a job and its keeper in no set order, and must not make the job fail. */
static void await_shutdown(Job *job)
{
    const Outcome *outcome = &job_report(job)->outcome;
    int64_t until_us = clock_us(CLOCK_MONOTONIC) + SHUTDOWN_SKEW_US;
    struct pollfd signals = {job->keeper->signals, POLLIN, 0};
    int64_t left_us;

    if (outcome->exit_signal != SIGTERM && outcome->exit_code != 128 + SIGTERM)
        return;
    while (is_undecided(job) && (left_us = until_us - clock_us(CLOCK_MONOTONIC)) > 0)
        if (poll(&signals, 1, (int)(left_us / MS) + 1) > 0)
            take_signals(job);
}

static void stop_for(Job *job, EndCause cause, const Order *order)
{
    if (is_undecided(job) && job->main_pid) {
        guard_check(job, LOOK_AT_ALL);
        if (is_undecided(job))
            job_report(job)->outcome.cause = cause;
    }
    job_stop(job, order->signal, order->grace_us);
}

static void obey(Job *job, const Order *order)
{
    switch (order->kind) {
    case ORDER_LIMITS:
        guard_set_limits(job, &order->limits);
        break;
    case ORDER_SUSPEND:
    case ORDER_CONTINUE:
        job->suspended = order->kind == ORDER_SUSPEND;
        job_apply_pause(job);
        break;
    case ORDER_SIGNAL:
        if (order->signal == SIGKILL)
            job_stop(job, SIGKILL, 0);
        else
            job_signal(job, order->signal);
        break;
    case ORDER_STOP:
        stop_for(job, END_STOPPED, order);
        break;
    case ORDER_DEADLINE:
        job->deadline = *order;
        break;
    case ORDER_LAUNCH:
    case ORDER_BURY:
        break;
    }
}

static void hear_daemon(Job *job)
{
    Order order;

    job->owes_report |= job->keeper->daemon < 0;
    if (keeper_hear(job->keeper, &order))
        obey(job, &order);
}

/* Any other has one only in case it wants it. */
static bool measures_scratch(const Job *job)
{
    return job->record.has_scratch &&
           (job->record.report.limits.disk_kib > 0 || job->plan->transfer.rules.is_wanted);
}

/* Returns whether the measurement is complete. */
static bool check_disk(Job *job)
{
    int64_t began_us = clock_us(CLOCK_MONOTONIC);
    int64_t kib = scratch_measure(&job->walk, job->run);
    int64_t allowed_kib = job_report(job)->limits.disk_kib;

    job->walk_cost_us += clock_us(CLOCK_MONOTONIC) - began_us;
    if (kib < 0)
        return false;
    job->next_walk_us = began_us + MAX(DISK_PERIOD_US, job->walk_cost_us * 50);
    job->walk_cost_us = 0;
    scratch_refresh_link(job->run);
    job->meter.usage.peak_disk_kib = MAX(job->meter.usage.peak_disk_kib, kib);
    if (allowed_kib > 0 && kib > allowed_kib && is_undecided(job)) {
        report_explain(job_report(job), END_DISK, 0,
                       "its scratch directory grew to %" PRId64 " KiB, past its limit of %" PRId64
                       " KiB",
                       kib, allowed_kib);
        job->kill_us = 0;
    }
    return true;
}

/* The next look comes before even a fast disk could take it past the bound. */
static void check_output(Job *job, int64_t now_us)
{
    int64_t allowed_mib = job->plan->head->output_mib;
    int64_t kib = 0;

    for (Stream stream = STREAM_OUT; stream <= STREAM_ERR; stream++) {
        Output output = job_output(job, stream);

        if (job_keeps(job, stream))
            kib += output_measure(&output) / 1024;
    }
    int64_t left_us = allowed_mib ? (allowed_mib - kib / MIB) * OUTPUT_US_PER_MIB : NEVER;
    job->next_output_us = now_us + MIN(left_us, OUTPUT_PERIOD_US);
    if (allowed_mib && kib > allowed_mib * MIB && is_undecided(job) && job->main_pid) {
        report_explain(job_report(job), END_OUTPUT, 0,
                       "its kept output grew to %" PRId64 " MiB, past the %" PRId64
                       " MiB of retention.job_output",
                       (kib + MIB - 1) / MIB, allowed_mib);
        job->kill_us = 0;
    }
}

/* So that the processes can be found if this keeper is killed. */
static void witness(Job *job)
{
    const Family *family = &job->meter.family;
    Witnessed *witnessed = &job->record.witnessed;
    uint32_t count = (uint32_t)MIN(family->count, WITNESSED_MAX);
    bool changed = count != witnessed->count;

    if (count == 0 || job->meter.has_run)
        return;
    for (uint32_t i = 0; i < count; i++) {
        changed = changed || witnessed->pids[i] != family->members[i].pid;
        witnessed->pids[i] = family->members[i].pid;
    }
    witnessed->count = count;
    if (changed) {
        witnessed->at_us = clock_us(CLOCK_BOOTTIME);
        job_save(job);
    }
}

static bool has_news(const Job *job, int64_t now_us)
{
    const Usage *usage = &job->meter.usage;
    int64_t silence_us = now_us - job->reported_us;
    bool has_risen = (usage->peak_memory_kib + MIB - 1) / MIB >
                         (job->reported.peak_memory_kib + MIB - 1) / MIB ||
                     usage->peak_image_kib > job->reported.peak_image_kib / 8 * 9 + MIB;
    int64_t cpu_us = usage->user_cpu_us + usage->system_cpu_us - job->reported.user_cpu_us -
                     job->reported.system_cpu_us;
    bool has_moved = usage->memory_kib / MIB != job->reported.memory_kib / MIB ||
                     usage->peak_disk_kib != job->reported.peak_disk_kib ||
                     cpu_us >= NOTABLE_CPU_US;
    int64_t patience_us = has_risen   ? REPORT_RISE_US
                          : has_moved ? REPORT_DRIFT_US
                                      : REPORT_QUIET_US;

    return silence_us >= patience_us && memcmp(usage, &job->reported, sizeof *usage) != 0;
}

/* It never waits for the daemon: a report that does not fit is owed until there is room. */
static void send_news(Job *job, int64_t now_us)
{
    bool is_urgent = job->owes_report && job->keeper->daemon >= 0;

    if (job->kill_us == 0)
        return;
    if (!is_urgent) {
        if (now_us - job->reported_us >= REPORT_DRIFT_US)
            meter_refresh_cpu(&job->meter, REPORT_DRIFT_US, now_us);
        if (!has_news(job, now_us))
            return;
        /* The daemon takes the figures to be of the moment when they come. */
        meter_refresh_cpu(&job->meter, REPORT_RISE_US, now_us);
    }
    job_save(job);
    Report report = *job_report(job);
    report.kind =
        is_urgent && job->guard.exceeded && !job->stopping ? REPORT_EXCEEDED : REPORT_USAGE;
    if (keeper_send(job->keeper, &report, MSG_DONTWAIT))
        job->owes_report = false;
    job->reported = job->meter.usage;
    job->reported_us = now_us;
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
static void linger(Job *job, int64_t now_us)
{
    char names[WARNING_MAX] = "";

    if (!job->linger_until_us || job->pause != PAUSE_NONE)
        job->linger_until_us = now_us + MAX(job->plan->head->linger_us, job->pause ? 1000 * MS : 0);
    job->next_sample_us = MIN(job->next_sample_us, job->linger_until_us);
    if (now_us < job->linger_until_us)
        return;
    guard_check(job, LOOK_AT_ALL);
    family_each(add_name, names);
    add_attribute(job, ATTR_KilledProcesses, names);
    job->kill_us = 0;
}

static void do_what_is_due(Job *job)
{
    int64_t now_us = clock_us(CLOCK_MONOTONIC);

    if (now_us >= job->next_sample_us) {
        guard_check(job, LOOK_ROUTINE);
        witness(job);
        if (now_us >= job->next_output_us)
            check_output(job, now_us);
        if (measures_scratch(job) && now_us >= job->next_walk_us && !check_disk(job))
            job->next_sample_us = now_us;
    }
    /* The idle watcher does not watch the scratch directory. */
    if (job->guard.wake_fd >= 0 && measures_scratch(job))
        job->next_sample_us = MIN(job->next_sample_us, job->next_walk_us);
    if (job_time_left_us(job) <= 0) {
        job->deadline.deadline_us = NEVER;
        if (!job->stopping)
            stop_for(job, END_TIME, &job->deadline);
    }
    if (!job->main_pid && !job->stopping)
        linger(job, now_us);
    send_news(job, now_us);
    if (now_us >= job->kill_us)
        job_kill(job);
}

enum {
    SIGNALS,
    DAEMON,
    ALARM,
    WAKE_FD,
    SOURCE_COUNT,
};

static void await_events(const Job *job, struct pollfd *sources)
{
    const Keeper *keeper = job->keeper;
    int64_t due_us = MIN(job->next_sample_us, job->kill_us) - clock_us(CLOCK_MONOTONIC);
    int64_t left_us = job_time_left_us(job);
    int64_t wait_us = MAX(0, MIN(due_us, left_us));
    struct timespec timeout = {wait_us / (1000 * MS), wait_us % (1000 * MS) * 1000};

    sources[SIGNALS] = (struct pollfd){keeper->signals, POLLIN, 0};
    sources[DAEMON] =
        (struct pollfd){keeper_line(keeper), job->owes_report ? POLLIN | POLLOUT : POLLIN, 0};
    sources[ALARM] = (struct pollfd){job->cgroup.alarm, job->cgroup.alarm_events, 0};
    sources[WAKE_FD] = (struct pollfd){job->guard.wake_fd, 0, 0};
    ppoll(sources, SOURCE_COUNT, &timeout, NULL);
}

/* Returns whether any process is left. */
static bool take_turn(Job *job)
{
    struct pollfd sources[SOURCE_COUNT];

    await_events(job, sources);
    if (sources[SIGNALS].revents) {
        if (take_signals(job))
            job_stop(job, SIGTERM, SHUTDOWN_GRACE_US);
        if (!reap(job))
            return false;
    }
    if (sources[ALARM].revents) {
        cgroup_silence(&job->cgroup);
        meter_alert(&job->meter);
        job->next_sample_us = MIN(job->next_sample_us, job->meter.sampled_us + MS);
    }
    if (sources[WAKE_FD].revents)
        guard_hear_wake_fd(job);
    if (sources[DAEMON].revents & ~POLLOUT)
        hear_daemon(job);
    do_what_is_due(job);
    return true;
}

void job_supervise(Job *job)
{
    while (take_turn(job))
        ;
    guard_finish(job);
    await_shutdown(job);
    scratch_abandon(&job->walk);
    while (measures_scratch(job) && !check_disk(job))
        ;
}
