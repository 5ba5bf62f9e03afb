/* Drives the local executor with real processes, in a folder of its own. */
#include "tests/support/execrig.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exec/keeper/system.h"

Rig rig;

static Heard *heard_of(RunId run)
{
    Heard *heard = rig.heard->pdata[job_id_cluster(run.job) - 1];

    ck_assert(!heard->ended);
    return heard;
}

static void on_usage(G_GNUC_UNUSED void *data, RunId run, const Usage *usage)
{
    heard_of(run)->usage = *usage;
}

static void on_exceeded(G_GNUC_UNUSED void *data, RunId run, const Usage *usage)
{
    Heard *heard = heard_of(run);

    heard->usage = *usage;
    heard->exceeded++;
    if (heard->grows) {
        heard->limits.memory_mib = usage->memory_kib / 1024 * 3 / 2;
        EXEC(set_limits, run, &heard->limits);
    }
}

static void on_ended(G_GNUC_UNUSED void *data, RunId run, const Outcome *outcome)
{
    Heard *heard = heard_of(run);

    heard->ended = true;
    heard->outcome = *outcome;
    heard->outcome.message = g_intern_string(outcome->message);
}

static bool connect_executor(void)
{
    static const ExecListener listener = {
        .usage = on_usage, .exceeded = on_exceeded, .ended = on_ended};
    g_autoptr(GError) error = NULL;

    if (executor_new_local(rig.config, rig.state, &rig.executor, &error) != 0) {
        ck_assert_msg(rig.config->enforce == ENFORCE_CGROUP, "%s", error->message);
        printf("skip %s: %s\n", tcase_name(), error->message);
        return false;
    }
    rig.executor->listener = &listener;
    for (guint i = 0; i < rig.heard->len; i++) {
        const Heard *heard = rig.heard->pdata[i];

        if (!heard->ended)
            EXEC(adopt, heard->id);
    }
    EXEC(sweep);
    return true;
}

void rig_disconnect(void)
{
    if (rig.executor)
        EXEC(free);
    rig.executor = NULL;
}

void rig_reconnect(void)
{
    rig_disconnect();
    connect_executor();
}

static void rig_close(void)
{
    char *remove[] = {"rm", "-rf", rig.root, NULL};

    for (guint i = 0; rig.executor && i < rig.heard->len; i++) {
        Heard *heard = rig.heard->pdata[i];

        EXEC(stop, heard->id, SIGKILL, 0);
        rig_outcome(heard);
    }
    rig_disconnect();
    g_spawn_sync("/", remove, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL, NULL, NULL);
}

static Context *own_context(void)
{
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(program);
    g_autofree char *path = g_strconcat("PATH=", folder, "/../programs:/usr/bin:/bin", NULL);
    g_auto(Origin) origin;

    origin_capture(getpid(), getuid(), getgid(), &origin);
    return context_with_environment(origin.context, (const char *[]){path, NULL});
}

bool rig_open(Enforcement enforcement)
{
    /* Not /tmp, which may be a tmpfs, where files count as memory. */
    rig.root = g_mkdtemp_full(
        g_build_filename(g_getenv("TEST_TMPDIR") ?: "/var/tmp", "jobfs-test.XXXXXX", NULL), 0755);
    ck_assert(rig.root && chdir(rig.root) == 0 && mkdir("state", 0711) == 0);
    rig.state = g_build_filename(rig.root, "state", NULL);
    rig.heard = g_ptr_array_new();
    rig.context = own_context();
    ck_assert_int_eq(config_parse("", "none", &rig.config, NULL), 0);
    rig.config->enforce = enforcement;
    atexit(rig_close);
    return connect_executor();
}

Heard *rig_expect(void)
{
    Heard *heard = g_new0(Heard, 1);

    g_ptr_array_add(rig.heard, heard);
    heard->id = (RunId){job_id_make(rig.heard->len, 0), 1};
    return heard;
}

Heard *rig_launch(Launch launch)
{
    Heard *heard = rig_expect();

    launch.run = heard->id;
    launch.context = rig.context;
    launch.directory = launch.directory ?: rig.root;
    launch.limits.memory_mib = launch.limits.memory_mib ?: 64;
    heard->limits = launch.limits;
    EXEC(start, &launch);
    return heard;
}

Heard *rig_shell(const char *command, gint64 memory_mib, AtLimit at_limit)
{
    return rig_launch((Launch){.argv = (const char *[]){"/bin/sh", "-c", command, NULL},
                               .limits = {memory_mib, .at_limit = at_limit}});
}

static gboolean note_timeout(void *timed_out)
{
    *(bool *)timed_out = true;
    return G_SOURCE_REMOVE;
}

void rig_turn(void)
{
    bool timed_out = false;
    guint timer = g_timeout_add(10, note_timeout, &timed_out);

    g_main_context_iteration(NULL, TRUE);
    if (!timed_out)
        g_source_remove(timer);
}

Heard *rig_launch_stuck(void)
{
    ck_assert(mkfifo("first", 0600) == 0 && mkfifo("second", 0600) == 0);
    Heard *heard =
        rig_launch((Launch){.argv = (const char *[]){"cat", NULL}, .in = "first", .out = "second"});
    close(open("first", O_WRONLY));
    return heard;
}

const Outcome *rig_outcome(Heard *heard)
{
    AWAIT(heard->ended);
    return &heard->outcome;
}

void rig_assert_exits(Heard *heard, int exit_code)
{
    const Outcome *outcome = rig_outcome(heard);

    ck_assert_msg(outcome->cause == END_EXITED && outcome->exit_code == exit_code,
                  "cause %d, exit code %d, signal %d, peak %ld KiB: %s", outcome->cause,
                  outcome->exit_code, outcome->exit_signal, (long)outcome->usage.peak_memory_kib,
                  outcome->message ?: "");
}

const char *rig_read(const char *path)
{
    static char *text;

    g_clear_pointer(&text, g_free);
    return g_file_get_contents(path, &text, NULL, NULL) ? text : "";
}

const char *rig_output(const Heard *heard)
{
    g_autofree char *path = EXEC(kept_output, heard->id.job, STREAM_OUT, rig.context->uid);

    return rig_read(path);
}

pid_t rig_await_pid(const char *path)
{
    AWAIT(strchr(rig_read(path), '\n'));
    return (pid_t)strtol(rig_read(path), NULL, 10);
}

void rig_create(const char *path)
{
    ck_assert(g_file_set_contents_full(path, "", 0, G_FILE_SET_CONTENTS_NONE, 0644, NULL));
}

bool rig_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool rig_is_gone(pid_t pid)
{
    ProcStat stat;

    return !proc_stat(pid, &stat) || stat.is_zombie;
}
