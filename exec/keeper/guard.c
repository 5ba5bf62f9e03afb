/* Keeping a job to its memory limit.
 *
 * The kernel's limits count file cache and its own overhead, so they stand above the job's limit,
 * as a backstop. The keeper decides, from samples that come faster as the limit comes nearer. */
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "exec/keeper/idle_watcher.h"
#include "exec/keeper/run.h"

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
#define THRASHING_KIB (64 * MIB)
/* What a lender grows into may be another job's, so it is watched closely and stopped soon. */
#define LENDER_PERIOD_US (25 * MS)
#define LENDER_PATIENCE_KIB (8 * MIB)

static int64_t limit_kib(const KeeperRun *run)
{
    return MIN(run->record.report.limits.memory_mib, INT64_C(1) << 40) * MIB;
}

static bool pauses(const KeeperRun *run)
{
    return run->record.report.limits.at_limit == AT_LIMIT_PAUSE;
}

static bool lends(const KeeperRun *run)
{
    return run->record.report.limits.pause_mib > 0;
}

/* The size past which the keeper has to act. */
static int64_t mark_kib(const KeeperRun *run)
{
    return lends(run) ? (int64_t)run->record.report.limits.pause_mib * MIB : limit_kib(run);
}

static int64_t patience_kib(const KeeperRun *run)
{
    return lends(run) ? LENDER_PATIENCE_KIB : MAX(16 * MIB, limit_kib(run) / 8);
}

static bool is_enforced(const KeeperRun *run)
{
    return run->record.confinement.enforcement != ENFORCE_NONE;
}

static int64_t headroom_kib(const KeeperRun *run)
{
    return MAX(32 * MIB, limit_kib(run) / 16);
}

/* memory.high bounds the cache too, so for a job that may grow it keeps well ahead of that. In
 * steps, so that it is not rewritten at every sample. */
static int64_t cache_room_kib(const KeeperRun *run)
{
    const Charge *charge = &run->meter.charge;
    int64_t kib = charge->cache_kib + charge->kernel_kib - charge->unreclaimable_kib;

    return pauses(run) && kib > 4 * MIB ? (kib / (8 * MIB) + 3) * 12 * MIB : 0;
}

static bool is_near_limit(const KeeperRun *run)
{
    const Charge *charge = &run->meter.charge;

    return charge->memory_kib + charge->locked_kib + charge->cache_kib + charge->kernel_kib >
           limit_kib(run) / 8 * 7;
}

/* A pause cannot stop one large read() halfway, so a job that may grow gets the whole machine. */
int64_t guard_hard_limit_kib(const KeeperRun *run)
{
    int64_t kib = limit_kib(run) + headroom_kib(run);

    if (run->guard.has_jvm)
        kib = MAX(kib, heap_jvm_hard_limit_kib(limit_kib(run)));
    return pauses(run) ? MAX(kib, run->record.confinement.machine_kib) : kib;
}

static void set_kernel_limits(KeeperRun *run)
{
    int64_t hard_kib = guard_hard_limit_kib(run);
    /* At the limit itself memory.high is the alarm. It must not slow a job that is within it. */
    int64_t slack_kib = is_near_limit(run) ? headroom_kib(run) / 2 + limit_kib(run) / 256 : 0;
    int64_t high_kib = limit_kib(run) + slack_kib + cache_room_kib(run);

    /* Lowering it to near what is in use would make the kernel kill. */
    if (hard_kib > run->cgroup.hard_kib ||
        (hard_kib < run->cgroup.hard_kib && run->meter.usage.memory_kib <= limit_kib(run)))
        cgroup_set_hard_limit(&run->cgroup, hard_kib);
    /* Once it is over, nothing else can stop one large read(), whose cache grows too. */
    if (run->meter.usage.memory_kib > limit_kib(run))
        high_kib = MIN(high_kib, MAX(run->cgroup.high_kib, limit_kib(run) + slack_kib));
    cgroup_set_high(&run->cgroup, high_kib);
}

void guard_start(KeeperRun *run)
{
    run->guard.highest_limit_kib = limit_kib(run);
    run->guard.wake_fd = -1;
    *run->keeper->starts_jvm = false;
    run->next_sample_us = run->meter.started_us + YOUNG_US;
    if (run_has_cgroup(run))
        set_kernel_limits(run);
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

static bool is_past_limit(const KeeperRun *run)
{
    return run->guard.exceeded && !lends(run);
}

/* Should the machine run out while a job is over its limit, the kernel takes that job and not a
 * neighbour. Likewise, and not another program, while the job is expendable. */
static void update_exposure(KeeperRun *run)
{
    bool is_exposed = run->guard.is_expendable || is_past_limit(run);

    if (run->guard.is_exposed != is_exposed)
        family_each(expose_to_oom, &is_exposed);
    run->guard.is_exposed = is_exposed;
}

static void set_exceeded(KeeperRun *run, bool exceeded)
{
    run->guard.exceeded = exceeded;
    update_exposure(run);
    run->guard.out_of_patience = false;
    run->guard.exceeded_us = run->meter.sampled_us;
    run->guard.exceeded_kib = run->meter.usage.memory_kib;
    run->owes_report = true;
}

void guard_set_expendable(KeeperRun *run, bool expendable)
{
    run->guard.is_expendable = expendable;
    update_exposure(run);
}

static void end_for_memory(KeeperRun *run, const char *how)
{
    meter_raise_peak(&run->meter, limit_kib(run) + 1);
    if (run_report(run)->outcome.cause != END_MEMORY)
        report_explain(run_report(run), END_MEMORY, 0, "it outgrew its limit of %" PRId64 " MiB%s",
                       limit_kib(run) / MIB, how);
    run->kill_us = 0;
}

/* The kernel charges in batches, so an inferred peak may be a little high. It is not held against
 * a job unless it is clearly above every limit that the job has had. */
static void judge_inferred_peak(KeeperRun *run)
{
    int64_t kib = run->meter.inferred_kib;
    int64_t allowed_kib = run->guard.highest_limit_kib;
    bool is_over = kib > allowed_kib + allowed_kib / 100 + MIB;
    bool kills = is_enforced(run) && !pauses(run);
    int64_t likely_kib = run->meter.likely_kib;

    meter_raise_peak(&run->meter, is_over ? kib : MIN(kib, allowed_kib));
    meter_raise_peak(&run->meter, kills ? MIN(likely_kib, allowed_kib) : likely_kib);
    run->meter.inferred_kib = run->meter.likely_kib = 0;
    if (is_over && kills)
        end_for_memory(run, " for a moment");
}

static void judge_oom_kill(KeeperRun *run)
{
    OomKill kill = run_has_cgroup(run) ? cgroup_oom_kill(&run->cgroup) : OOM_NONE;
    Report *report = run_report(run);

    if (kill == OOM_AT_OWN_LIMIT || (kill == OOM_FROM_OUTSIDE && is_past_limit(run))) {
        end_for_memory(run, ", and the kernel killed a process of it");
    } else if (kill == OOM_FROM_OUTSIDE && report->outcome.cause == END_EXITED) {
        /* One that was offered to the kernel is not to blame, and starts again. */
        report_explain(report, run->guard.is_expendable ? END_MEMORY : END_EXITED, 0,
                       "the machine ran out of memory, and the kernel killed a process of the job");
        if (run->guard.is_expendable)
            run->kill_us = 0;
    }
}

static void judge_growth(KeeperRun *run)
{
    Guard *guard = &run->guard;
    int64_t memory_kib = run->meter.usage.memory_kib;

    if (run->stopping) {
        /* It has to run to act on the signal, so it cannot be paused. */
        if (!guard->stop_ceiling_kib)
            guard->stop_ceiling_kib = MAX(memory_kib, limit_kib(run)) + headroom_kib(run);
        if (memory_kib > guard->stop_ceiling_kib)
            run->kill_us = 0;
    } else if (!guard->exceeded) {
        if (memory_kib > mark_kib(run))
            set_exceeded(run, true);
    } else if (run->meter.sampled_us - guard->exceeded_us >= PATIENCE_US ||
               memory_kib - guard->exceeded_kib > patience_kib(run)) {
        guard->out_of_patience = true;
    }
}

static void judge_sample(KeeperRun *run)
{
    if (!is_enforced(run))
        return;
    if (!pauses(run) && run->meter.usage.memory_kib > limit_kib(run))
        end_for_memory(run, "");
    else if (pauses(run) || lends(run))
        judge_growth(run);
}

static bool is_armed(const KeeperRun *run)
{
    return run->guard.armed_kib == mark_kib(run);
}

/* Setting the alarm blinds the keeper for a while, so it waits until the job is calm. */
static void arm_when_calm(KeeperRun *run)
{
    int64_t age_us = run->meter.sampled_us - run->meter.started_us;

    if (is_armed(run) || run->stopping || age_us < 5 * YOUNG_US ||
        run->meter.growth_kib_per_ms > 16)
        return;
    run->guard.alarm_works = cgroup_arm(&run->cgroup, mark_kib(run));
    run->guard.armed_kib = mark_kib(run);
}

static int64_t resting_period_us(const KeeperRun *run)
{
    int64_t young_us = MAX(YOUNG_US, (run->meter.sampled_us - run->meter.started_us) / 4);

    if (!run_has_cgroup(run))
        return MIN(young_us, lends(run) ? LENDER_PERIOD_US : POLL_PERIOD_US);
    if (!is_armed(run))
        return YOUNG_US;
    if (lends(run))
        return MIN(young_us, LENDER_PERIOD_US);
    return MIN(young_us,
               is_near_limit(run) || !run->guard.alarm_works ? NEAR_US : CGROUP_PERIOD_US);
}

/* Returns whether the idle watcher is watching. */
static bool start_watch(KeeperRun *run)
{
    Guard *guard = &run->guard;

    if (guard->wake_fd < 0 && run->meter.sampled_us >= guard->next_watch_us) {
        guard->wake_fd = idle_watcher_watch(run->keeper->idle_watcher,
                                            cgroup_total_file(&run->cgroup), run->meter.total_kib);
        guard->next_watch_us = run->meter.sampled_us + WATCH_AGAIN_US;
    }
    return guard->wake_fd >= 0;
}

static void end_watch(KeeperRun *run)
{
    if (run->guard.wake_fd >= 0)
        close(run->guard.wake_fd);
    run->guard.wake_fd = -1;
}

void guard_wake(KeeperRun *run)
{
    Meter *meter = &run->meter;

    end_watch(run);
    meter_alert(meter);
    /* Whatever it has grown by, it did so since the idle watcher's last round. */
    meter->sampled_us = MAX(meter->sampled_us, clock_us(CLOCK_MONOTONIC) - CGROUP_PERIOD_US);
    run->next_sample_us = 0;
}

static void plan_next_sample(KeeperRun *run)
{
    const Meter *meter = &run->meter;
    int64_t period_us =
        MAX(resting_period_us(run), meter_needs_census(meter) ? meter->census_cost_us * 10 : 0);
    int64_t fastest_us = MAX(FASTEST_US, meter_needs_census(meter) ? meter->census_cost_us * 4 : 0);

    if (run->guard.exceeded && !run->guard.out_of_patience) {
        period_us = fastest_us;
    } else if (is_enforced(run) && meter->growth_kib_per_ms > 0) {
        int64_t left_ms = (mark_kib(run) - meter->usage.memory_kib) / meter->growth_kib_per_ms;

        period_us = MIN(period_us, MAX(left_ms * MS / 2, fastest_us));
    }
    if (period_us == CGROUP_PERIOD_US && run_has_cgroup(run) && meter_is_calm(meter) &&
        start_watch(run))
        period_us = MIN(WATCHED_PERIOD_US, (meter->sampled_us - meter->started_us) / 2);
    /* On a common beat, because waking an idle CPU costs more than the sample. */
    run->next_sample_us = (meter->sampled_us / period_us + 1) * period_us;
}

/* A file that an earlier job pushed out of the cache is read anew once, which is no thrashing. */
static void judge_cache(KeeperRun *run)
{
    const Meter *meter = &run->meter;
    RunFindings *findings = &run->record.findings;
    int64_t refaulted_kib = meter->charge.refaulted_kib;
    int64_t cache_kib = MAX(meter->baseline.cache_kib, meter->baseline.most_cache_since_kib);

    findings->files_kib = MAX(findings->files_kib, meter->most_files_kib);
    if (pauses(run) || !(is_near_limit(run) || findings->thrashed_kib) ||
        refaulted_kib < MAX(THRASHING_KIB, meter->most_input_kib / 4 * 5))
        return;

    int64_t distinct_kib = MAX(meter->io_kib - refaulted_kib, meter->most_input_kib);
    int64_t kib = MIN(cache_kib + refaulted_kib, MAX(distinct_kib, limit_kib(run) * 2));
    run->owes_report |= !findings->thrashed_kib;
    findings->files_kib = MAX(findings->files_kib, kib);
    findings->thrashed_kib = refaulted_kib;
}

void guard_check(KeeperRun *run, Look look)
{
    if (look == LOOK_ROUTINE && is_near_limit(run))
        look = LOOK_CLOSELY;
    if (meter_sample(&run->meter, look, clock_us(CLOCK_MONOTONIC))) {
        judge_oom_kill(run);
        judge_inferred_peak(run);
        judge_cache(run);
    }
    judge_sample(run);
    control_apply_pause(run);
    if (run_has_cgroup(run) && run->kill_us != 0) {
        bool starts_jvm = *run->keeper->starts_jvm;

        run->guard.has_jvm |= starts_jvm;
        set_kernel_limits(run);
        if (starts_jvm)
            *run->keeper->starts_jvm = false;
        arm_when_calm(run);
    }
    plan_next_sample(run);
}

static void limit_address_space(pid_t pid, void *kib)
{
    struct rlimit limit;

    if (prlimit(pid, RLIMIT_AS, NULL, &limit) != 0)
        return;
    limit.rlim_cur = MIN(*(const rlim_t *)kib * 1024, limit.rlim_max);
    prlimit(pid, RLIMIT_AS, &limit, NULL);
}

void guard_set_limits(KeeperRun *run, const Limits *limits)
{
    Limits *current = &run_report(run)->limits;
    bool changes = limits->memory_mib != current->memory_mib ||
                   limits->at_limit != current->at_limit || limits->pause_mib != current->pause_mib;

    /* A spike that was allowed must not be found later, and judged by stricter rules. */
    if (limits->at_limit != current->at_limit) {
        guard_check(run, LOOK_AT_ALL);
        meter_ignore_mark(&run->meter);
    }
    *current = *limits;
    if (!changes)
        return;
    run->guard.highest_limit_kib = MAX(run->guard.highest_limit_kib, limit_kib(run));
    if (run->record.confinement.enforcement == ENFORCE_RLIMIT)
        family_each(limit_address_space, &(rlim_t){(rlim_t)limit_kib(run)});
    if (run->guard.exceeded) {
        bool is_still_over = run->meter.usage.memory_kib > mark_kib(run);
        bool was_paused = run->guard.out_of_patience;

        set_exceeded(run, is_still_over && (pauses(run) || lends(run)));
        run->guard.out_of_patience = was_paused && is_still_over;
    }
    guard_check(run, LOOK_CLOSELY);
}

void guard_finish(KeeperRun *run)
{
    end_watch(run);
    meter_finish(&run->meter);
    if (run->meter.was_tiny)
        return;
    judge_oom_kill(run);
    judge_inferred_peak(run);
    judge_cache(run);
    run->record.findings.runtime_request_kib =
        heap_request_kib(run->meter.runtime, run->guard.has_jvm, run->meter.usage.peak_memory_kib);
    if (is_enforced(run) && !pauses(run) && run->meter.charge.memory_kib > limit_kib(run))
        end_for_memory(run, " with files in memory");
}
