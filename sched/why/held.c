#include "sched/why/held.h"

#include "conf/cron.h"
#include "conf/datetime.h"
#include "sched/core/edit.h"
#include "sched/core/placement.h"
#include "sched/core/runtime.h"
#include "sched/core/user_config.h"
#include "sched/match/machine.h"
#include "sched/policy/after.h"
#include "sched/policy/memory.h"
#include "sched/policy/periodic.h"
#include "sched/policy/start.h"
#include "sched/why/say.h"

static bool would_hold_when_idle(const Job *job, const Expr *policy)
{
    g_autoptr(Ad) ad = ad_copy(job->ad);
    Job trial = *job;

    trial.ad = ad;
    ad_set_int(ad, ATTR_JobStatus, STATUS_IDLE);
    ad_set_int(ad, ATTR_EnteredCurrentStatus, sched_date_s(job_sched(job)));
    ad_remove(ad, ATTR_HoldReasonCode);
    ad_remove(ad, ATTR_HoldReason);
    return job_holds(&trial, policy);
}

/* A policy of the job's own that has stopped it before, or would at once. */
static void say_policy_cure(const Job *job, const char *policy, bool has_fired, GString *out)
{
    const Expr *expr = job_expr(job, policy);
    bool is_true = expr && would_hold_when_idle(job, expr);
    g_autofree char *introduction =
        g_strdup_printf(is_true ? "Its %s is still true. To turn it off:"
                                : "To keep its %s from stopping it again:",
                        policy);

    if (is_true || (has_fired && expr && !expr_is_literal(expr)))
        say_command(out, introduction, job_echo(job, "false", policy));
}

/* False if the configuration would stop it again at once, which no command of its owner's mends. */
static bool say_obstacles(const Job *job, GString *out)
{
    const Config *config = job_sched(job)->config;
    const char *reason =
        ad_string(job->ad, job->state == JOB_HELD ? ATTR_HoldReason : ATTR_RemoveReason);
    const char *costly = periodic_find_costly(job);
    bool by_own_policy = job_int(job, ATTR_HoldReasonCode) == HOLD_JOB_POLICY && !costly;
    bool has_exited = job_expr(job, ATTR_ExitBySignal) != NULL;

    if (costly) {
        say_command(out, "Write a simpler expression, or drop the one that is too costly:",
                    job_echo(job, "undefined", costly));
        return true;
    }
    say_policy_cure(job, ATTR_PeriodicHold, by_own_policy && !has_exited, out);
    say_policy_cure(job, ATTR_PeriodicRemove,
                    reason && g_str_has_prefix(reason, ATTR_PeriodicRemove), out);
    if (by_own_policy && has_exited)
        say_policy_cure(job, ATTR_OnExitHold, true, out);
    if (!job_is_dag(job))
        placement_of(job)->say_obstacles(job, "Even then it could not start as things stand", out);
    if (!would_hold_when_idle(job, config->system_periodic_hold) &&
        !would_hold_when_idle(job, config->system_periodic_remove))
        return true;
    say(out, "A system_periodic policy is true of it, and would stop it again at once.");
    say(out, "Change the job to suit, or ask an administrator; then write %s to its ctl.",
        job->state == JOB_HELD ? "release" : "rerun");
    return false;
}

static void say_memory_cure(const Job *job, GString *out)
{
    gint64 machine_mib = placement_of(job)->largest_machine_mib(job);

    if (memory_check_release(job, NULL) == 0) {
        say_command(out,
                    "It can have more now. To start it afresh:", job_echo(job, "release", "ctl"));
    } else if (job_int(job, ATTR_MemoryUsage) > machine_mib) {
        say(out, "%s has %" N " MiB for jobs, so it cannot run here as it is.",
            placement_of(job)->largest_machine_name, machine_mib);
        say_command(out, "Once you have made it smaller:", job_echo(job, "rerun", "ctl"));
    } else {
        say_command(out,
                    "To start it afresh with more (this alone releases it):", memory_cure(job));
    }
}

static void say_disk_cure(const Job *job, GString *out)
{
    const GPtrArray *slots = job_sched(job)->machine->slots;
    gint64 used = job_int(job, ATTR_DiskUsage);
    gint64 most = placement_of(job)->is_remote ? G_MAXINT64 : 0;

    for (guint i = 0; i < slots->len; i++)
        most = MAX(most, ((Slot *)slots->pdata[i])->total.of[RESOURCE_DISK]);

    g_autofree char *more = g_strdup_printf("%" N, MIN(used * 2, most));
    if (used <= most) {
        say_command(out, "To start it afresh with more (this alone releases it):",
                    job_echo(job, more, ATTR_RequestDisk));
    } else {
        say(out, "The largest slot has %" N " KiB of disk, so it cannot run here as it is.", most);
        say_command(out, "Once you have made it smaller:", job_echo(job, "rerun", "ctl"));
    }
}

static bool can_be_rerun(const Job *job)
{
    /* A node is run again through its DAG. */
    return job_expr(job, ATTR_Cmd) && !job_expr(job, ATTR_DAGManJobId) && !job_is_foreign(job);
}

static void say_after_cure(const Job *job, GString *out)
{
    const Job *root = after_root(job);
    bool may_rerun = root && can_be_rerun(root) &&
                     job_check_access(job_sched(job), job_owner(job), root, NULL) == 0;

    if (may_rerun)
        say_command(out, "Rerun that job and this one follows:", job_echo(root, "rerun", "ctl"));
    say_command(out, may_rerun ? "Or, to start it anyway:" : "To start it anyway:",
                job_echo(job, "undefined", after_attribute(job)));
}

/* Either limit would stop it again, if it is below twice the one that did. */
static void say_time_cure(const Job *job, gint64 code, GString *out)
{
    static const char *const limits[] = {ATTR_AllowedJobDuration, ATTR_AllowedExecuteDuration};
    gint64 had = job_number(job, limits[code == HOLD_EXECUTE_DURATION], NULL, 0)
                     ?: runtime_limit(job).seconds;
    gint64 most = owner_config(job->owner)->max_run_time_s;
    gint64 wanted = MIN(MIN(had, G_MAXINT32) * 2, most);
    g_autofree char *more = g_strdup_printf("%" N, wanted);

    if (had >= most)
        say(out, "Only an administrator can give it more time, by raising max_run_time.");
    else if (had > 0 && !runtime_own_limit(job).seconds)
        say_command(out, "To give it more time:", job_echo(job, more, ATTR_AllowedExecuteDuration));
    for (guint i = 0; i < G_N_ELEMENTS(limits); i++) {
        gint64 limit = job_number(job, limits[i], NULL, 0);
        if (limit > 0 && limit < wanted)
            say_command(out, "To give it more time:", job_echo(job, more, limits[i]));
    }
}

static void deferral_say_cure(const Job *job, GString *out)
{
    say(out, "To have it start without regard to the time:");
    for (guint i = 0; i <= CRON_FIELDS; i++) {
        const char *name = i < CRON_FIELDS ? cron_attribute(i) : ATTR_DeferralTime;
        g_autofree char *line = g_strconcat(name, " = undefined", NULL);
        g_autofree char *command = job_echo(job, line, "ad");
        if (job_expr(job, name))
            say(out, "  %s", command);
    }
}

static void say_output_cure(const Job *job, GString *out)
{
    say(out, "All that it wrote is in its stdout and stderr, until it starts afresh.");
    if (!job_expr(job, ATTR_Out))
        say_command(out, "Files that you name in Out and Err have no such bound:",
                    job_echo(job, "out.txt", ATTR_Out));
    if (!job_expr(job, ATTR_Err))
        say_command(out, "For its errors:", job_echo(job, "err.txt", ATTR_Err));
}

/* The last command lets the job go, after which some of the others would be refused. */
void held_say_cures(const Job *job, GString *out)
{
    gint64 code = job_int(job, ATTR_HoldReasonCode);
    bool by_person = code == HOLD_BY_USER || code == HOLD_SUBMITTED;

    if (code == HOLD_MEMORY && job_flag(job, NOTE_LOWER_BOUND))
        say(out, "It was stopped there, so %" N " MiB is only a lower bound on what it needs.",
            job_int(job, ATTR_MemoryUsage));
    else if (code == HOLD_JOB_DURATION || code == HOLD_EXECUTE_DURATION)
        say_time_cure(job, code, out);
    else if (code == HOLD_OUTPUT_SIZE)
        say_output_cure(job, out);
    else if (code == HOLD_DEFERRAL)
        deferral_say_cure(job, out);
    if (code != HOLD_AFTER && after_check_release(job, NULL) < 0)
        say_command(out,
                    "It also comes After a job that cannot complete. To stop waiting for that:",
                    job_echo(job, "undefined", after_attribute(job)));
    if (code != HOLD_MEMORY && !job_is_dag(job) && memory_check_release(job, NULL) < 0)
        say_command(out, "It has also used more memory than it requests. First:", memory_cure(job));
    if (!say_obstacles(job, out))
        return;

    if (code == HOLD_MEMORY)
        say_memory_cure(job, out);
    else if (code == HOLD_SLOT_POLICY && job_int(job, ATTR_HoldReasonSubCode) == HOLD_SUBCODE_DISK)
        say_disk_cure(job, out);
    else if (code == HOLD_AFTER)
        say_after_cure(job, out);
    else
        say_command(out,
                    job_is_dag(job) ? "To release it and its nodes:"
                    : by_person     ? "To release it:"
                                    : "Once that is put right:",
                    job_echo(job, "release", "ctl"));
}

void held_explain(const Job *job, GString *out)
{
    say(out, "held: %s", ad_string_or_empty(job->ad, ATTR_HoldReason));
    held_say_cures(job, out);
}

void say_rerun(const Job *job, GString *out)
{
    if (!can_be_rerun(job))
        return;
    if (job->state == JOB_REMOVED && job_flag(job, NOTE_LOWER_BOUND) &&
        job_int(job, ATTR_MemoryUsage) <= placement_of(job)->largest_machine_mib(job))
        say_command(out, "To give it more memory:", memory_cure(job));
    if (job->state != JOB_REMOVED || say_obstacles(job, out))
        say_command(out, "To run it again:", job_echo(job, "rerun", "ctl"));
}

bool deferral_explain_wait(const Job *job, GString *out)
{
    if (!start_is_deferred(job))
        return false;

    bool is_early = start_is_too_early(job);
    g_autofree char *date =
        datetime_text(job_int(job, is_early ? ATTR_StartAfter : NOTE_DEFERRED_TO));
    say(out, "idle, not yet started: it waits until %s, by %s.", date,
        is_early ? ATTR_StartAfter : ad_string(job->ad, NOTE_DEFERRED_BY));
    if (is_early)
        say_command(out, "To let it start now:", job_echo(job, "undefined", ATTR_StartAfter));
    else
        deferral_say_cure(job, out);
    return true;
}
