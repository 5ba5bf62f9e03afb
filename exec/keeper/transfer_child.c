/* File transfer, before a job's processes and after them. A transfer child does the copying: a
 * child that has the owner's rights and stays outside the job's cgroup, while the keeper takes
 * orders. */
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "exec/keeper/job.h"
#include "exec/shortage.h"

/* For removing a partial copy. */
#define TIDYING_US (2000 * MS)
#define RETRY_US (200 * MS)
#define RETRIES_MAX 1500
#define ENDING_MAX 48

typedef struct {
    Job *job;
    pid_t pid;
    bool is_saving; /* because of a stop, which a new daemon repeats */
    bool was_stopped;
    bool is_overdue;
    int signal; /* the next that it gets, at `signal_us` */
    int64_t signal_us;
} TransferChild;

static void dismiss(TransferChild *transfer_child, int64_t grace_us)
{
    transfer_child->signal_us =
        MIN(transfer_child->signal_us, clock_us(CLOCK_MONOTONIC) + grace_us);
}

static void signal_if_due(TransferChild *transfer_child)
{
    int64_t now_us = clock_us(CLOCK_MONOTONIC);

    if (now_us < transfer_child->signal_us)
        return;
    kill(transfer_child->pid, transfer_child->signal);
    kill(transfer_child->pid, SIGCONT);
    transfer_child->signal = SIGKILL;
    transfer_child->signal_us = now_us + TIDYING_US;
}

static void obey(TransferChild *transfer_child, const Order *order)
{
    Job *job = transfer_child->job;
    bool kills = order->kind == ORDER_SIGNAL && order->signal == SIGKILL;

    if (order->kind == ORDER_LIMITS) {
        job_report(job)->limits = order->limits;
    } else if (order->kind == ORDER_DEADLINE) {
        job->deadline = *order;
    } else if (order->kind == ORDER_SUSPEND || order->kind == ORDER_CONTINUE) {
        job->suspended = order->kind == ORDER_SUSPEND;
        kill(transfer_child->pid, job->suspended ? SIGSTOP : SIGCONT);
    } else if (order->kind == ORDER_STOP || kills) {
        transfer_child->was_stopped |= !kills;
        if (transfer_child->signal == SIGTERM)
            dismiss(transfer_child, transfer_child->is_saving ? order->grace_us : 0);
    }
}

/* Returns its wait status. */
static int await_transfer_child(TransferChild *transfer_child, int64_t shutdown_grace_us)
{
    Keeper *keeper = transfer_child->job->keeper;
    Order order;
    int status;

    while (waitpid(transfer_child->pid, &status, WNOHANG) == 0) {
        struct pollfd sources[] = {{keeper->signals, POLLIN, 0}, {keeper_line(keeper), POLLIN, 0}};
        int64_t due_us = transfer_child->signal_us - clock_us(CLOCK_MONOTONIC);
        int64_t left_us = job_time_left_us(transfer_child->job);
        int64_t wait_ms = MIN(due_us, left_us) / MS + 1;

        poll(sources, 2, (int)CLAMP(wait_ms, 0, INT_MAX));
        if (sources[0].revents && keeper_take_signals(keeper)) {
            transfer_child->was_stopped = true;
            dismiss(transfer_child, shutdown_grace_us);
        }
        if (sources[1].revents && keeper_hear(keeper, &order))
            obey(transfer_child, &order);
        if (job_time_left_us(transfer_child->job) <= 0) {
            transfer_child->job->deadline.deadline_us = NEVER;
            transfer_child->is_overdue = !transfer_child->was_stopped;
            obey(transfer_child,
                 &(Order){.kind = ORDER_STOP, .grace_us = transfer_child->job->deadline.grace_us});
        }
        signal_if_due(transfer_child);
    }
    return status;
}

/* A failure is explained in `keeper->setup`. */
static bool carry(TransferChild *transfer_child, const Plan *plan, TransferStep *step)
{
    Job *job = transfer_child->job;
    Report *result = job->keeper->setup;

    transfer_child->signal = SIGTERM;
    transfer_child->signal_us = NEVER;
    /* A job that has run is not run again for a shortage, so its outputs wait for that to pass. */
    for (int retries = step == transfer_inputs ? 0 : RETRIES_MAX;
         (transfer_child->pid = job_spawn_transfer_child(job, plan, step)) < 0 &&
         is_shortage(errno) && retries > 0;
         retries--)
        usleep(RETRY_US);
    if (transfer_child->pid < 0) {
        report_explain(result, END_SETUP_FAILED, errno, "cannot start a process to transfer files");
        return false;
    }
    int status =
        await_transfer_child(transfer_child, step == transfer_inputs ? 0 : SHUTDOWN_GRACE_US);
    if (status != 0 && result->outcome.cause != END_SETUP_FAILED)
        report_explain(result, END_SETUP_FAILED, 0, "the transfer of its files was killed");
    result->message[sizeof result->message - 1] = '\0';
    return status == 0;
}

static void report_stop(const TransferChild *transfer_child)
{
    report_explain(job_report(transfer_child->job),
                   transfer_child->is_overdue ? END_TIME : END_STOPPED, 0,
                   "it was stopped during file transfer");
}

static void report_failure(Job *job, int hold_code, const char *before, const char *after)
{
    const Report *result = job->keeper->setup;
    Report *report = job_report(job);

    report->outcome.cause = END_SETUP_FAILED;
    report->outcome.hold_code = hold_code;
    report->outcome.error_number = result->outcome.error_number;
    snprintf(report->message, sizeof report->message, "%.48s%.400s", before, result->message);
    size_t length = strlen(report->message);
    snprintf(report->message + length, sizeof report->message - length, "%s", after);
}

bool job_fetch_inputs(Job *job, const Plan *plan)
{
    TransferChild transfer_child = {.job = job};

    job->catalog = memfd_create("catalog", MFD_CLOEXEC);
    if (job->catalog < 0) {
        report_explain(job_report(job), END_SETUP_FAILED, errno,
                       "cannot prepare the transfer of files");
        return false;
    }
    bool has_all = carry(&transfer_child, plan, transfer_inputs);
    if (transfer_child.was_stopped)
        report_stop(&transfer_child);
    else if (!has_all)
        report_failure(job, HOLD_TRANSFER_INPUT, "", "");
    return has_all && !transfer_child.was_stopped;
}

/* A missing output is often only the sign of this. */
static void describe_bad_end(const Outcome *outcome, char *text)
{
    if (outcome->exit_signal)
        snprintf(text, ENDING_MAX, "it was ended by signal %d, and then: ", outcome->exit_signal);
    else if (outcome->exit_code)
        snprintf(text, ENDING_MAX, "it exited with %d, and then: ", outcome->exit_code);
}

/* What could not be returned may be the only copy of a long run's work. */
static void keep_scratch(Job *job, const Plan *plan)
{
    const char *scratch = plan->transfer.scratch;
    RunPath kept = job_folder_path(job->run.job, KEPT_SUFFIX);
    char ending[ENDING_MAX] = "";
    char where[PATH_MAX] = "";

    if (rename(run_path(SCRATCH_FOLDER, job->run).text, kept.text) == 0)
        snprintf(where, sizeof where, "; its files are kept in %.*s%s",
                 (int)(basename(scratch) - scratch), scratch, basename(kept.text));
    describe_bad_end(&job_report(job)->outcome, ending);
    report_failure(job, HOLD_TRANSFER_OUTPUT, ending, where);
}

static void return_outputs(Job *job, const Plan *plan)
{
    TransferChild transfer_child = {.job = job};

    scratch_remove(job_folder_path(job->run.job, KEPT_SUFFIX));
    if (carry(&transfer_child, plan, transfer_outputs)) {
        scratch_remove(job_folder_path(job->run.job, SAVED_SUFFIX));
        return;
    }
    keep_scratch(job, plan);
    if (transfer_child.was_stopped)
        report_stop(&transfer_child);
}

static void save_outputs(Job *job, const Plan *plan)
{
    TransferChild transfer_child = {.job = job, .is_saving = true};

    if (scratch_create(job_folder_path(job->run.job, SAVED_SUFFIX), plan->head->uid,
                       plan->head->gid) ||
        errno == EEXIST)
        carry(&transfer_child, plan, transfer_save);
}

/* The next run carries on in a copy of the whole directory. */
static void save_checkpoint(Job *job, const Plan *plan)
{
    RunPath saved = job_folder_path(job->run.job, SAVED_SUFFIX);
    char folder[sizeof saved.text + 16];

    snprintf(folder, sizeof folder, "%s/%d", saved.text, plan->transfer.rules.reruns);
    scratch_remove(saved);
    if (scratch_create(saved, plan->head->uid, plan->head->gid) &&
        rename(run_path(SCRATCH_FOLDER, job->run).text, folder) == 0)
        return;
    report_explain(job->keeper->setup, END_SETUP_FAILED, errno, "cannot keep its checkpoint");
    keep_scratch(job, plan);
}

void job_return_outputs(Job *job, const Plan *plan)
{
    const TransferRules *rules = &plan->transfer.rules;
    const Outcome *outcome = &job_report(job)->outcome;
    bool was_evicted =
        outcome->cause == END_STOPPED || outcome->cause == END_TIME || outcome->cause == END_LOST;

    /* It never started. */
    if (outcome->exit_code < 0 && !outcome->exit_signal)
        return;
    job_save(job);
    if (outcome->cause == END_EXITED && !outcome->exit_signal &&
        outcome->exit_code == rules->checkpoint_code)
        save_checkpoint(job, plan);
    else if (outcome->cause == END_EXITED &&
             (rules->when != RETURN_ON_SUCCESS || outcome->exit_code == rules->success_code))
        return_outputs(job, plan);
    /* One that had to be killed may have been halfway through a file. */
    else if (was_evicted && rules->when == RETURN_ON_EXIT_OR_EVICT &&
             outcome->exit_signal != SIGKILL)
        save_outputs(job, plan);
}
