/* The `why` file: the job's state in plain words, with the figures and the command to change it. */
#include "conf/text.h"
#include "sched/core/edit.h"
#include "sched/core/placement.h"
#include "sched/core/runtime.h"
#include "sched/core/user_config.h"
#include "sched/dag/hooks.h"
#include "sched/match/claim.h"
#include "sched/match/user_limits.h"
#include "sched/policy/exit.h"
#include "sched/policy/memory.h"
#include "sched/policy/periodic.h"
#include "sched/policy/start.h"
#include "sched/run/run.h"
#include "sched/store/store.h"
#include "sched/why/clauses.h"
#include "sched/why/figures.h"
#include "sched/why/held.h"
#include "sched/why/idle.h"
#include "sched/why/lending.h"
#include "sched/why/limited.h"
#include "sched/why/parking.h"
#include "sched/why/process.h"
#include "sched/why/say.h"

#define BRIEF_REASON_LETTERS 40

static void explain_draft(const Job *job, GString *out)
{
    say(out, "draft: it has not been submitted.");
    if (!job_expr(job, ATTR_Cmd))
        say_command(out, "Give it a command:", job_echo(job, "YOUR COMMAND", "command"));
    say_command(out, "To submit it:", job_echo(job, "submit", "ctl"));
}

static void explain_idle(const Job *job, GString *out)
{
    if (store_is_full(job_sched(job)->store)) {
        say(out, "idle: no job starts while the disk of the state directory is full.");
        return;
    }
    if (parking_explain_idle(job, out))
        return;
    if (!dag_holds_back(job)) {
        if (!deferral_explain_wait(job, out) && !limited_explain(job, out))
            placement_of(job)->explain_idle(job, out);
        return;
    }

    const Job *dag =
        queue_find(job_sched(job), job_id_make((guint32)job_int(job, ATTR_DAGManJobId), 0));
    say(out, "idle: it does not start while its DAG is suspended.");
    if (dag)
        say_command(out, "To let that carry on:", job_echo(dag, "continue", "ctl"));
}

void why_explain_running(const Job *job, GString *out)
{
    static const char *const past_limit[] = {
        [ON_EXCEEDED_HOLD] = "it is stopped and held",
        [ON_EXCEEDED_GROW] = "it is given more",
        [ON_EXCEEDED_SUSPEND] = "it is suspended",
        [ON_EXCEEDED_REMOVE] = "it is removed",
    };
    const Sched *sched = job_sched(job);

    if (parking_explain(job, out))
        return;
    say(out, "running on %s%s, with %" N " MiB of memory.", job_slot(job),
        job->claim->is_whole ? " and every other slot" : "", job_limit_mib(job));
    if (parking_explain_pause(job, out) || lending_explain(job, out))
        return;
    if (user_limits_stop_growth(job)) {
        say(out,
            "It is paused, unharmed, at %" N
            " MiB: it needs more, and the limit on the memory of user %s is %" N " MiB.",
            job_int(job, NOTE_PAUSED_AT), job->owner->name, owner_config(job->owner)->memory_mib);
        say(out, "It carries on as soon as that user's other jobs leave it room.");
        return;
    }
    if (job->claim->is_paused) {
        say(out,
            "It is paused, unharmed, at %" N " MiB: it needs more, and its slot has only %" N
            " MiB free.",
            job_int(job, NOTE_PAUSED_AT), claim_spare_mib(job));
        say(out, "It carries on as soon as other jobs end, and no new job starts there meanwhile.");
        return;
    }
    if (runtime_limit(job).seconds != runtime_own_limit(job).seconds)
        say(out, "It is held if it runs for longer than the %" N " s of %s.",
            runtime_limit(job).seconds, runtime_limit(job).attribute);
    if (job_expr(job, ATTR_CurrentMemoryUsage))
        say(out, "It uses %" N " MiB now, and its peak is %" N " MiB.",
            job_int(job, ATTR_CurrentMemoryUsage), job_int(job, ATTR_MemoryUsage));
    if (run_enforcement(sched) == ENFORCE_NONE)
        say(out, "Memory is not enforced here: it may use more until the machine runs short.");
    else if (run_enforcement(sched) == ENFORCE_RLIMIT)
        say(out, "That also limits its address space: past it, allocations are refused.");
    else
        say(out, "If it needs more, %s.", past_limit[request_action(job)]);
}

static void explain_suspended(const Job *job, GString *out)
{
    if (!job_flag(job, NOTE_MEMORY_SUSPENDED)) {
        if (!parking_explain(job, out))
            say(out, "suspended on request. It keeps %s and its memory.", job_slot(job));
        say_command(out, "To let it carry on:", job_echo(job, "continue", "ctl"));
        return;
    }

    gint64 reached = MAX(job_int(job, NOTE_PAUSED_AT), job_int(job, ATTR_CurrentMemoryUsage));
    gint64 given = job_limit_mib(job);
    bool has_room = claim_room_mib(job) >= reached;
    say(out, "suspended: it reached %" N " MiB of memory, more than the %" N " MiB it requested.",
        reached, given);
    say(out, "Its work is intact. After %" N " s like this it is stopped and held.",
        job_sched(job)->config->suspend_timeout_s);
    say_command(out,
                has_room ? "To let it carry on with more:"
                         : "Its slot has no room now. Once other jobs there have ended:",
                memory_cure(job));
}

static void explain_failed(const Job *job, GString *out)
{
    g_autofree char *description = exit_describe(job);
    g_autofree char *errors = job_file(job, "stderr");
    g_autofree char *label = job_label(job), *tree = text_shell_word(job_sched(job)->mount_path);
    gint64 code = job_int(job, ATTR_ExitCode);

    say(out, "failed: %s%s.", description,
        code == 127   ? ", which a shell gives for a command that it cannot find"
        : code == 126 ? ", which a shell gives for a file that it cannot run"
                      : "");
    if (job_int(job, ATTR_NumJobCompletions) > 1)
        say(out, "That was attempt %" N ".", job_int(job, ATTR_NumJobCompletions));
    if (!job_expr(job, NOTE_ADDRESS_LIMIT) && (code == 137 || job_int(job, ATTR_ExitSignal) == 9))
        say(out, "Its memory limit was not the cause.");
    figures_say_peak(job, out);
    say_command(out, "To see its errors:", g_strconcat("cat ", errors, NULL));
    if (job_is_foreign(job))
        return;
    process_explain_environment(job, out);
    say_command(out, "If it works by hand, to see what differs from your shell:",
                g_strconcat("JOBFS=", tree, " jobfs diff ", label, NULL));
    say_rerun(job, out);
}

static void explain_completed(const Job *job, GString *out)
{
    g_autofree char *description = exit_describe(job);

    say(out, "completed: %s after %.1f s.", description,
        ad_real(job->ad, ATTR_RemoteWallClockTime, 0));
    figures_say_peak(job, out);
}

static void explain_removed(const Job *job, GString *out)
{
    say(out, "removed: %s", ad_string_or_empty(job->ad, ATTR_RemoveReason));
    if (job_flag(job, NOTE_LOWER_BOUND))
        say(out, "It was stopped there, so that is only a lower bound on what it needs.");
    say_rerun(job, out);
}

static void warn_of_unkept(const Job *job, GString *out)
{
    g_autoptr(GPtrArray) names = periodic_unkept_attributes(job);

    for (guint i = 0; i < names->len; i++)
        if (!strstr(ad_string_or_empty(job->ad, ATTR_SubmitWarnings), names->pdata[i]))
            say(out, "Warning: jobfs does not keep %s, so to a policy it is undefined.",
                (char *)names->pdata[i]);
}

static void say_history(const Job *job, GString *out)
{
    g_auto(GStrv) warnings = g_strsplit(ad_string_or_empty(job->ad, ATTR_SubmitWarnings), "\n", -1);

    if (job->claim && job_has_processes(job) && !job_is_active(job) && job->state != JOB_IDLE)
        say(out, "Its processes are still stopping.");
    if (placement_of(job)->explain_more)
        placement_of(job)->explain_more(job, out);
    if (job_expr(job, NOTE_UNPARKABLE))
        say(out, "It could not be parked, and came to no harm: %s",
            ad_string_or_empty(job->ad, NOTE_UNPARKABLE));
    if (job_expr(job, ATTR_VacateReason))
        say(out, "It has been evicted %" N " time%s, last because: %s",
            job_int(job, ATTR_NumVacates), job_int(job, ATTR_NumVacates) == 1 ? "" : "s",
            ad_string_or_empty(job->ad, ATTR_VacateReason));
    if (job->state == JOB_IDLE && job_expr(job, ATTR_ExitBySignal)) {
        g_autofree char *description = exit_describe(job);
        say(out, "It is to run again: in attempt %" N " %s.", job_int(job, ATTR_NumJobCompletions),
            description);
    }
    if (job_expr(job, NOTE_ADDRESS_LIMIT)) {
        say(out, "It ran with an address-space limit of %" N " MiB (enforce = rlimit),",
            job_int(job, NOTE_ADDRESS_LIMIT));
        say(out, "so an allocation may have been refused, whatever its exit status says.");
    }
    gint64 processes =
        run_is_current(job) ? run_status(job).hit_process_limit : job_int(job, NOTE_PROCESS_LIMIT);
    if (processes > 0)
        say(out,
            "It was refused a new process or thread at its limit of %" N " (policy.max_processes).",
            processes);
    if (job_expr(job, NOTE_LOG_PROBLEM))
        say(out, "Its log file misses events: %s", ad_string_or_empty(job->ad, NOTE_LOG_PROBLEM));
    clauses_warn_of_memory(job, out);
    figures_warn(job, out);
    process_warn(job, out);
    warn_of_unkept(job, out);
    for (char **warning = warnings; *warning; warning++)
        if (**warning)
            say(out, "Warning%s: %s", job_expr(job, NOTE_WRITER) ? "" : " from its submit file",
                *warning);
}

void job_why_alone(const Job *job, GString *out)
{
    void (*const explain[JOB_STATE_COUNT])(const Job *, GString *) = {
        [JOB_DRAFT] = explain_draft,
        [JOB_IDLE] = explain_idle,
        [JOB_RUNNING] = placement_of(job)->explain_running,
        [JOB_SUSPENDED] = explain_suspended,
        [JOB_HELD] = held_explain,
        [JOB_COMPLETED] = explain_completed,
        [JOB_FAILED] = explain_failed,
        [JOB_REMOVED] = explain_removed,
    };

    if (job_expr(job, ATTR_CompletionDate) && job_int(job, ATTR_NumJobCompletions) == 0 &&
        job_expr(job, ATTR_IsNoopJob))
        say(out, "%s: it never ran, because its IsNoopJob (noop_job) is true.",
            job_state_name(job->state));
    else
        (job_is_dag(job) ? dag_explain : explain[job->state])(job, out);
    say_history(job, out);
}

void job_why(const Job *job, GString *out)
{
    job_why_alone(job, out);
    dag_explain_member(job, out);
}

static void append_clipped(GString *out, const char *text)
{
    g_autofree char *safe = text_safe(text);
    bool is_long = g_utf8_strlen(safe, -1) > BRIEF_REASON_LETTERS;
    g_autofree char *clipped = is_long ? g_utf8_substring(safe, 0, BRIEF_REASON_LETTERS - 3) : NULL;

    g_string_append_printf(out, is_long ? "%s..." : "%s", is_long ? clipped : safe);
}

static void explain_idle_briefly(const Job *job, GString *out)
{
    if (!limited_explain_briefly(job, out))
        placement_of(job)->explain_idle_briefly(job, out);
}

void job_why_short(const Job *job, GString *out)
{
    if (job_is_dag(job))
        dag_explain_briefly(job, out);
    else if (job->state == JOB_IDLE && dag_holds_back(job))
        g_string_append(out, "its DAG is suspended");
    else if (parking_brief(job))
        g_string_append(out, parking_brief(job));
    else if (job->state == JOB_IDLE && store_is_full(job_sched(job)->store))
        g_string_append(out, "not yet: disk full");
    else if (start_is_deferred(job))
        g_string_append(out, "not yet: deferred");
    else if (job->state == JOB_IDLE)
        explain_idle_briefly(job, out);
    else if (job->state == JOB_RUNNING)
        g_string_append(out, job->claim->is_paused ? "paused for memory" : job_slot(job));
    else if (job_flag(job, NOTE_MEMORY_SUSPENDED) ||
             job_int(job, ATTR_HoldReasonCode) == HOLD_MEMORY)
        g_string_append_printf(out, "memory: used %" N " MiB", job_int(job, ATTR_MemoryUsage));
    else if (job->state == JOB_HELD || job->state == JOB_REMOVED)
        append_clipped(out,
                       ad_string_or_empty(job->ad, job->state == JOB_HELD ? ATTR_HoldReason
                                                                          : ATTR_RemoveReason));
    else if (job_expr(job, ATTR_ExitSignal))
        g_string_append_printf(out, "signal %" N, job_int(job, ATTR_ExitSignal));
    else if (job_expr(job, ATTR_ExitCode))
        g_string_append_printf(out, "exit %" N, job_int(job, ATTR_ExitCode));
}
