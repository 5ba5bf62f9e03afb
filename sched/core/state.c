#include "sched/core/state.h"

#include "exec/transfer.h"
#include <signal.h>

#include "conf/text.h"
#include "sched/core/edit.h"
#include "sched/core/events.h"
#include "sched/core/hooks.h"
#include "sched/core/index.h"
#include "sched/core/runtime.h"
#include "sched/core/signals.h"

static const JobStatus statuses[JOB_STATE_COUNT] = {
    [JOB_DRAFT] = STATUS_DRAFT,      [JOB_IDLE] = STATUS_IDLE,
    [JOB_RUNNING] = STATUS_RUNNING,  [JOB_SUSPENDED] = STATUS_SUSPENDED,
    [JOB_HELD] = STATUS_HELD,        [JOB_COMPLETED] = STATUS_COMPLETED,
    [JOB_FAILED] = STATUS_COMPLETED, [JOB_REMOVED] = STATUS_REMOVED,
};

bool job_state_is_finished(JobState state)
{
    return state == JOB_COMPLETED || state == JOB_FAILED || state == JOB_REMOVED;
}

static void on_submit(Job *job, const Cause *cause G_GNUC_UNUSED)
{
    if (!job_expr(job, ATTR_QDate))
        job_set_int(job, ATTR_QDate, sched_date_s(job_sched(job)));
    if (job_flag(job, NOTE_PINNED)) {
        job_set_bool(job, NOTE_GUESSED, false);
        job_unset(job, NOTE_PINNED);
    }
}

static void forget(Job *job, AttributeFlag flag)
{
    for (const Attribute *const *row = attributes_with(flag); *row; row++)
        job_unset(job, (*row)->name);
}

static void on_start(Job *job, const Cause *cause G_GNUC_UNUSED)
{
    gint64 now_us = sched_now_us(job_sched(job));
    gint64 date_s = sched_date_s(job_sched(job));

    forget(job, IS_OF_RUN);
    job_count(job, ATTR_NumJobStarts);
    job_count(job, ATTR_NumJobMatches);
    job_unset(job, NOTE_NOT_BEFORE_US);
    job_unset(job, NOTE_LOWER_BOUND);
    job_unset(job, NOTE_PARKED_US);
    job_set_int(job, NOTE_STARTED_US, now_us);
    job_rename_attribute(job, ATTR_JobCurrentStartDate, ATTR_JobLastStartDate);
    job_set_int(job, ATTR_JobCurrentStartDate, date_s);
    job_set_int(job, ATTR_JobCurrentStartExecutingDate, date_s);
    if (job_is_dag(job) && !job_expr(job, ATTR_JobStartDate))
        job_set_int(job, NOTE_FIRST_STARTED_US, now_us);
    if (!job_expr(job, ATTR_JobStartDate))
        job_set_int(job, ATTR_JobStartDate, date_s);
}

/* HTCondor's names for the codes, but for the two that are our own. */
static const char *label_of(int code)
{
    static const struct {
        int code;
        const char *label;
    } labels[] = {
        /* clang-format off */
        {1, "UserRequest"}, {3, "JobPolicy"}, {6, "FailedToCreateProcess"},
        {7, "UnableToOpenOutput"}, {8, "UnableToOpenInput"}, {12, "TransferOutputError"},
        {13, "TransferInputError"}, {14, "IwdError"},
        {20, "MissedDeferredExecutionTime"}, {21, "StartdHeldJob"}, {26, "SystemPolicy"},
        {33, "MaxTransferOutputSizeExceeded"}, {34, "JobOutOfResources"},
        {46, "JobDurationExceeded"}, {47, "JobExecuteExceeded"}, {1000, "JobPolicyVacate"},
        {1004, "UserVacateJob"}, {1011, "StartdPreemptExpression"}, {1014, "StartdDraining"},
        {1019, "StartdPreemptingClaimUserPrio"}, {1100, "AfterFailed"}, {1101, "NodesHeld"},
        /* clang-format on */
    };

    for (guint i = 0; i < G_N_ELEMENTS(labels); i++)
        if (labels[i].code == code)
            return labels[i].label;
    return "Unspecified";
}

static void count_by_reason(Job *job, const char *name, int code)
{
    g_auto(Value) old = ad_eval(job->ad, name, NULL, 0);
    g_autoptr(Ad) counts = old.type == VALUE_AD ? ad_copy(old.ad) : ad_new(NULL);
    g_autoptr(GString) text = g_string_new(NULL);
    Expr *expr;

    ad_set_int(counts, label_of(code), ad_int(counts, label_of(code), 0) + 1);
    ad_print(counts, text);
    if (expr_parse(text->str, &expr, NULL) == 0)
        job_set(job, name, expr);
}

static void on_hold(Job *job, const Cause *cause)
{
    job_set_string(job, ATTR_HoldReason, cause->reason);
    job_set_int(job, ATTR_HoldReasonCode, cause->hold_code);
    job_set_int(job, ATTR_HoldReasonSubCode, cause->hold_subcode);
    /* For the pause before a policy releases it again. The first release has none. */
    if (job_int(job, NOTE_AUTO_RELEASES) > 0)
        job_set_int(job, NOTE_ENTERED_US, sched_now_us(job_sched(job)));
    job_count(job, ATTR_NumHolds);
    /* That would cost each job of a large cluster a nested ad. */
    if (cause->hold_code != HOLD_SUBMITTED)
        count_by_reason(job, ATTR_NumHoldsByReason, cause->hold_code);
    if (cause->hold_code != HOLD_BY_USER && cause->hold_code != HOLD_SUBMITTED)
        job_count(job, ATTR_NumSystemHolds);
}

static void on_release(Job *job, const Cause *cause)
{
    job_set_string(job, ATTR_ReleaseReason, cause->reason);
    job_unset(job, NOTE_NOT_BEFORE_US);
}

static void on_remove(Job *job, const Cause *cause)
{
    job_set_string(job, ATTR_RemoveReason, cause->reason);
}

static void on_evict(Job *job, const Cause *cause)
{
    int code = cause->hold_code == HOLD_BY_USER ? VACATE_BY_USER : cause->hold_code;

    job_set_string(job, ATTR_VacateReason, cause->reason);
    job_set_int(job, ATTR_VacateReasonCode, code);
    count_by_reason(job, ATTR_NumVacatesByReason, code);
    job_set_int(job, ATTR_LastVacateTime, sched_date_s(job_sched(job)));
    job_count(job, ATTR_NumVacates);
}

static void on_suspend(Job *job, const Cause *cause G_GNUC_UNUSED)
{
    job_set_int(job, NOTE_ENTERED_US, sched_now_us(job_sched(job)));
    job_set_int(job, ATTR_LastSuspensionTime, sched_date_s(job_sched(job)));
    job_count(job, ATTR_TotalSuspensions);
}

static void on_finish(Job *job, const Cause *cause G_GNUC_UNUSED)
{
    job_set_int(job, ATTR_CompletionDate, sched_date_s(job_sched(job)));
}

void job_forget_usage(Job *job)
{
    forget(job, IS_PEAK);
    job_unset(job, NOTE_LOWER_BOUND);
    /* A run that is still stopping keeps its memory, and will report again. */
    if (job->claim) {
        job_set_bool(job, NOTE_FORGETTING, true);
    } else {
        job_unset(job, NOTE_FORGETTING);
        job_unset(job, ATTR_MemoryProvisioned);
    }
}

static void on_rerun(Job *job, const Cause *cause)
{
    static const char *const forgotten[] = {NOTE_NOT_BEFORE_US, NOTE_EVICTIONS, NOTE_PREEMPTIONS,
                                            NOTE_AUTO_RELEASES};

    on_submit(job, cause);
    forget(job, IS_OF_RUN);
    job_forget_usage(job);
    job_count(job, NOTE_RERUNS);
    forget(job, IS_RESET_BY_RERUN);
    for (guint i = 0; i < G_N_ELEMENTS(forgotten); i++)
        job_unset(job, forgotten[i]);
    job_rename_attribute(job, NOTE_REQUEST_GIVEN, ATTR_RequestMemory);
}

#define NOT_LOGGED (-1)

/* A row has a letter for each state, in JobState's order: draft, idle, running, suspended, held,
 * completed, failed, removed. `>` goes to `next`, `=` holds already, and `.` is refused. */
static const struct {
    const char *name;
    const char *from;
    void (*record)(Job *job, const Cause *cause);
    JobState next;
    int log_kind;
} events[EVENT_COUNT] = {
    /* clang-format off */
    /*                                 dirshcfx */
    [EVENT_SUBMIT]   = {"submitted", ">====...", on_submit,  JOB_IDLE,      NOT_LOGGED},
    [EVENT_START]    = {"started",   ".>......", on_start,   JOB_RUNNING,   LOG_EXECUTING},
    [EVENT_HOLD]     = {"held",      ".>>>=...", on_hold,    JOB_HELD,      LOG_HELD},
    [EVENT_RELEASE]  = {"released",  ".==.>...", on_release, JOB_IDLE,      LOG_RELEASED},
    [EVENT_REMOVE]   = {"removed",   ">>>>>..=", on_remove,  JOB_REMOVED,   LOG_ABORTED},
    [EVENT_EVICT]    = {"evicted",   ".=>>....", on_evict,   JOB_IDLE,      NOT_LOGGED},
    [EVENT_SUSPEND]  = {"suspended", "..>=....", on_suspend, JOB_SUSPENDED, LOG_SUSPENDED},
    [EVENT_CONTINUE] = {"continued", "..=>....", NULL,       JOB_RUNNING,   LOG_UNSUSPENDED},
    [EVENT_COMPLETE] = {"completed", ".>>>....", on_finish,  JOB_COMPLETED, LOG_TERMINATED},
    [EVENT_FAIL]     = {"failed",    ".>>>....", on_finish,  JOB_FAILED,    LOG_TERMINATED},
    [EVENT_RETRY]    = {"retried",   "..>>....", NULL,       JOB_IDLE,      NOT_LOGGED},
    [EVENT_RERUN]    = {"rerun",     ".>..>>>>", on_rerun,   JOB_IDLE,      LOG_GENERIC},
    [EVENT_SIGNAL]   = {"signalled", "..==....", NULL,       JOB_RUNNING,   NOT_LOGGED},
    /* clang-format on */
};

Step state_step(JobState state, JobEvent event, JobState *next)
{
    char letter = events[event].from[state];

    *next = letter == '>' ? events[event].next : state;
    if (letter == '>')
        return STEP_TAKEN;
    return letter == '=' ? STEP_ALREADY : STEP_REFUSED;
}

/* The job stops running for any reason but its own last exit. */
static void cut_run_short(Job *job, JobState next, const Cause *cause)
{
    job_log_add(job, LOG_EVICTED, cause->reason);
    if (run_is_current(job))
        job_set_int(job, NOTE_STOPPING, cause->kill ? SIGKILL : job_stop_signal(job, next));
    else if (job->claim)
        job_sched(job)->hooks->give_up_claim(
            job); /* matched since the last commit, so nothing was started */
}

static void leave_state(Job *job)
{
    if (job->state == JOB_HELD) {
        job_rename_attribute(job, ATTR_HoldReason, ATTR_LastHoldReason);
        job_rename_attribute(job, ATTR_HoldReasonCode, ATTR_LastHoldReasonCode);
        job_rename_attribute(job, ATTR_HoldReasonSubCode, ATTR_LastHoldReasonSubCode);
    } else if (job->state == JOB_SUSPENDED) {
        runtime_add_suspension(job);
        job_unset(job, NOTE_MEMORY_SUSPENDED);
    }
    job_unset(job, NOTE_ENTERED_US);
    job_unset(job, NOTE_DEFERRED_BY);
    job_unset(job, NOTE_DEFERRED_TO);
    if (job->state != JOB_DRAFT)
        job_set_int(job, ATTR_LastJobStatus, statuses[job->state]);
}

Step job_apply(Job *job, JobEvent event, Cause cause)
{
    JobState next;
    Step step = state_step(job->state, event, &next);

    if (step != STEP_TAKEN)
        return step;

    /* Reasons are read with `cat`, and may quote a user's text. */
    g_autofree char *reason = text_safe(cause.reason ? cause.reason : "");
    cause.reason = reason;

    job_touch(job);
    if (job_state_is_active(job->state) && !job_state_is_active(next) && !job_is_dag(job) &&
        events[event].log_kind != LOG_TERMINATED)
        cut_run_short(job, next, &cause);
    job_sched(job)->hooks->before_state_change(job);
    leave_state(job);
    job->state = next;
    job->listed = true;
    job_set_int(job, ATTR_JobStatus, statuses[next]);
    if (events[event].record)
        events[event].record(job, &cause);
    if (job_state_is_finished(next))
        job_set_int(job, NOTE_ENTERED_US, sched_now_us(job_sched(job)));
    job_set_int(job, ATTR_EnteredCurrentStatus,
                event == EVENT_SUBMIT ? job_int(job, ATTR_QDate) : sched_date_s(job_sched(job)));

    job_reindex(job);
    events_add(job, events[event].name, reason);
    if (event == EVENT_SUBMIT)
        job_log_note_entry(job);
    else if (events[event].log_kind != NOT_LOGGED)
        job_log_add(job, (LogKind)events[event].log_kind, reason);
    return STEP_TAKEN;
}
