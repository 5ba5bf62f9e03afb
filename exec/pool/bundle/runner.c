/* A bundle on a node that has this program: it takes tasks one at a time, and runs each with the
 * local executor. loop.sh starts it in the queue's folder. */
#include <fcntl.h>
#include <glib-unix.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exec/pool/bundle/bundle.h"
#include "exec/pool/bundle/format.h"

#define TICK_MS 100
#define ORDER_TICKS 3
#define USAGE_US (2 * G_USEC_PER_SEC)
#define GRACE_US (10 * G_USEC_PER_SEC)
/* For the signal that ends the bundle to reach us after the task, and for a stray task to end. */
#define SETTLING_US G_USEC_PER_SEC

typedef struct {
    const char *host;
    const char *number;
    const char *oom_file; /* loop.sh explains these two, which may be empty */
    const char *slurm_log;
    char *journal;
    char *orders;
    gsize obeyed;
    gint64 until_us;
    gint64 patience_us;
    gint64 idle_us; /* since when */
    Executor *executor;
    Context identity;

    GVariant *tasks;
    guint first;
    guint next;

    bool is_busy;
    RunId run;
    gint64 limit_mib;
    gint64 usage_us;
    GString *usage; /* its line, if that is yet to be written */
    GString *end;   /* likewise */
    gint64 end_us;  /* when that is to be */
    guint ticks;
    bool is_leaving;
    bool is_stopped;
    bool is_done;
} Runner;

/* Closing it is what makes NFS show the lines to other hosts. */
static void note(const Runner *runner, GString *lines)
{
    int fd = open(runner->journal, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600);

    if (fd < 0 || write(fd, lines->str, lines->len) != (ssize_t)lines->len || close(fd) < 0) {
        perror("jobfs: cannot write the bundle's journal");
        exit(1);
    }
    g_string_truncate(lines, 0);
}

static void print_usage(const Runner *runner, const char *verb, const Usage *usage, GString *line)
{
    const gint64 *figures[] = USAGE_FIGURES(usage);

    g_string_printf(line, "%u %s", job_id_proc(runner->run.job), verb);
    for (guint i = 0; i < G_N_ELEMENTS(figures); i++)
        g_string_append_printf(line, " %" G_GINT64_FORMAT, *figures[i]);
}

static char **node_environment(char **defaults, const char *directory)
{
    char **environment = g_environ_setenv(g_get_environ(), "PWD", directory, TRUE);

    if (g_environ_getenv(environment, "SLURM_JOB_ID"))
        environment = g_environ_setenv(environment, "SLURM_SUBMIT_DIR", directory, TRUE);
    for (; *defaults; defaults++) {
        g_auto(GStrv) parts = g_strsplit(*defaults, "=", 2);
        environment = g_environ_setenv(environment, parts[0], parts[1] ?: "", FALSE);
    }
    return g_environ_unsetenv(environment, "OLDPWD");
}

static void start(Runner *runner, guint index)
{
    g_auto(GStrv) argv = NULL;
    g_auto(GStrv) own = NULL;
    g_auto(GStrv) defaults = NULL;
    g_autofree char *directory = NULL;
    g_autofree char *in = NULL;
    g_autofree char *out = NULL;
    g_autofree char *err = NULL;
    g_autoptr(GString) line = g_string_new(NULL);
    g_autoptr(Ad) ad = ad_new(NULL);
    gboolean uses_bash;
    gboolean appends;
    int at_limit;

    g_variant_get_child(runner->tasks, index - runner->first, TASK_FIELDS, &argv, &own, &defaults,
                        &directory, &in, &out, &err, &uses_bash, &appends, &runner->limit_mib,
                        &at_limit);
    g_string_printf(line, "%u start %" G_GINT64_FORMAT " 1 %s\n", index, g_get_real_time(),
                    runner->host);
    note(runner, line);
    ad_set_bool(ad, ATTR_UsesBash, uses_bash);
    ad_set_bool(ad, ATTR_AppendOutput, appends);
    runner->run = (RunId){job_id_make(1, index), 1};
    runner->is_busy = true;
    runner->ticks = 0;
    runner->usage_us = g_get_monotonic_time();

    g_auto(GStrv) environment = node_environment(defaults, directory);
    runner->identity.environment = environment;
    runner->executor->ops->start(
        runner->executor,
        &(Launch){.run = runner->run,
                  .ad = ad,
                  .context = &runner->identity,
                  .argv = (const char *const *)argv,
                  .environment = (const char *const *)own,
                  .directory = directory,
                  .in = *in ? in : NULL,
                  .out = out,
                  .err = err,
                  .limits = {.memory_mib = runner->limit_mib, .at_limit = (AtLimit)at_limit}});
}

static bool load_tasks(Runner *runner)
{
    g_autofree char *name = g_strdup_printf("%u.tasks", runner->next);
    char *data;
    gsize length;

    /* Opening the folder has NFS look again for a name that it has missed. */
    close(open(".", O_RDONLY | O_CLOEXEC));
    if (!g_file_get_contents(name, &data, &length, NULL))
        return false;
    g_clear_pointer(&runner->tasks, g_variant_unref);
    runner->tasks =
        g_variant_ref_sink(g_variant_new_from_data(TASKS_TYPE, data, length, FALSE, g_free, data));
    runner->first = runner->next;
    return g_variant_n_children(runner->tasks) > 0;
}

static void take_next(Runner *runner)
{
    gint64 now_us = g_get_monotonic_time();

    runner->is_leaving |= now_us >= runner->until_us;
    while (!runner->is_leaving && !runner->is_busy &&
           ((runner->tasks && runner->next - runner->first < g_variant_n_children(runner->tasks)) ||
            load_tasks(runner))) {
        g_autofree char *claim = g_strdup_printf("claims/%u", runner->next++);
        /* NFS may repeat the call, and then fail for the link that it has just made. */
        if (symlink(runner->number, claim) != 0) {
            g_autofree char *holder = g_file_read_link(claim, NULL);
            if (g_strcmp0(holder, runner->number) != 0)
                continue;
        }
        start(runner, runner->next - 1);
    }
    runner->is_done =
        !runner->is_busy && (runner->is_leaving || now_us - runner->idle_us > runner->patience_us);
}

static void obey(Runner *runner, char *line)
{
    Executor *executor = runner->executor;

    if (take_integer(&line) != job_id_proc(runner->run.job))
        return;
    if (take_verb(&line, "signal")) {
        executor->ops->signal(executor, runner->run, (int)take_integer(&line));
    } else if (take_verb(&line, "suspend")) {
        executor->ops->set_suspended(executor, runner->run, take_integer(&line));
    } else if (take_verb(&line, "stop")) {
        int signal = (int)take_integer(&line);
        executor->ops->stop(executor, runner->run, signal, take_integer(&line) * G_USEC_PER_SEC);
    } else if (take_verb(&line, "limit")) {
        runner->limit_mib = take_integer(&line);
        executor->ops->set_limits(
            executor, runner->run,
            &(Limits){.memory_mib = runner->limit_mib, .at_limit = (AtLimit)take_integer(&line)});
    }
}

static void read_orders(Runner *runner)
{
    g_autofree char *text = NULL;
    gsize length = 0;

    if (!g_file_get_contents(runner->orders, &text, &length, NULL))
        return;
    for (char *end; runner->obeyed < length && (end = strchr(text + runner->obeyed, '\n'));
         runner->obeyed = (gsize)(end + 1 - text))
        obey(runner, text + runner->obeyed);
}

/* The signal that ends the bundle may be what ended the task, even if that exited with 0. */
static void finish(Runner *runner)
{
    if (!runner->is_stopped)
        note(runner, runner->end);
    g_string_truncate(runner->end, 0);
    runner->is_busy = false;
    runner->idle_us = g_get_monotonic_time();
    take_next(runner);
}

static gboolean on_tick(gpointer data)
{
    Runner *runner = data;
    gint64 now_us = g_get_monotonic_time();

    if (runner->end->len > 0 && now_us >= runner->end_us)
        finish(runner);
    else if (!runner->is_busy)
        take_next(runner);
    else if (++runner->ticks % ORDER_TICKS == 0)
        read_orders(runner);
    if (runner->usage->len > 0 && now_us - runner->usage_us >= USAGE_US) {
        runner->usage_us = now_us;
        note(runner, runner->usage);
    }
    return G_SOURCE_CONTINUE;
}

static void on_usage(void *data, RunId run G_GNUC_UNUSED, const Usage *usage)
{
    Runner *runner = data;

    print_usage(runner, "usage", usage, runner->usage);
    g_string_append_c(runner->usage, '\n');
}

static void on_exceeded(void *data, RunId run G_GNUC_UNUSED, const Usage *usage)
{
    Runner *runner = data;

    print_usage(runner, "paused", usage, runner->usage);
    g_string_append_printf(runner->usage, " %" G_GINT64_FORMAT "\n", runner->limit_mib);
    note(runner, runner->usage);
}

static bool may_be_bundles_end(const Outcome *outcome)
{
    if (outcome->cause != END_EXITED)
        return outcome->cause == END_LOST;
    return outcome->exit_signal == SIGTERM || outcome->exit_code == 128 + SIGTERM;
}

static bool file_matches(const char *path, const char *pattern)
{
    g_autofree char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) &&
           g_regex_match_simple(pattern, text, G_REGEX_MULTILINE | G_REGEX_RAW, 0);
}

static void on_ended(void *data, RunId run, const Outcome *outcome)
{
    Runner *runner = data;
    g_autofree char *message = g_strescape(outcome->message ?: "", NULL);

    g_string_truncate(runner->usage, 0);
    print_usage(runner, "end", &outcome->usage, runner->end);
    g_string_append_printf(runner->end, " %d %d %d %d %d %" G_GINT64_FORMAT " %s\n",
                           (int)outcome->cause, outcome->exit_code, outcome->exit_signal,
                           outcome->hold_code, outcome->error_number, outcome->ended_us, message);
    runner->executor->ops->forget(runner->executor, run);
    runner->is_leaving |= outcome_is_kill(outcome);
    if (file_matches(runner->slurm_log, " CANCELLED AT "))
        runner->is_leaving = runner->is_stopped = true;
    if (file_matches(runner->oom_file, "^oom_kill [1-9]")) {
        g_string_printf(runner->end, "%u oom\n", job_id_proc(run.job));
        runner->is_leaving = true;
    }
    runner->end_us = g_get_monotonic_time() + SETTLING_US;
    if (!may_be_bundles_end(outcome))
        finish(runner);
}

static gboolean on_terminated(gpointer data)
{
    Runner *runner = data;

    runner->is_leaving = runner->is_stopped = true;
    runner->executor->ops->stop(runner->executor, runner->run, SIGTERM, GRACE_US);
    return G_SOURCE_CONTINUE;
}

/* The engine has made ours the owner's. */
static void take_identity(Context *identity)
{
    int count = MAX(getgroups(0, NULL), 0);

    *identity =
        (Context){.uid = getuid(), .gid = getgid(), .groups = g_new(gid_t, (gsize)count + 1)};
    count = getgroups(count, identity->groups);
    identity->group_count = (guint)MAX(count, 0);
    umask(identity->umask = umask(0));
    for (unsigned resource = 0; resource < RLIM_NLIMITS; resource++)
        getrlimit(resource, &identity->rlimits[resource]);
}

/* The cgroup that we are in is the engine's, so memory is enforced by polling. */
static int open_executor(Runner *runner, const char *state, gint64 room_mib, GError **error)
{
    static const ExecListener listener = {
        .usage = on_usage, .exceeded = on_exceeded, .ended = on_ended};
    Config *config;
    int result = config_parse("", "", &config, error);

    if (result < 0)
        return result;
    config->enforce = ENFORCE_POLL;
    config->memory_mib = room_mib;
    config->max_processes = 0;
    config->parking = PARKING_NONE;
    result = executor_new_local(config, state, &runner->executor, error);
    config_free(config);
    if (result == 0) {
        runner->executor->listener = &listener;
        runner->executor->listener_data = runner;
        runner->executor->ops->sweep(runner->executor);
    }
    return result;
}

static void serve(Runner *runner, bool only_sweeps)
{
    guint signals = g_unix_signal_add(SIGTERM, on_terminated, runner);
    guint timer = g_timeout_add(TICK_MS, on_tick, runner);
    gint64 least_us = g_get_monotonic_time() + (only_sweeps ? SETTLING_US : 0);

    take_next(runner);
    while (!runner->is_done || g_get_monotonic_time() < least_us)
        g_main_context_iteration(NULL, TRUE);
    note(runner, g_string_assign(runner->end, "0 leave\n"));
    g_source_remove(timer);
    g_source_remove(signals);
    runner->executor->ops->free(runner->executor);
}

/* FORMAT, which alone is a question; then STATE HOST NUMBER FIRST TAKING_S IDLE_S ROOM_MIB
 * OOM_FILE SLURM_LOG. */
int bundle_serve(int argc, char **argv)
{
    if (argc < 2 || strcmp(argv[1], BUNDLE_FORMAT) != 0 || (argc != 2 && argc != 11)) {
        fputs("jobfs: only a bundle of this release starts this command\n", stderr);
        return 1;
    }
    if (argc == 2)
        return 0;

    g_autofree char *journal = g_strconcat(argv[4], ".journal", NULL);
    g_autofree char *orders = g_strconcat(argv[4], ".orders", NULL);
    g_autoptr(GString) usage = g_string_new(NULL);
    g_autoptr(GString) end = g_string_new(NULL);
    g_autoptr(GError) error = NULL;
    gint64 now_us = g_get_monotonic_time();
    gint64 taking_us = g_ascii_strtoll(argv[6], NULL, 10) * G_USEC_PER_SEC;
    Runner runner = {.host = argv[3],
                     .number = argv[4],
                     .oom_file = argv[9],
                     .slurm_log = argv[10],
                     .journal = journal,
                     .orders = orders,
                     .next = (guint)g_ascii_strtoull(argv[5], NULL, 10),
                     .until_us = now_us + taking_us,
                     .patience_us = g_ascii_strtoll(argv[7], NULL, 10) * G_USEC_PER_SEC,
                     .idle_us = now_us,
                     .usage = usage,
                     .end = end};

    if (open_executor(&runner, argv[2], g_ascii_strtoll(argv[8], NULL, 10), &error) < 0) {
        fprintf(stderr, "jobfs: %s\n", error->message);
        return 1;
    }
    take_identity(&runner.identity);
    serve(&runner, taking_us == 0);
    g_clear_pointer(&runner.tasks, g_variant_unref);
    g_free(runner.identity.groups);
    return 0;
}
