#include "sched/policy/exit.h"

#include "exec/transfer.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/placement.h"
#include "sched/core/signals.h"
#include "sched/core/state.h"
#include "sched/policy/periodic.h"
#include "sched/policy/request.h"

/* After this many, a job that OnExitRemove keeps is started at most once a second. */
#define PROMPT_RETRIES 20

char *exit_describe(const Job *job)
{
    int signal = (int)job_int(job, ATTR_ExitSignal);

    if (signal)
        return g_strdup_printf("it was ended by signal %d (%s)", signal, signal_name(signal).text);
    return g_strdup_printf("it exited with status %" G_GINT64_FORMAT, job_int(job, ATTR_ExitCode));
}

static bool runs_again(const Job *job, bool succeeded)
{
    const Expr *leaves = job_expr(job, ATTR_OnExitRemove);
    double verdict;
    bool has_limit = job_expr(job, ATTR_JobMaxRetries) != NULL;

    if (has_limit &&
        (succeeded || job_int(job, ATTR_NumJobCompletions) > job_int(job, ATTR_JobMaxRetries)))
        return false;
    if (!leaves)
        return has_limit;

    /* As in HTCondor, only a definite false keeps the job. */
    g_auto(Value) value = expr_eval(leaves, job->ad, NULL, sched_date_s(job_sched(job)));
    return value_as_real(&value, &verdict) && !value_is_true(&value);
}

void exit_take_warnings(Job *job, const char *message)
{
    g_auto(GStrv) lines = g_strsplit(message, "\n", -1);

    for (char **line = lines; *line; line++) {
        g_autofree char *text =
            g_utf8_make_valid(strchr(*line, '=') ? strchr(*line, '=') + 1 : "", -1);

        if (g_str_has_prefix(*line, "RunWarning=")) {
            job_set_string(job, ATTR_RunWarning, text);
        } else if (g_str_has_prefix(*line, "KilledProcesses=")) {
            g_autofree char *entry =
                g_strconcat("Killed after the main process ended: ", text, NULL);
            job_set_string(job, ATTR_KilledProcesses, text);
            job_log_add(job, LOG_GENERIC, entry);
        }
    }
}

/* A pool's scratch directory goes with the run, and the checkpoint in it. */
static bool took_checkpoint(const Job *job, const Outcome *outcome)
{
    return !outcome->exit_signal &&
           outcome->exit_code == ad_int(job->ad, ATTR_SuccessCheckpointExitCode, -1) &&
           !(placement_of(job)->is_remote && transfer_rules(job->ad).is_wanted);
}

static void retry(Job *job, const char *reason, const char *count)
{
    job_apply(job, EVENT_RETRY, (Cause){.reason = reason});
    if (job_int(job, count) > PROMPT_RETRIES)
        job_set_int(job, NOTE_NOT_BEFORE_US, job_int(job, NOTE_STARTED_US) + G_USEC_PER_SEC);
}

void exit_apply(Job *job, const Outcome *outcome)
{
    bool signalled = outcome->exit_signal != 0;
    bool succeeded = !signalled && outcome->exit_code == job_int(job, ATTR_JobSuccessExitCode);
    const Expr *holds = job_expr(job, ATTR_OnExitHold);

    if (outcome->message)
        exit_take_warnings(job, outcome->message);
    if (took_checkpoint(job, outcome)) {
        job_count(job, ATTR_NumCkpts);
        retry(job, "it took a checkpoint", ATTR_NumCkpts);
        return;
    }
    job_set_bool(job, ATTR_ExitBySignal, signalled);
    job_set_int(job, signalled ? ATTR_ExitSignal : ATTR_ExitCode,
                signalled ? outcome->exit_signal : outcome->exit_code);
    job_count(job, ATTR_NumJobCompletions);
    if (succeeded)
        request_learn(job);

    g_autofree char *description = exit_describe(job);
    if (job_holds(job, holds)) {
        g_autofree char *reason =
            periodic_reason(job, ATTR_OnExitHold, holds, job_expr(job, ATTR_OnExitHoldReason));
        job_apply(job, EVENT_HOLD,
                  (Cause){reason, HOLD_JOB_POLICY,
                          (int)job_number(job, ATTR_OnExitHoldSubCode, NULL, 0), false});
    } else if (runs_again(job, succeeded)) {
        retry(job, description, ATTR_NumJobCompletions);
    } else {
        job_apply(job, succeeded ? EVENT_COMPLETE : EVENT_FAIL, (Cause){.reason = description});
        /* It may have ended while no daemon ran. */
        if (outcome->ended_us > 0)
            job_set_int(job, ATTR_CompletionDate, outcome->ended_us / G_USEC_PER_SEC);
    }
}
