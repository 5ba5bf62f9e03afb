/* Keeping a job to its memory limit.
 *
 * The kernel's limits count file cache and its own overhead, so they stand above the job's limit,
 * as a backstop. The keeper decides, from samples that come faster as the limit comes nearer. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "exec/keeper/idle_watcher.h"
#include "exec/keeper/job.h"

#define FASTEST_US (2 * MS)
#define YOUNG_US (10 * MS)
#define NEAR_US (50 * MS)
#define CGROUP_PERIOD_US (190 * MS)   /* so that a peak of 200 ms is seen */
#define WATCHED_PERIOD_US (4000 * MS) /* while the idle watcher sees to that */
#define WATCH_AGAIN_US (2000 * MS)
#define POLL_PERIOD_US (500 * MS)
/* A job can notice a pause, so the scheduler gets this long to raise the limit first, unless the
 * job grows by more than an eighth meanwhile. */
#define PATIENCE_US (100 * MS)

static int64_t limit_kib(const Job *job)
{
    return MIN(job->record.report.limits.memory_mib, INT64_C(1) << 40) * MIB;
}

static bool pauses(const Job *job)
{
    return job->record.report.limits.at_limit == AT_LIMIT_PAUSE;
}

static bool is_enforced(const Job *job)
{
    return job->record.confinement.enforcement != ENFORCE_NONE;
}

static int64_t headroom_kib(const Job *job)
{
    return MAX(32 * MIB, limit_kib(job) / 16);
}

/* In steps, so that the kernel's limits are not rewritten at every sample. */
static int64_t overhead_kib(const Job *job)
{
    return job->meter.most_kernel_kib / (4 * MIB) * (8 * MIB);
}

static bool is_near_limit(const Job *job)
{
    const Charge *charge = &job->meter.charge;

    return charge->memory_kib + charge->cache_kib + charge->kernel_kib > limit_kib(job) / 8 * 7;
}

/* A pause cannot stop one large read() halfway, so a job that may grow gets the whole machine. */
int64_t guard_hard_limit_kib(const Job *job)
{
    int64_t kib = limit_kib(job) + headroom_kib(job) + overhead_kib(job);

    return pauses(job) ? MAX(kib, job->record.confinement.machine_kib) : kib;
}

static void set_kernel_limits(Job *job)
{
    int64_t hard_kib = guard_hard_limit_kib(job);
    /* At the limit itself the brake is the alarm. It must not slow a job that is within it. */
    int64_t slack_kib = is_near_limit(job) ? headroom_kib(job) / 2 + overhead_kib(job) : 0;

    /* Lowering it to near what is in use would make the kernel kill. */
    if (hard_kib > job->cgroup.hard_kib ||
        (hard_kib < job->cgroup.hard_kib && job->meter.usage.memory_kib <= limit_kib(job)))
        cgroup_set_hard_limit(&job->cgroup, hard_kib);
    cgroup_set_brake(&job->cgroup, limit_kib(job) + slack_kib);
}

void guard_start(Job *job)
{
    job->guard.highest_limit_kib = limit_kib(job);
    job->guard.wake_fd = -1;
    job->next_sample_us = job->meter.started_us + YOUNG_US;
    if (job_has_cgroup(job))
        set_kernel_limits(job);
}

static void expose_to_oom(pid_t pid, void *exposed)
{
    ProcPath path = proc_path(pid, "oom_score_adj");

    if (*(const bool *)exposed)
        sysfile_write_number(AT_FDCWD, path.text, OOM_FIRST_TO_GO);
    else if (sysfile_number(AT_FDCWD, path.text) == OOM_FIRST_TO_GO)
        sysfile_write_number(AT_FDCWD, path.text,
                             MAX(0, sysfile_number(AT_FDCWD, "/proc/self/oom_score_adj")));
}

/* Should the machine run out while a job is over its limit, the kernel takes that job and not a
 * neighbour. */
static void set_exceeded(Job *job, bool exceeded)
{
    if (job->guard.exceeded != exceeded)
        family_each(expose_to_oom, &exceeded);
    job->guard.exceeded = exceeded;
    job->guard.out_of_patience = false;
    job->guard.exceeded_us = job->meter.sampled_us;
    job->guard.exceeded_kib = job->meter.usage.memory_kib;
    job->owes_report = true;
}

static void end_for_memory(Job *job, const char *how)
{
    meter_raise_peak(&job->meter, limit_kib(job) + 1);
    if (job_report(job)->outcome.cause != END_MEMORY)
        report_explain(job_report(job), END_MEMORY, 0, "it outgrew its limit of %" PRId64 " MiB%s",
                       limit_kib(job) / MIB, how);
    job->kill_us = 0;
}

/* The kernel charges in batches, so an inferred peak may be a little high. It is not held against
 * a job unless it is clearly above every limit that the job has had. */
static void judge_inferred_peak(Job *job)
{
    int64_t kib = job->meter.inferred_kib;
    int64_t allowed_kib = job->guard.highest_limit_kib;
    bool is_over = kib > allowed_kib + allowed_kib / 100 + MIB;
    bool kills = is_enforced(job) && !pauses(job);
    int64_t likely_kib = job->meter.likely_kib;

    meter_raise_peak(&job->meter, is_over ? kib : MIN(kib, allowed_kib));
    meter_raise_peak(&job->meter, kills ? MIN(likely_kib, allowed_kib) : likely_kib);
    job->meter.inferred_kib = job->meter.likely_kib = 0;
    if (is_over && kills)
        end_for_memory(job, " for a moment");
}

static void judge_oom_kill(Job *job)
{
    OomKill kill = job_has_cgroup(job) ? cgroup_oom_kill(&job->cgroup) : OOM_NONE;
    Report *report = job_report(job);

    if (kill == OOM_AT_OWN_LIMIT || (kill == OOM_FROM_OUTSIDE && job->guard.exceeded))
        end_for_memory(job, ", and the kernel killed a process of it");
    else if (kill == OOM_FROM_OUTSIDE && report->outcome.cause == END_EXITED)
        report_explain(report, END_EXITED, 0,
                       "the machine ran out of memory, and the kernel killed a process of the job");
}

static void judge_growth(Job *job)
{
    Guard *guard = &job->guard;
    int64_t memory_kib = job->meter.usage.memory_kib;

    if (job->stopping) {
        /* It has to run to act on the signal, so it cannot be paused. */
        if (!guard->stop_ceiling_kib)
            guard->stop_ceiling_kib = MAX(memory_kib, limit_kib(job)) + headroom_kib(job);
        if (memory_kib > guard->stop_ceiling_kib)
            job->kill_us = 0;
    } else if (!guard->exceeded) {
        if (memory_kib > limit_kib(job))
            set_exceeded(job, true);
    } else if (job->meter.sampled_us - guard->exceeded_us >= PATIENCE_US ||
               memory_kib - guard->exceeded_kib > MAX(16 * MIB, limit_kib(job) / 8)) {
        guard->out_of_patience = true;
    }
}

static void judge_sample(Job *job)
{
    if (!is_enforced(job))
        return;
    if (pauses(job))
        judge_growth(job);
    else if (job->meter.usage.memory_kib > limit_kib(job))
        end_for_memory(job, "");
}

static bool is_armed(const Job *job)
{
    return job->guard.armed_kib == limit_kib(job);
}

/* Setting the alarm blinds the keeper for a while, so it waits until the job is calm. */
static void arm_when_calm(Job *job)
{
    int64_t age_us = job->meter.sampled_us - job->meter.started_us;

    if (is_armed(job) || job->stopping || age_us < 5 * YOUNG_US ||
        job->meter.growth_kib_per_ms > 16)
        return;
    job->guard.alarm_works = cgroup_arm(&job->cgroup, limit_kib(job));
    job->guard.armed_kib = limit_kib(job);
}

static int64_t resting_period_us(const Job *job)
{
    int64_t young_us = MAX(YOUNG_US, (job->meter.sampled_us - job->meter.started_us) / 4);

    if (!job_has_cgroup(job))
        return MAX(MIN(young_us, POLL_PERIOD_US), job->meter.census_cost_us * 10);
    if (!is_armed(job))
        return YOUNG_US;
    return MIN(young_us,
               is_near_limit(job) || !job->guard.alarm_works ? NEAR_US : CGROUP_PERIOD_US);
}

/* Returns whether the idle watcher is watching. */
static bool call_idle_watcher(Job *job)
{
    Guard *guard = &job->guard;

    if (guard->wake_fd < 0 && job->meter.sampled_us >= guard->next_watch_us) {
        guard->wake_fd = idle_watcher_watch(job->keeper->idle_watcher,
                                            cgroup_total_file(&job->cgroup), job->meter.total_kib);
        guard->next_watch_us = job->meter.sampled_us + WATCH_AGAIN_US;
    }
    return guard->wake_fd >= 0;
}

static void end_watch(Job *job)
{
    if (job->guard.wake_fd >= 0)
        close(job->guard.wake_fd);
    job->guard.wake_fd = -1;
}

void guard_hear_wake_fd(Job *job)
{
    Meter *meter = &job->meter;

    end_watch(job);
    meter_alert(meter);
    /* Whatever it has grown by, it did so since the idle watcher's last round. */
    meter->sampled_us = MAX(meter->sampled_us, clock_us(CLOCK_MONOTONIC) - CGROUP_PERIOD_US);
    job->next_sample_us = 0;
}

static void plan_next_sample(Job *job)
{
    const Meter *meter = &job->meter;
    int64_t period_us = resting_period_us(job);
    int64_t fastest_us = MAX(FASTEST_US, job_has_cgroup(job) ? 0 : meter->census_cost_us * 4);

    if (job->guard.exceeded && !job->guard.out_of_patience) {
        period_us = fastest_us;
    } else if (is_enforced(job) && meter->growth_kib_per_ms > 0) {
        int64_t left_ms = (limit_kib(job) - meter->usage.memory_kib) / meter->growth_kib_per_ms;

        period_us = MIN(period_us, MAX(left_ms * MS / 2, fastest_us));
    }
    if (period_us == CGROUP_PERIOD_US && job_has_cgroup(job) && meter_is_calm(meter) &&
        call_idle_watcher(job))
        period_us = MIN(WATCHED_PERIOD_US, (meter->sampled_us - meter->started_us) / 2);
    /* On a common beat, because waking an idle CPU costs more than the sample. */
    job->next_sample_us = (meter->sampled_us / period_us + 1) * period_us;
}

void guard_check(Job *job, Look look)
{
    if (look == LOOK_ROUTINE && is_near_limit(job))
        look = LOOK_CLOSELY;
    if (meter_sample(&job->meter, look, clock_us(CLOCK_MONOTONIC))) {
        judge_oom_kill(job);
        judge_inferred_peak(job);
    }
    judge_sample(job);
    job_apply_pause(job);
    if (job_has_cgroup(job) && job->kill_us != 0) {
        set_kernel_limits(job);
        arm_when_calm(job);
    }
    plan_next_sample(job);
}

static void limit_address_space(pid_t pid, void *kib)
{
    struct rlimit limit;

    if (prlimit(pid, RLIMIT_AS, NULL, &limit) != 0)
        return;
    limit.rlim_cur = MIN(*(const rlim_t *)kib * 1024, limit.rlim_max);
    prlimit(pid, RLIMIT_AS, &limit, NULL);
}

void guard_set_limits(Job *job, const Limits *limits)
{
    Limits *current = &job_report(job)->limits;
    bool changes =
        limits->memory_mib != current->memory_mib || limits->at_limit != current->at_limit;

    /* A spike that was allowed must not be found later, and judged by stricter rules. */
    if (limits->at_limit != current->at_limit)
        guard_check(job, LOOK_AT_ALL);
    *current = *limits;
    if (!changes)
        return;
    job->guard.highest_limit_kib = MAX(job->guard.highest_limit_kib, limit_kib(job));
    if (job->record.confinement.enforcement == ENFORCE_RLIMIT)
        family_each(limit_address_space, &(rlim_t){(rlim_t)limit_kib(job)});
    if (job->guard.exceeded) {
        bool is_still_over = job->meter.usage.memory_kib > limit_kib(job);
        bool was_paused = job->guard.out_of_patience;

        set_exceeded(job, is_still_over && pauses(job));
        job->guard.out_of_patience = was_paused && is_still_over;
    }
    guard_check(job, LOOK_CLOSELY);
}

void guard_finish(Job *job)
{
    end_watch(job);
    meter_finish(&job->meter);
    if (job->meter.was_tiny)
        return;
    judge_oom_kill(job);
    judge_inferred_peak(job);
    if (is_enforced(job) && !pauses(job) && job->meter.charge.memory_kib > limit_kib(job))
        end_for_memory(job, " with files in memory");
}
