#include "fs/clients/slurm/step.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "conf/signals.h"
#include "conf/slurm/values.h"
#include "fs/clients/cli/client.h"
#include "fs/clients/slurm/jobs.h"
#include "fs/clients/slurm/mpi.h"

#define CPU_POLL_US 20000
#define KILL_WAIT_S 30
#define STEP_TASKS_MAX 4096
#define LABELLED_LINE_MAX 65536

/* With --label, a task's output or errors on their way to where they belong. */
typedef struct {
    int to;
    guint rank;
    GString *line;
} Relay;

typedef struct {
    const Options *options;
    guint count;
    gint64 number;
    char **environment;
    pid_t *pids; /* 0 once reaped */
    guint running;
    GArray *sources;   /* struct pollfd: the signals, and then one for each relay */
    GArray *relays;    /* Relay */
    GHashTable *files; /* descriptors by path, so that tasks which share a file share its end */
    GArray *inputs;    /* the pipes that tasks read, where each is to get all of our input */
    GPtrArray *gpus;   /* the ids of those that it has taken */
    gint64 wait_s;     /* for the other tasks once one has ended; 0 for ever */
    gint64 stop_us;    /* when the tasks get `stop_signal`; 0 for never */
    int stop_signal;
    int status;
} Step;

static gint64 variable(const char *name, gint64 fallback)
{
    return g_getenv(name) ? g_ascii_strtoll(g_getenv(name), NULL, 10) : fallback;
}

static bool lock(int fd, int how, short type, off_t start, off_t length)
{
    return fcntl(fd, how, &(struct flock){.l_type = type, .l_start = start, .l_len = length}) == 0;
}

/* Waits until it has locked `wanted` of the `count` bytes from `first` on. Without a file it
 * takes the first ones. `taken` gets their names, if they have any. */
static void collect(int fd, off_t first, gint64 count, gint64 wanted, char **names,
                    GPtrArray *taken)
{
    for (;; g_usleep(CPU_POLL_US)) {
        gint64 held = 0;

        g_ptr_array_set_size(taken, 0);
        for (off_t i = 0; i < count && held < wanted; i++) {
            if (fd >= 0 && !lock(fd, F_SETLK, F_WRLCK, first + i, 1))
                continue;
            held++;
            if (names)
                g_ptr_array_add(taken, names[i]);
        }
        if (held == wanted)
            return;
    }
}

/* The steps of a run share a file in its scratch directory. Its length counts them, a lock on byte
 * N stands for the job's Nth CPU, those after them for its GPUs, and one on byte 0 lets one step at
 * a time collect them. The locks last as long as this process. */
static void take_turn(Step *step, const SlurmRequest *request, gint64 job_cpus, char **job_gpus)
{
    const char *scratch = g_getenv("_CONDOR_SCRATCH_DIR");
    g_autofree char *path = scratch ? g_build_filename(scratch, "slurm_steps", NULL) : NULL;
    int fd = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : -1;
    /* A step within a step would wait for its own parent's CPUs. */
    bool shares = option_get(step->options, "overlap") || g_getenv("SLURM_STEP_ID");

    step->number = fd >= 0 && write(fd, "\n", 1) == 1 ? lseek(fd, 0, SEEK_CUR) - 1 : 0;

    int locks = !shares && lock(fd, F_SETLKW, F_WRLCK, 0, 1) ? fd : -1;
    collect(locks, 1, job_cpus, request->cpus, NULL, step->gpus);
    collect(locks, 1 + job_cpus, g_strv_length(job_gpus), request->gpus, job_gpus, step->gpus);
    lock(fd, F_SETLK, F_UNLCK, 0, 1);
}

/* A step that asks for no GPUs sees all of the job's. */
static char **set_gpus(const Step *step, guint rank, char **all)
{
    bool is_split = option_get(step->options, "gpus-per-task");
    guint count = step->gpus->len / (is_split ? step->count : 1);
    g_autoptr(GString) list = g_string_new(NULL);

    for (guint i = 0; i < count; i++)
        g_string_append_printf(list, i ? ",%s" : "%s",
                               (char *)step->gpus->pdata[is_split * rank * count + i]);
    return count ? g_environ_setenv(all, "CUDA_VISIBLE_DEVICES", list->str, TRUE) : all;
}

static char **step_environment(const Step *step, const SlurmRequest *request)
{
    static const char *const counts[] = {"SLURM_NTASKS", "SLURM_NPROCS", "SLURM_STEP_NUM_TASKS",
                                         "SLURM_STEP_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE"};
    char **all = slurm_export(option_get(step->options, "export"), (const char *const *)environ);
    g_autoptr(GString) ranks = g_string_new("0");

    for (guint i = 1; i < step->count; i++)
        g_string_append_printf(ranks, ",%u", i);
    for (guint i = 0; i < G_N_ELEMENTS(counts); i++)
        all = environment_set_number(all, counts[i], step->count);
    if (option_get(step->options, "cpus-per-task"))
        all = environment_set_number(all, "SLURM_CPUS_PER_TASK", request->cpus_per_task);
    all = environment_set_number(all, "SLURM_STEP_ID", step->number);
    all = environment_set_number(all, "SLURM_STEPID", step->number);
    all = environment_set_number(all, "SLURM_STEP_NUM_NODES", 1);
    all = g_environ_setenv(all, "SLURM_LAUNCH_NODE_IPADDR", "127.0.0.1", TRUE);
    all = g_environ_setenv(all, "SLURM_SRUN_COMM_HOST", "127.0.0.1", TRUE);
    all = g_environ_setenv(all, "SLURM_STEP_NODELIST", g_getenv("SLURMD_NODENAME") ?: "", TRUE);
    return g_environ_setenv(all, "SLURM_GTIDS", ranks->str, TRUE);
}

/* Leaves `*fd` as it is if the option names no file. */
static int open_stream(Step *step, const char *option, guint rank, int *fd, GError **error)
{
    const char *pattern = option_get(step->options, option) ?: "all";
    const char *mode = option_get(step->options, "open-mode") ?: "truncate";
    g_autofree char *number = g_strdup_printf("%" G_GINT64_FORMAT, step->number);
    gint64 job = variable("SLURM_JOB_ID", 0);
    FilePattern with = {(guint64)job,
                        (guint64)variable("SLURM_ARRAY_JOB_ID", job),
                        variable("SLURM_ARRAY_TASK_ID", -1),
                        number,
                        rank,
                        g_getenv("SLURM_JOB_NAME") ?: "",
                        query_my_name()};
    g_autofree char *path = slurm_file_name(strcmp(pattern, "none") ? pattern : "/dev/null", &with);
    bool reads = strcmp(option, "input") == 0;
    int writing = O_WRONLY | O_CREAT | O_APPEND | (g_ascii_tolower(*mode) == 'a' ? 0 : O_TRUNC);

    if (strcmp(pattern, "all") == 0)
        return 0;
    *fd = reads ? 0 : GPOINTER_TO_INT(g_hash_table_lookup(step->files, path));
    if (*fd == 0 && (*fd = open(path, O_CLOEXEC | (reads ? O_RDONLY : writing), 0666)) < 0)
        return refuse_errno(error, "Could not open %s file %s", option, path);
    if (!reads)
        g_hash_table_insert(step->files, g_steal_pointer(&path), GINT_TO_POINTER(*fd));
    return 0;
}

static int add_relay(Step *step, guint rank, int *fd, GError **error)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return refuse_errno(error, "cannot make a pipe");

    Relay relay = {*fd, rank, g_string_new(NULL)};
    g_array_append_val(step->relays, relay);
    g_array_append_vals(step->sources, &(struct pollfd){ends[0], POLLIN, 0}, 1);
    *fd = ends[1];
    return 0;
}

static int add_input(Step *step, int *fd, GError **error)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) < 0)
        return refuse_errno(error, "cannot make a pipe");
    g_array_append_val(step->inputs, ends[1]);
    *fd = ends[0];
    return 0;
}

/* A process of its own, since a task that is slow to read holds it up. */
static int start_copying_input(const Step *step, GError **error)
{
    const int *inputs = (const int *)step->inputs->data;
    pid_t pid = step->inputs->len > 0 ? fork() : 1;
    char bytes[PIPE_BUF];

    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGPIPE, SIG_IGN);
        for (ssize_t length; (length = read(STDIN_FILENO, bytes, sizeof bytes)) > 0;)
            for (guint i = 0; i < step->inputs->len; i++)
                client_write_all(inputs[i], bytes, (gsize)length);
        _exit(0);
    }

    int result = pid < 0 ? refuse_errno(error, "cannot copy the input") : 0;
    for (guint i = 0; i < step->inputs->len; i++)
        close(inputs[i]);
    return result;
}

G_GNUC_NORETURN static void become_task(const Step *step, guint rank, const int *fds,
                                        const sigset_t *mask)
{
    char **command = (char **)step->options->operands->pdata;
    const char *directory = option_get(step->options, "chdir");
    char **all = environment_set_number(step->environment, "SLURM_PROCID", rank);

    all = environment_set_number(set_gpus(step, rank, all), "SLURM_LOCALID", rank);
    all = environment_set_number(all, "SLURM_TASK_PID", getpid());
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, mask, NULL);
    for (int fd = 0; fd < 3; fd++)
        dup2(fds[fd], fd);
    if (directory && chdir(directory) < 0) {
        tool_say(stderr, "srun: error: cannot enter %s: %s", directory, g_strerror(errno));
        _exit(1);
    }
    execvpe(*command, command, all);
    /* Slurm looks in the working directory too. */
    if (errno == ENOENT)
        execve(*command, command, all);

    int code = errno;
    tool_say(stderr, "srun: error: execve(): %s: %s", *command, g_strerror(code));
    _exit(code);
}

static int start_task(Step *step, guint rank, const sigset_t *mask, GError **error)
{
    bool labels = option_get(step->options, "label");
    int fds[] = {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO};
    int result = open_stream(step, "input", rank, &fds[0], error)
                     ?: open_stream(step, "output", rank, &fds[1], error);

    if (result == 0 && step->count > 1 && fds[0] == STDIN_FILENO)
        result = add_input(step, &fds[0], error);
    if (fds[1] != STDOUT_FILENO)
        fds[2] = fds[1];
    result = result ?: open_stream(step, "error", rank, &fds[2], error);
    for (int i = 1; result == 0 && labels && i < 3; i++)
        result = add_relay(step, rank, &fds[i], error);
    if (result < 0)
        return result;

    pid_t pid = fork();
    if (pid < 0)
        return refuse_errno(error, "cannot start task %u", rank);
    if (pid == 0)
        become_task(step, rank, fds, mask);
    step->pids[rank] = pid;
    step->running++;
    if (fds[0] != STDIN_FILENO)
        close(fds[0]);
    for (int i = 1; labels && i < 3; i++)
        close(fds[i]);
    return 0;
}

static void signal_tasks(const Step *step, int signal)
{
    for (guint rank = 0; rank < step->count; rank++)
        if (step->pids[rank])
            kill(step->pids[rank], signal);
}

static void stop_in(Step *step, gint64 seconds, int signal)
{
    gint64 due_us = g_get_monotonic_time() + seconds * G_USEC_PER_SEC;

    if (seconds > 0 && (!step->stop_us || due_us < step->stop_us)) {
        step->stop_us = due_us;
        step->stop_signal = signal;
    }
}

/* Returns how many milliseconds may pass until it is called again, as poll() takes them. */
static int stop_if_due(Step *step)
{
    if (step->stop_us && step->stop_us <= g_get_monotonic_time()) {
        tool_say(stderr, "srun: error: stopping the step: %s",
                 step->stop_signal == SIGTERM ? "it is at its time limit" : "it has not ended");
        signal_tasks(step, step->stop_signal);
        step->stop_us = 0;
        stop_in(step, KILL_WAIT_S, SIGKILL);
    }
    return step->stop_us
               ? (int)CLAMP((step->stop_us - g_get_monotonic_time()) / 1000 + 1, 0, G_MAXINT)
               : -1;
}

static void reap(Step *step)
{
    const char *kills = option_get(step->options, "kill-on-bad-exit") ?: "0";
    const char *node = g_getenv("SLURMD_NODENAME") ?: "";
    int status;

    for (guint rank = 0; rank < step->count; rank++) {
        if (!step->pids[rank] || waitpid(step->pids[rank], &status, WNOHANG) <= 0)
            continue;
        step->pids[rank] = 0;
        step->running--;
        stop_in(step, step->wait_s, SIGKILL);
        if (status == 0)
            continue;
        if (WIFEXITED(status))
            tool_say(stderr, "srun: error: %s: task %u: Exited with exit code %d", node, rank,
                     WEXITSTATUS(status));
        else
            tool_say(stderr, "srun: error: %s: task %u: %s", node, rank,
                     strsignal(WTERMSIG(status)));
        step->status =
            MAX(step->status, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
        if (strcmp(kills, "0") != 0)
            signal_tasks(step, SIGKILL);
    }
}

static void write_line(const Step *step, Relay *relay)
{
    int width = snprintf(NULL, 0, "%u", step->count - 1);
    g_autofree char *label = g_strdup_printf("%*u: ", width, relay->rank);

    g_string_prepend(relay->line, label);
    client_write_all(relay->to, relay->line->str, relay->line->len);
    g_string_truncate(relay->line, 0);
}

static void pass_on(const Step *step, struct pollfd *source, Relay *relay)
{
    char bytes[LABELLED_LINE_MAX];
    ssize_t length = read(source->fd, bytes, sizeof bytes);

    for (ssize_t i = 0; i < length; i++)
        if (g_string_append_c(relay->line, bytes[i])->len == LABELLED_LINE_MAX || bytes[i] == '\n')
            write_line(step, relay);
    if (length <= 0) {
        close(source->fd);
        source->fd = -1;
    }
}

/* The terminal and the kernel signal the whole group, so the tasks have those already. */
static void take_signal(Step *step, int fd)
{
    struct signalfd_siginfo signal;

    if (read(fd, &signal, sizeof signal) != sizeof signal)
        return;
    if (signal.ssi_signo == SIGCHLD)
        reap(step);
    else if (signal.ssi_code != SI_KERNEL)
        signal_tasks(step, (int)signal.ssi_signo);
}

/* Until the tasks have ended and what they wrote has been passed on. */
static void follow(Step *step)
{
    struct pollfd *sources = (struct pollfd *)step->sources->data;

    while (poll(sources, step->sources->len, step->running ? stop_if_due(step) : 0) > 0 ||
           step->running) {
        for (guint i = 1; i < step->sources->len; i++)
            if (sources[i].revents)
                pass_on(step, &sources[i], &g_array_index(step->relays, Relay, i - 1));
        if (sources[0].revents)
            take_signal(step, sources[0].fd);
    }
    for (guint i = 0; i < step->relays->len; i++) {
        Relay *relay = &g_array_index(step->relays, Relay, i);

        if (relay->line->len > 0) {
            g_string_append_c(relay->line, '\n');
            write_line(step, relay);
        }
        g_string_free(relay->line, TRUE);
    }
}

static int run_tasks(Step *step, GError **error)
{
    static const int passed_on[] = {SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
                                    SIGTERM, SIGUSR1, SIGUSR2, SIGALRM};
    sigset_t caught;
    sigset_t before;
    int result = 0;

    sigemptyset(&caught);
    for (guint i = 0; i < G_N_ELEMENTS(passed_on); i++)
        sigaddset(&caught, passed_on[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &caught, &before);

    struct pollfd signals = {signalfd(-1, &caught, SFD_CLOEXEC), POLLIN, 0};
    if (signals.fd < 0)
        return refuse_errno(error, "cannot wait for signals");
    g_array_append_val(step->sources, signals);
    for (guint rank = 0; result == 0 && rank < step->count; rank++)
        result = start_task(step, rank, &before, error);
    result = result ?: start_copying_input(step, error);
    if (result < 0)
        signal_tasks(step, SIGKILL);
    follow(step);
    return result ?: step->status;
}

int step_run(const Options *options, const SlurmRequest *request, GError **error)
{
    gint64 job_cpus = variable("SLURM_CPUS_ON_NODE", 1);
    g_auto(GStrv) job_gpus = g_strsplit(g_getenv("CUDA_VISIBLE_DEVICES") ?: "", ",", -1);
    g_autoptr(GPtrArray) gpus = g_ptr_array_new();
    pid_t pids[STEP_TASKS_MAX] = {0};
    g_autoptr(GArray) sources = g_array_new(FALSE, FALSE, sizeof(struct pollfd));
    g_autoptr(GArray) relays = g_array_new(FALSE, FALSE, sizeof(Relay));
    g_autoptr(GHashTable) files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GArray) inputs = g_array_new(FALSE, FALSE, sizeof(int));
    Step step = {options,        (guint)request->tasks, .sources = sources, .relays = relays,
                 .files = files, .inputs = inputs,      .gpus = gpus};

    if (request->nodes > 1 || request->cpus > job_cpus || request->tasks > STEP_TASKS_MAX)
        return refuse(error, ERANGE,
                      "Unable to create step for job %s: More %s requested than permitted",
                      g_getenv("SLURM_JOB_ID"), request->nodes > 1 ? "nodes" : "processors");
    if (request->gpus > g_strv_length(job_gpus))
        return refuse(
            error, ERANGE,
            "Unable to create step for job %s: Invalid generic resource (gres) specification",
            g_getenv("SLURM_JOB_ID"));
    if (option_count(options, "wait", 0, &step.wait_s, error) < 0)
        return -ERANGE;
    prctl(PR_SET_NAME, STEP_PROGRAM);
    step.pids = pids;
    take_turn(&step, request, job_cpus, job_gpus);

    g_auto(GStrv) environment = step_environment(&step, request);
    if (mpi_is_needed(options, request)) {
        environment = mpi_launch(options->operands, step.count, environment);
        step.count = 1;
    }
    step.environment = environment;
    stop_in(&step, request->seconds, SIGTERM);
    return run_tasks(&step, error);
}
