/* How a job ended, from Slurm's last word on it and from its log.
 *
 * The log has the lines of wrapper.sh and of slurmstepd, and none of the job's: so a job cannot
 * pass for a memory kill by what it prints or how it exits. It also outlasts Slurm's memory. */
#include <signal.h>

#include "exec/pool/slurm/slurm.h"

#define MARK "jobfs: "
#define SHELL_SIGNAL_BASE 128
#define TICK_US 10000 /* of /proc, on every architecture that Slurm runs on */

/* What follows `start` on the first line that begins with it, or NULL. */
static const char *line_after(const char *text, const char *start)
{
    for (const char *line = text; line; line = strchr(line, '\n'), line += line != NULL)
        if (g_str_has_prefix(line, start))
            return line + strlen(start);
    return NULL;
}

static gint64 take_number(const char **text)
{
    gint64 number = g_ascii_strtoll(*text, (char **)text, 10);

    return CLAMP(number, 0, (gint64)1 << 50);
}

static gint64 take_seconds_us(const char **text)
{
    double seconds = g_ascii_strtod(*text, (char **)text);

    return seconds > 0 && seconds < 1e11 ? (gint64)(seconds * G_USEC_PER_SEC) : 0;
}

gint64 slurm_read_usage(const char *text, Usage *usage)
{
    const char *at = line_after(text, MARK "usage ");

    if (!at)
        return 0;

    /* Older wrappers write only the first four. */
    g_autofree char *line = g_strndup(at, strcspn(at, "\n"));
    at = line;
    gint64 now = take_number(&at);
    gint64 peak = take_number(&at);
    gint64 image = take_number(&at);
    gint64 files = take_number(&at);
    if (*at) {
        gint64 user = take_number(&at);
        gint64 system = take_number(&at);
        usage->user_cpu_us = MIN(user, G_MAXINT64 / TICK_US) * TICK_US;
        usage->system_cpu_us = MIN(system, G_MAXINT64 / TICK_US) * TICK_US;
    }
    if (strcmp(at, " missed") == 0)
        return -1;
    usage->memory_kib = now;
    usage->peak_memory_kib = usage->peak_resident_kib = peak;
    usage->peak_image_kib = image;
    return files;
}

/* As `times` prints one: 0m1.25s. */
static gint64 take_cpu_us(const char **text)
{
    gint64 minutes = take_number(text);

    *text += **text == 'm';

    gint64 time_us = MIN(minutes, G_MAXINT32) * 60 * G_USEC_PER_SEC + take_seconds_us(text);
    *text += **text == 's';
    return time_us;
}

/* After `ended`: a notice if there was a signal, the status, two lines of `times`, and the peak. */
static bool read_report(const char *log, gint64 files_kib, Outcome *outcome)
{
    const char *ended = line_after(log, MARK "ended ");
    const char *at = line_after(ended, "status ");
    const char *largest = line_after(at, "largest ");
    Usage *usage = &outcome->usage;

    if (!at || !strchr(at, '\n'))
        return false;
    outcome->ended_us = take_seconds_us(&ended);

    bool has_notice = !g_str_has_prefix(ended, "\nstatus ");
    int status = (int)(take_number(&at) & 0xff);
    bool is_signal = has_notice && status > SHELL_SIGNAL_BASE && status < SHELL_SIGNAL_BASE + NSIG;
    outcome->exit_code = is_signal ? -1 : status;
    outcome->exit_signal = is_signal ? status - SHELL_SIGNAL_BASE : 0;

    /* The first two are the shell's own. Only the samples have the time of srun's steps. */
    take_cpu_us(&at);
    take_cpu_us(&at);
    gint64 user_us = take_cpu_us(&at);
    gint64 system_us = take_cpu_us(&at);
    usage->user_cpu_us = MAX(usage->user_cpu_us, user_us);
    usage->system_cpu_us = MAX(usage->system_cpu_us, system_us);
    if (largest && files_kib >= 0) {
        gint64 resident_kib = take_number(&largest);
        usage->peak_resident_kib = MAX(usage->peak_resident_kib, resident_kib);
        usage->peak_memory_kib = MAX(usage->peak_memory_kib, MAX(resident_kib - files_kib, 1));
    }
    return true;
}

/* Slurm's polling says "exceeded memory limit (USED > LIMIT), being killed", in bytes, and the job
 * is FAILED as after any signal. Its cgroups say "oom-kill event", later "oom_kill event". */
static bool was_killed_for_memory(const char *log, const char *state, Usage *usage)
{
    static const char figures[] = " exceeded memory limit (";
    const char *at = strstr(log, figures);

    if (at) {
        at += strlen(figures);
        gint64 used_kib = take_number(&at) / 1024;
        usage->peak_memory_kib = MAX(usage->peak_memory_kib, used_kib);
    }
    return at || strcmp(state, "OUT_OF_MEMORY") == 0 || strstr(log, "Exceeded job memory limit") ||
           strstr(log, " oom-kill event") || strstr(log, " oom_kill event");
}

static void conclude(EngineStatus *status, EndCause cause, int hold_code, char *reason)
{
    status->state = ENGINE_ENDED;
    status->outcome.cause = cause;
    status->outcome.hold_code = hold_code;
    g_free(status->reason);
    status->reason = reason;
}

static bool judge_stop(const char *log, const char *state, EngineStatus *status)
{
    static const struct {
        const char *state;
        const char *in_log;
        EndCause cause;
        const char *reason;
    } stops[] = {
        {"TIMEOUT", "DUE TO TIME LIMIT ***", END_SETUP_FAILED,
         "Slurm stopped it at its time limit, which +TimeLimit sets"},
        {"DEADLINE", NULL, END_SETUP_FAILED, "Slurm could not run it by its deadline"},
        {"PREEMPTED", "DUE TO PREEMPTION ***", END_LOST, "Slurm preempted it"},
        {"NODE_FAIL", "DUE TO NODE FAILURE", END_LOST, "its node failed"},
        {"BOOT_FAIL", NULL, END_LOST, "its node failed to boot"},
        {"REQUEUED", "DUE TO JOB REQUEUE ***", END_LOST, "Slurm took it off its node"},
    };

    for (guint i = 0; i < G_N_ELEMENTS(stops); i++) {
        if (strcmp(state, stops[i].state) == 0 ||
            (!*state && stops[i].in_log && strstr(log, stops[i].in_log))) {
            conclude(status, stops[i].cause, HOLD_JOB_DURATION, g_strdup(stops[i].reason));
            return true;
        }
    }
    if (*state ? strcmp(state, "CANCELLED") != 0 : !strstr(log, " CANCELLED AT "))
        return false;
    status->state = ENGINE_REMOVED;
    g_free(status->reason);
    status->reason = g_strdup("it was cancelled in Slurm");
    return true;
}

static void read_start(const char *log, EngineStatus *status)
{
    const char *at = line_after(log, MARK "started ");

    if (!at)
        return;
    status->started_us = take_seconds_us(&at);
    at += strspn(at, " ");
    g_free(status->machine);
    status->machine = g_strndup(at, strcspn(at, "\n"));
}

/* A reason may quote a user's path, which must not pass for one of Slurm's messages. */
static bool judge_setup(const char *log, EngineStatus *status)
{
    const char *at = line_after(log, MARK "failed ");

    if (!at)
        return false;

    int hold_code = (int)(take_number(&at) & 0xff);
    at += strspn(at, " ");
    conclude(status, END_SETUP_FAILED, hold_code, g_strndup(at, MIN(strcspn(at, "\n"), 600)));
    return true;
}

/* Slurm cancels a job that it fails to launch and may not requeue. That looks just like a person's
 * cancellation during the prolog, and a hold suits both. */
static bool judge_launch(const SlurmRow *row, const char *log, EngineStatus *status)
{
    if (!row || strcmp(row->state, "CANCELLED") != 0 || !*row->node ||
        line_after(log, MARK "started ") || strstr(log, " CANCELLED AT "))
        return false;
    conclude(status, END_SETUP_FAILED, HOLD_SYSTEM_POLICY,
             g_strdup_printf("it was cancelled on %s before it began, which Slurm does when a "
                             "node or its prolog fails",
                             row->node));
    return true;
}

void slurm_judge_end(const SlurmRow *row, const char *log, const char *usage, EngineStatus *status)
{
    Outcome *outcome = &status->outcome;
    const char *state = row ? row->state : "";
    gint64 files_kib =
        slurm_read_usage(line_after(log, MARK "usage ") ? log : usage, &outcome->usage);
    bool has_report = read_report(log, files_kib, outcome);
    const char *failure = line_after(log, MARK "failed ");
    g_autofree char *before_failure =
        g_strndup(log, failure ? (gsize)(failure - log) : strlen(log));

    /* A controller that was down when the job ended may blame the node. Then the log knows better.
     */
    if (has_report && strcmp(state, "NODE_FAIL") == 0)
        state = "";
    /* From 24.05, so reads a job that ended well within its GraceTime. */
    if (outcome->exit_code == 0 && strcmp(state, "PREEMPTED") == 0)
        state = "";
    /* The wrapper was started again, and left the job alone. */
    if (line_after(log, MARK "requeued") && !has_report)
        state = "REQUEUED";
    else if (line_after(log, MARK "requeued"))
        state = "";
    status->is_unmeasured = files_kib < 0;
    read_start(log, status);
    if (was_killed_for_memory(before_failure, state, &outcome->usage)) {
        conclude(status, END_MEMORY, 0, NULL);
    } else if (judge_launch(row, log, status) || judge_stop(before_failure, state, status) ||
               judge_setup(log, status)) {
        return;
    } else if (has_report) {
        conclude(status, END_EXITED, 0, NULL);
    } else if (row && status->started_us) {
        conclude(status, END_EXITED, 0, NULL);
        outcome->exit_code = row->exit_code;
        outcome->exit_signal = row->exit_signal;
    } else if (row) {
        conclude(status, END_SETUP_FAILED, HOLD_DIRECTORY,
                 g_strdup_printf("it left no trace in %s on %s: the nodes must see the state "
                                 "directory, and be able to write there",
                                 status->spool, *row->node ? row->node : "its node"));
    }
}

void slurm_judge_log(const char *log, bool has_succeeded, EngineStatus *status)
{
    if (has_succeeded && line_after(log, MARK "ended "))
        slurm_judge_end(NULL, log, NULL, status);
    if (status->state != ENGINE_UNKNOWN)
        return;
    read_start(log, status);
    if (status->started_us)
        status->state = ENGINE_RUNNING;
}

static bool is_revoked(const SlurmRow *row)
{
    return strcmp(row->state, "REVOKED") == 0;
}

bool slurm_needs_log(const SlurmRow *row, const EngineStatus *status)
{
    return is_revoked(row) || (status->was_running && status->state != ENGINE_RUNNING);
}

void slurm_judge_moved(const SlurmRow *row, const char *log, const char *usage,
                       EngineStatus *status)
{
    EngineState state = status->state;

    if (!line_after(log, MARK "started "))
        return;
    slurm_judge_end(NULL, log, usage, status);
    if (is_revoked(row)) {
        status->state = status->state == state ? ENGINE_RUNNING : status->state;
        return;
    }
    /* Whether it runs again is for jobfs to decide, so Slurm's second try is cancelled. */
    if (status->state != ENGINE_ENDED)
        conclude(status, END_LOST, 0, g_strdup("Slurm took it off its node"));
    status->lingers = true;
}
