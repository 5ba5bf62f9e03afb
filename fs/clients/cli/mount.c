/* jobfs mount: checks what it can, starts the daemon, and waits until the tree answers. */
#include <glib-unix.h>
#include <stdio.h>
#include <sys/wait.h>

#include "conf/backport.h"
#include "conf/refusal.h"
#include "conf/size.h"
#include "exec/exec.h"
#include "exec/logout.h"
#include "fs/common/command.h"
#include "fs/common/mountpoint.h"
#include "fs/daemon/daemon.h"
#include "fs/daemon/state.h"

typedef struct {
    char *config;
    char *state;
    char *cpus;
    char *memory;
    gboolean shared;
    gboolean foreground;
    gboolean take_over;
    gboolean wrapped;       /* this is the daemon, started again under a wrapper */
    gboolean holds_session; /* and logout_hold_session() has worked */
} Flags;

static void flags_clear(Flags *flags)
{
    g_free(flags->config);
    g_free(flags->state);
    g_free(flags->cpus);
    g_free(flags->memory);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Flags, flags_clear)

static bool parse_flags(Flags *flags, int *argc, char ***argv)
{
    const GOptionEntry entries[] = {
        {"config", 'c', 0, G_OPTION_ARG_FILENAME, &flags->config, "The configuration", "FILE"},
        {"state", 0, 0, G_OPTION_ARG_FILENAME, &flags->state, "Where the queue is kept", "DIR"},
        {"cpus", 0, 0, G_OPTION_ARG_STRING, &flags->cpus, "CPUs to hand out", "N"},
        {"memory", 0, 0, G_OPTION_ARG_STRING, &flags->memory, "Memory to hand out", "SIZE"},
        {"shared", 0, 0, G_OPTION_ARG_NONE, &flags->shared, "Open it to every user", NULL},
        {"foreground", 'f', 0, G_OPTION_ARG_NONE, &flags->foreground,
         "Stay in the foreground, and log to stderr", NULL},
        {"take-over", 0, 0, G_OPTION_ARG_NONE, &flags->take_over,
         "Take the state from a host that is gone or was renamed", NULL},
        {"wrapped", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &flags->wrapped, NULL, NULL},
        {"holds-session", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &flags->holds_session, NULL,
         NULL},
        {0},
    };

    return command_parse(entries, 1, argc, argv);
}

static int read_options(const Flags *flags, const char *directory, Options *options, GError **error)
{
    options->shared = flags->shared;
    options->foreground = flags->foreground;
    options->take_over = flags->take_over;
    options->leader = allocation_leader();
    if (flags->shared && geteuid() != 0)
        return refuse(error, EACCES, "--shared runs jobs as their owners, which needs root");
    if (flags->cpus && !g_ascii_string_to_signed(flags->cpus, 10, 1, 1000000, &options->cpus, NULL))
        return refuse(error, EINVAL, "--cpus takes a number from 1 to 1000000, not \"%s\"",
                      flags->cpus);
    if (flags->memory && size_parse(flags->memory, MIB, &options->memory_mib, error) < 0) {
        g_prefix_error(error, "--memory: ");
        return -EINVAL;
    }
    if (flags->memory && options->memory_mib == 0)
        return refuse(error, EINVAL, "--memory must be above 0");
    return options_set_paths(options, directory, flags->state, flags->config, error);
}

/* Returns only if there is no wrapper, or if it cannot be run. `arguments` follow `mount`. */
static void restart_under_wrapper(const Config *config, char **arguments)
{
    g_auto(GStrv) wrapper = executor_wrapper(config);
    g_autofree char *program = g_file_read_link("/proc/self/exe", NULL);
    bool holds_session = wrapper && program && logout_hold_session();

    if (!wrapper)
        wrapper = logout_wrapper();
    if (!wrapper || !program)
        return;

    g_autoptr(GPtrArray) builder = strv_new();
    strv_add_all(builder, (const char **)wrapper);
    strv_add_many(builder, program, "mount", "--wrapped");
    if (holds_session)
        strv_add(builder, "--holds-session");
    strv_add_all(builder, (const char **)arguments);

    g_auto(GStrv) words = strv_end(builder);
    execvp(words[0], words);
}

/* Leaves the process with none of its caller's descriptors but `errors`, as its stderr. */
static void shed_descriptors(int errors)
{
    int nothing = open("/dev/null", O_RDWR);

    dup2(errors, STDERR_FILENO);
    dup2(nothing, STDIN_FILENO);
    dup2(nothing, STDOUT_FILENO);
    close_from(STDERR_FILENO + 1);
}

/* Passes on what the daemon says until it has started, and tells whether it did. */
static int await_daemon(const Options *options, pid_t daemon, int reports)
{
    g_autoptr(GError) error = NULL;
    int status = 0;
    char letter = '\n';

    while (read(reports, &letter, 1) == 1 && letter != '\0')
        fputc(letter, stderr);
    if (letter == '\0' && mountpoint_state(options->mount_path) == MOUNT_LIVE)
        return 0;
    waitpid(daemon, &status, 0);
    if (letter != '\0' && WIFEXITED(status) && WEXITSTATUS(status) == 1)
        return 1;
    refuse(&error, EIO, "the daemon ended as it started; see %s/%s", options->state_directory,
           STATE_LOG);
    return command_fail(error);
}

/* Gives the daemon's pid to the caller, with the pipe that it reports on, and 0 to the daemon. */
static pid_t fork_daemon(int *reports, GError **error)
{
    int ends[2];

    /* A closed standard descriptor must not come to be one of the daemon's own files. */
    for (int spare = 0; spare >= 0 && spare <= STDERR_FILENO;)
        spare = open("/dev/null", O_RDWR);
    signal(SIGCHLD, SIG_DFL);

    pid_t pid = pipe(ends) < 0 ? -1 : fork();
    if (pid < 0)
        return refuse_errno(error, "cannot start the daemon");
    if (pid == 0) {
        setsid();
        shed_descriptors(ends[1]);
    } else {
        close(ends[1]);
        *reports = ends[0];
    }
    return pid;
}

static int run_mount(int argc, char **argv)
{
    g_auto(GStrv) arguments = g_strdupv(argv + 1);
    g_auto(Flags) flags = {0};
    g_auto(Options) options = {0};
    g_autoptr(Config) config = NULL;
    g_autoptr(GError) error = NULL;
    int reports = -1;

    if (!parse_flags(&flags, &argc, &argv))
        return EXIT_USAGE;
    if (read_options(&flags, argv[1], &options, &error) < 0 ||
        options_load_config(&options, &config, NULL, &error) < 0 ||
        mountpoint_prepare(options.mount_path, &error) < 0)
        return command_fail(error);

    pid_t daemon = flags.foreground || flags.wrapped ? 0 : fork_daemon(&reports, &error);
    if (daemon < 0)
        return command_fail(error);
    if (daemon > 0)
        return await_daemon(&options, daemon, reports);
    if (flags.foreground)
        shed_descriptors(STDERR_FILENO);
    /* A scope of its own would take the daemon and its jobs out of the allocation. */
    if (!flags.wrapped && !allocation_find().exists)
        restart_under_wrapper(config, arguments);
    logout_assess(flags.holds_session);
    return daemon_run(&options, g_steal_pointer(&config));
}

COMMAND(run_mount, "mount",
        "DIR [-c FILE] [--state DIR] [--cpus N] [--memory SIZE] [--shared] [--take-over] [-f]",
        "Starts a daemon and mounts its tree at DIR.")
