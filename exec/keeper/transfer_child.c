/* File transfer, before a job's processes and after them. A transfer child does the copying: a
 * child that has the owner's rights and stays outside the job's cgroup, while the keeper takes
 * orders. */
#include <poll.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "exec/keeper/run.h"
#include "exec/shortage.h"

/* For removing a partial copy. */
#define CLEANUP_US (2000 * MS)
#define RETRY_US (200 * MS)
#define RETRIES_MAX 1500
#define ENDING_MAX 48

typedef struct {
    KeeperRun *run;
    pid_t pid;
    bool is_saving; /* because of a stop, which a new daemon repeats */
    bool was_stopped;
    bool is_overdue;
    int signal; /* the next that it gets, at `signal_us` */
    int64_t signal_us;
} TransferChild;

static void end_after(TransferChild *child, int64_t grace_us)
{
    child->signal_us = MIN(child->signal_us, clock_us(CLOCK_MONOTONIC) + grace_us);
}

static void signal_if_due(TransferChild *child)
{
    int64_t now_us = clock_us(CLOCK_MONOTONIC);

    if (now_us < child->signal_us)
        return;
    kill(child->pid, child->signal);
    kill(child->pid, SIGCONT);
    child->signal = SIGKILL;
    child->signal_us = now_us + CLEANUP_US;
}

static void obey(TransferChild *child, const Order *order)
{
    KeeperRun *run = child->run;
    bool kills = order->kind == ORDER_SIGNAL && order->signal == SIGKILL;

    if (order->kind == ORDER_LIMITS) {
        run_report(run)->limits = order->limits;
    } else if (order->kind == ORDER_DEADLINE) {
        run->deadline = *order;
    } else if (order->kind == ORDER_SUSPEND || order->kind == ORDER_CONTINUE ||
               order->kind == ORDER_PARK) {
        if (order->kind == ORDER_PARK)
            park_take_order(run, order);
        else
            run->suspended = order->kind == ORDER_SUSPEND;
        /* Only the job itself can be parked, so the transfer must end first. */
        kill(child->pid,
             run->suspended && run->park.request.order == PARK_RESUME ? SIGSTOP : SIGCONT);
    } else if (order->kind == ORDER_STOP || kills) {
        child->was_stopped |= !kills;
        if (child->signal == SIGTERM)
            end_after(child, child->is_saving ? order->grace_us : 0);
    }
}

/* Returns its wait status. */
static int await_transfer_child(TransferChild *child, int64_t shutdown_grace_us)
{
    Keeper *keeper = child->run->keeper;
    Order order;
    int status;

    while (waitpid(child->pid, &status, WNOHANG) == 0) {
        struct pollfd sources[] = {{keeper->signals, POLLIN, 0},
                                   {keeper_socket(keeper), POLLIN, 0}};
        int64_t due_us = child->signal_us - clock_us(CLOCK_MONOTONIC);
        int64_t left_us = run_time_left_us(child->run);
        int64_t wait_ms = MIN(due_us, left_us) / MS + 1;

        poll(sources, 2, (int)CLAMP(wait_ms, 0, INT_MAX));
        if (sources[0].revents && keeper_take_signals(keeper)) {
            child->was_stopped = true;
            end_after(child, shutdown_grace_us);
        }
        if (sources[1].revents && keeper_hear(keeper, &order))
            obey(child, &order);
        if (run_time_left_us(child->run) <= 0) {
            child->run->deadline.deadline_us = NEVER;
            child->is_overdue = !child->was_stopped;
            obey(child, &(Order){.kind = ORDER_STOP, .grace_us = child->run->deadline.grace_us});
        }
        signal_if_due(child);
    }
    return status;
}

/* A failure is explained in `keeper->setup`. */
static bool run_step(TransferChild *child, const Plan *plan, TransferStep *step)
{
    KeeperRun *run = child->run;
    Report *result = run->keeper->setup;

    child->signal = SIGTERM;
    child->signal_us = NEVER;
    /* A job that has run is not run again for a shortage, so its outputs wait for that to pass. */
    for (int retries = step == transfer_inputs ? 0 : RETRIES_MAX;
         (child->pid = spawn_transfer_child(run, plan, step)) < 0 && is_shortage(errno) &&
         retries > 0;
         retries--)
        usleep(RETRY_US);
    if (child->pid < 0) {
        report_explain(result, END_SETUP_FAILED, errno, "cannot start a process to transfer files");
        return false;
    }
    int status = await_transfer_child(child, step == transfer_inputs ? 0 : SHUTDOWN_GRACE_US);
    if (status != 0 && result->outcome.cause != END_SETUP_FAILED)
        report_explain(result, END_SETUP_FAILED, 0, "the transfer of its files was killed");
    result->message[sizeof result->message - 1] = '\0';
    return status == 0;
}

static void report_stop(const TransferChild *child)
{
    report_explain(run_report(child->run), child->is_overdue ? END_TIME : END_STOPPED, 0,
                   "it was stopped during file transfer");
}

static void report_failure(KeeperRun *run, int hold_code, const char *before, const char *after)
{
    const Report *result = run->keeper->setup;
    Report *report = run_report(run);

    report->outcome.cause = END_SETUP_FAILED;
    report->outcome.hold_code = hold_code;
    report->outcome.error_number = result->outcome.error_number;
    snprintf(report->message, sizeof report->message, "%.48s%.400s", before, result->message);
    size_t length = strlen(report->message);
    snprintf(report->message + length, sizeof report->message - length, "%s", after);
}

bool run_fetch_inputs(KeeperRun *run, const Plan *plan)
{
    TransferChild child = {.run = run};

    run->catalog = memfd_create("catalog", MFD_CLOEXEC);
    if (run->catalog < 0) {
        report_explain(run_report(run), END_SETUP_FAILED, errno,
                       "cannot prepare the transfer of files");
        return false;
    }
    bool has_all = run_step(&child, plan, transfer_inputs);
    if (child.was_stopped)
        report_stop(&child);
    else if (!has_all)
        report_failure(run, HOLD_TRANSFER_INPUT, "", "");
    return has_all && !child.was_stopped;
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
static void keep_scratch(KeeperRun *run, const Plan *plan)
{
    const char *scratch = plan->transfer.scratch;
    RunPath kept = job_folder_path(run->id.job, KEPT_SUFFIX);
    char ending[ENDING_MAX] = "";
    char where[PATH_MAX] = "";

    if (rename(run_path(SCRATCH_FOLDER, run->id).text, kept.text) == 0)
        snprintf(where, sizeof where, "; its files are kept in %.*s%s",
                 (int)(basename(scratch) - scratch), scratch, basename(kept.text));
    describe_bad_end(&run_report(run)->outcome, ending);
    report_failure(run, HOLD_TRANSFER_OUTPUT, ending, where);
}

static void return_outputs(KeeperRun *run, const Plan *plan)
{
    TransferChild child = {.run = run};

    scratch_remove(job_folder_path(run->id.job, KEPT_SUFFIX));
    if (run_step(&child, plan, transfer_outputs)) {
        scratch_remove(job_folder_path(run->id.job, SAVED_SUFFIX));
        return;
    }
    keep_scratch(run, plan);
    if (child.was_stopped)
        report_stop(&child);
}

static void save_outputs(KeeperRun *run, const Plan *plan)
{
    TransferChild child = {.run = run, .is_saving = true};

    if (scratch_create(job_folder_path(run->id.job, SAVED_SUFFIX), plan->head->uid,
                       plan->head->gid) ||
        errno == EEXIST)
        run_step(&child, plan, transfer_save);
}

/* The next run carries on in a copy of the whole directory. */
static void save_checkpoint(KeeperRun *run, const Plan *plan)
{
    RunPath saved = job_folder_path(run->id.job, SAVED_SUFFIX);
    char folder[sizeof saved.text + 16];

    snprintf(folder, sizeof folder, "%s/%d", saved.text, plan->transfer.rules.reruns);
    scratch_remove(saved);
    if (scratch_create(saved, plan->head->uid, plan->head->gid) &&
        rename(run_path(SCRATCH_FOLDER, run->id).text, folder) == 0)
        return;
    report_explain(run->keeper->setup, END_SETUP_FAILED, errno, "cannot keep its checkpoint");
    keep_scratch(run, plan);
}

void run_return_outputs(KeeperRun *run, const Plan *plan)
{
    const TransferRules *rules = &plan->transfer.rules;
    const Outcome *outcome = &run_report(run)->outcome;
    bool was_evicted =
        outcome->cause == END_STOPPED || outcome->cause == END_TIME || outcome->cause == END_LOST;

    /* It never started. */
    if (outcome->exit_code < 0 && !outcome->exit_signal)
        return;
    run_save(run);
    if (outcome->cause == END_EXITED && !outcome->exit_signal &&
        outcome->exit_code == rules->checkpoint_code)
        save_checkpoint(run, plan);
    else if (outcome->cause == END_EXITED &&
             (rules->when != RETURN_ON_SUCCESS || outcome->exit_code == rules->success_code))
        return_outputs(run, plan);
    /* One that had to be killed may have been halfway through a file. */
    else if (was_evicted && rules->when == RETURN_ON_EXIT_OR_EVICT &&
             outcome->exit_signal != SIGKILL)
        save_outputs(run, plan);
}
