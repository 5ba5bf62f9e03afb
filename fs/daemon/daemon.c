#include "fs/daemon/daemon.h"

#include <glib-unix.h>
#include <stdio.h>
#include <sys/file.h>

#include "conf/refusal.h"
#include "conf/text.h"
#include "exec/account.h"
#include "exec/keeper/protocol.h"
#include "exec/keeper/system.h"
#include "exec/logout.h"
#include "exec/ownership.h"
#include "exec/pool/pool.h"
#include "fs/common/command.h"
#include "fs/common/mountpoint.h"
#include "fs/daemon/host.h"
#include "fs/daemon/reload.h"
#include "fs/daemon/state.h"
#include "fs/files/root.h"
#include "fs/fuse/session.h"
#include "fs/notify/notices.h"
#include "fs/userlog/userlog.h"
#include "sched/slot.h"

#define ALLOCATION_GRACE_US (5 * G_USEC_PER_SEC)

static const int ending_signals[] = {SIGTERM, SIGINT, SIGHUP};

/* GLib's own ready time costs a wake-up of the loop each time that it is set: twice for each job.
 */
typedef struct {
    GSource source;
    gint64 due_us; /* on the monotonic clock; -1 for never */
} Alarm;

typedef struct {
    const Options *options;
    int starter; /* stderr as it was at first */
    int log;
    int mount_lock;
    char *host_file; /* marks the state directory as this host's */
    GMainLoop *loop;
    BootId boot;
    Alarm *alarm;
    Executor *executor;
    Pool *pool;
    Sched *sched;
    UserLogs *user_logs;
    Tree *tree;
    Session *session;
    Reload *reload;
} Daemon;

static void write_log(const char *domain G_GNUC_UNUSED, GLogLevelFlags level, const char *message,
                      gpointer data G_GNUC_UNUSED)
{
    if (level & G_LOG_LEVEL_DEBUG)
        return;

    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%F %T");
    g_autofree char *text = text_safe(message);
    bool is_fault = level & (G_LOG_LEVEL_ERROR | G_LOG_LEVEL_CRITICAL);
    fprintf(stderr, "%s jobfs: %s%s\n", time, is_fault ? "CRITICAL: " : "", text);
}

static gint64 date_us(void *data G_GNUC_UNUSED)
{
    return g_get_real_time();
}

static gint64 uptime_us(void *data G_GNUC_UNUSED)
{
    return clock_us(CLOCK_BOOTTIME);
}

static void wake_at(void *data, gint64 time_us)
{
    const Daemon *daemon = data;
    gint64 now = uptime_us(NULL);

    if (time_us == SCHED_NEVER)
        daemon->alarm->due_us = -1;
    else
        daemon->alarm->due_us = time_us <= now ? 0 : g_get_monotonic_time() + (time_us - now);
}

static gboolean is_due(GSource *source)
{
    gint64 due_us = ((Alarm *)source)->due_us;

    return due_us >= 0 && due_us <= g_source_get_time(source);
}

static gboolean prepare_alarm(GSource *source, gint *timeout_ms)
{
    gint64 due_us = ((Alarm *)source)->due_us;
    gint64 left_ms = (due_us - g_source_get_time(source) + 999) / 1000;

    *timeout_ms = due_us < 0 ? -1 : (gint)CLAMP(left_ms, 0, G_MAXINT);
    return is_due(source);
}

static gboolean dispatch_alarm(GSource *source, GSourceFunc unused G_GNUC_UNUSED, gpointer data)
{
    ((Alarm *)source)->due_us = -1;
    sched_tick(((Daemon *)data)->sched);
    return G_SOURCE_CONTINUE;
}

static Alarm *new_alarm(Daemon *daemon)
{
    static GSourceFuncs functions = {
        .prepare = prepare_alarm, .check = is_due, .dispatch = dispatch_alarm};
    Alarm *alarm = (Alarm *)g_source_new(&functions, sizeof *alarm);

    alarm->due_us = -1;
    g_source_set_callback(&alarm->source, NULL, daemon, NULL);
    g_source_attach(&alarm->source, NULL);
    return alarm;
}

static int reload(void *data, Input *input, GError **error)
{
    return reload_start(((Daemon *)data)->reload, input, error);
}

static void quit(void *data)
{
    g_main_loop_quit(((Daemon *)data)->loop);
}

static gboolean on_signal(gpointer data)
{
    quit(data);
    return G_SOURCE_CONTINUE;
}

/* Not every engine finds a daemon and its jobs when it ends an allocation. The next mount finds
 * these runs stopped, and starts them again. */
static gboolean end_with_allocation(gpointer data)
{
    const Daemon *daemon = data;

    if (!allocation_has_ended(daemon->options->leader))
        return G_SOURCE_CONTINUE;

    g_autoptr(GPtrArray) jobs = slot_holders(daemon->sched);
    g_message("the allocation has ended");
    for (guint i = 0; i < jobs->len; i++) {
        const Job *job = jobs->pdata[i];
        RunId run = {job_id(job), (guint32)ad_int(job_ad(job), ATTR_NumJobMatches, 0)};
        daemon->executor->ops->stop(daemon->executor, run, SIGTERM, ALLOCATION_GRACE_US);
    }
    quit(data);
    return G_SOURCE_REMOVE;
}

/* Sheds what the caller's shell has passed on. */
static int prepare_process(GError **error)
{
    struct rlimit files;
    sigset_t none;

    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGCHLD, SIG_DFL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    umask(022);
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
    g_log_set_default_handler(write_log, NULL);
    return chdir("/") < 0 ? refuse_errno(error, "cannot enter /") : 0;
}

static int open_log(Daemon *daemon, GError **error)
{
    if (daemon->options->foreground)
        daemon->log = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    else
        daemon->log = state_open_file(daemon->options, STATE_LOG, error);
    if (daemon->log < 0 && !daemon->options->foreground)
        return daemon->log;
    dup2(daemon->log, STDERR_FILENO);
    return 0;
}

static int open_scheduler(Daemon *daemon, Config *config, GError **error)
{
    const Options *options = daemon->options;
    g_autofree char *store = g_build_filename(options->state_directory, STATE_STORE, NULL);
    int result = executor_new_local(config, options->state_directory, &daemon->executor, error);

    if (result == 0)
        result = pool_new(pool_engines[config->pool.engine], config, options->state_directory,
                          daemon->executor, &daemon->pool, error);
    if (result < 0) {
        config_free(config);
        return result;
    }

    SchedSetup setup = {.store_path = store,
                        .store_was_used = ownership_was_used(options->state_directory),
                        .claim_path = daemon->host_file,
                        .mount_path = options->mount_path,
                        .daemon_owner = getuid(),
                        .last_cluster = ownership_last_cluster(options->state_directory),
                        .config = config,
                        .executor = daemon->executor,
                        .pool = daemon->pool,
                        .clock = {date_us, uptime_us, wake_at, daemon, daemon->boot.text}};
    return sched_open(&setup, &daemon->sched, error);
}

static Executor *usual_executor(const Daemon *daemon)
{
    return daemon->pool ? pool_executor(daemon->pool) : daemon->executor;
}

static int mount_tree(Daemon *daemon, GError **error)
{
    const Options *options = daemon->options;
    TreeSetup setup = {.mount_path = options->mount_path,
                       .state_directory = options->state_directory,
                       .shared = options->shared,
                       .executor = usual_executor(daemon),
                       .pool = daemon->pool,
                       .reload = reload,
                       .quit = quit,
                       .data = daemon};

    daemon->tree = root_new(&setup, daemon->sched);

    int result = session_open(daemon->tree, &daemon->session, error);
    if (result == 0)
        notices_start(daemon->tree->notices);
    return result;
}

static int start(Daemon *daemon, Config *config, GError **error)
{
    int result = prepare_process(error);

    if (result == 0)
        result = state_lock(daemon->options, &daemon->host_file, error);
    if (result == 0)
        result = mountpoint_lock(daemon->options->mount_path, &daemon->mount_lock, error);
    if (result == 0)
        result = open_log(daemon, error);
    if (result < 0) {
        config_free(config);
        return result;
    }
    accounts_start(config->administrators);
    if (accounts_warning() && !daemon->options->foreground) {
        g_autofree char *warning = text_safe(accounts_warning());
        dprintf(daemon->starter, "jobfs: warning: %s\n", warning);
    }
    result = open_scheduler(daemon, config, error);
    if (result < 0)
        return result;
    daemon->user_logs = user_logs_start(daemon->sched);
    return mount_tree(daemon, error);
}

static void serve(Daemon *daemon)
{
    const ExecFacts *facts = usual_executor(daemon)->ops->facts(usual_executor(daemon));

    flock(daemon->mount_lock, LOCK_UN);
    close(daemon->mount_lock);
    if (logout_problem())
        g_message("warning: %s", logout_problem());
    if (logout_problem() && !daemon->options->foreground)
        dprintf(daemon->starter, "jobfs: warning: %s\n", logout_problem());
    if (!daemon->options->foreground && write(daemon->starter, "", 1) < 0)
        g_message("nobody waits for the start any more");
    close(daemon->starter);
    close(daemon->log);
    g_message("version %s serves %s; enforcement is %s: %s", JOBFS_VERSION,
              daemon->options->mount_path, facts->method, facts->reason);
    if (daemon->options->leader.pid)
        g_timeout_add(500, end_with_allocation, daemon);
    g_main_loop_run(daemon->loop);
    g_message("unmounting %s", daemon->options->mount_path);
}

static void stop(Daemon *daemon)
{
    if (daemon->user_logs)
        user_logs_stop(daemon->user_logs);
    if (daemon->tree)
        tree_stop(daemon->tree);
    g_clear_pointer(&daemon->session, session_close);
    g_clear_pointer(&daemon->sched, sched_close);
    g_clear_pointer(&daemon->user_logs, user_logs_free);
    g_clear_pointer(&daemon->tree, root_free);
    g_clear_pointer(&daemon->pool, pool_free);
    if (daemon->executor)
        daemon->executor->ops->free(daemon->executor);
    if (daemon->host_file)
        host_unmark(daemon->host_file);
    g_free(daemon->host_file);
    reload_free(daemon->reload);
    g_source_destroy(&daemon->alarm->source);
    g_source_unref(&daemon->alarm->source);
    g_main_loop_unref(daemon->loop);
}

int daemon_run(const Options *options, Config *config)
{
    g_autoptr(GError) error = NULL;
    Daemon daemon = {.options = options,
                     .starter = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0),
                     .loop = g_main_loop_new(NULL, FALSE)};

    daemon.boot = boot_id();
    daemon.alarm = new_alarm(&daemon);
    daemon.reload = reload_new(options);
    for (guint i = 0; i < G_N_ELEMENTS(ending_signals); i++)
        g_unix_signal_add(ending_signals[i], on_signal, &daemon);
    if (start(&daemon, config, &error) == 0)
        serve(&daemon);
    stop(&daemon);
    if (!error)
        return 0;
    dup2(daemon.starter, STDERR_FILENO);
    return command_fail(error);
}
