/* The job's first process, up to its exec(), and a transfer child. Each opens the user's paths only
 * once it is the user, and may block on them for as long as it likes: the keeper is not waiting. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "conf/backport.h"
#include "exec/keeper/caller_streams.h"
#include "exec/keeper/command.h"
#include "exec/keeper/earlier.h"
#include "exec/keeper/run.h"
#include "exec/privileges.h"

static _Noreturn void fail(const KeeperRun *run, int hold_code, const char *what, const char *path)
{
    Report *setup = run->keeper->setup;

    report_explain(setup, END_SETUP_FAILED, errno, "cannot %s%s%.300s", what, path[0] ? " " : "",
                   path);
    setup->outcome.hold_code = hold_code;
    _exit(127);
}

/* While this process has the keeper's socket open, no daemon can take the keeper for dead. So
 * whoever reaps the run's orphans finds this pid. */
static void record_own_pid(const KeeperRun *run)
{
    RecordedPids recorded = {.at_us = clock_us(CLOCK_BOOTTIME), .count = 1, .pids = {getpid()}};

    (void)!pwrite(run->record_fd, &recorded, sizeof recorded, offsetof(Record, processes));
}

static void move_descriptor(int fd, int target)
{
    dup2(fd, target);
    close(fd);
}

static void set_rlimits(const Keeper *keeper, const PlanHead *head)
{
    for (unsigned resource = 0; resource < RLIM_NLIMITS; resource++) {
        struct rlimit wanted = head->rlimits[resource];
        struct rlimit allowed = keeper->rlimits[resource];

        if (memcmp(&wanted, &allowed, sizeof wanted) != 0 && setrlimit(resource, &wanted) != 0) {
            allowed.rlim_cur = MIN(wanted.rlim_cur, allowed.rlim_max);
            setrlimit(resource, &allowed);
        }
    }
}

static void become_owner(const KeeperRun *run, const Plan *plan)
{
    const PlanHead *head = plan->head;

    if (!privileges_drop(head->uid, head->gid, plan->groups, head->group_count))
        fail(run, HOLD_CANNOT_RUN, "become the job's owner", "");
}

static bool is_same_file(const char *path, int fd)
{
    struct stat named;
    struct stat opened;

    return stat(path, &named) == 0 && fstat(fd, &opened) == 0 && named.st_dev == opened.st_dev &&
           named.st_ino == opened.st_ino;
}

static void open_stream(const KeeperRun *run, const char *state, const char *path, int target)
{
    bool is_input = target == STDIN_FILENO;

    if (!path[0])
        return;
    if (target == STDERR_FILENO && is_same_file(path, STDOUT_FILENO)) {
        dup2(STDOUT_FILENO, STDERR_FILENO);
        return;
    }
    if (!is_input)
        earlier_copy_named(state, run->id, target == STDOUT_FILENO ? STREAM_OUT : STREAM_ERR, path);

    int writing = O_WRONLY | O_CREAT | (run->plan->head->appends ? O_APPEND : O_TRUNC);
    int fd = open(path, O_NOCTTY | (is_input ? O_RDONLY : writing), 0666);
    if (fd < 0 && is_input)
        fail(run, HOLD_INPUT, "read the input file", path);
    if (fd < 0)
        fail(run, HOLD_OUTPUT, "write the output file", path);
    move_descriptor(fd, target);
}

static rlim_t address_bytes(const KeeperRun *run)
{
    return run->record.confinement.enforcement == ENFORCE_RLIMIT
               ? (rlim_t)run->record.report.limits.memory_mib << 20
               : RLIM_INFINITY;
}

/* A PWD that is true stays, with the links in it. */
static void correct_pwd(const Plan *plan)
{
    const char *pwd = getenv("PWD");
    int here = open(".", O_PATH | O_CLOEXEC);

    if (pwd ? *pwd == '/' && is_same_file(pwd, here) : !plan->head->is_line)
        return;
    if ((pwd = getcwd(NULL, 0)))
        setenv("PWD", pwd, true);
    unsetenv("OLDPWD");
}

/* A JVM reads the hard limit as it starts, and the keeper raises it at its next sample. */
static void make_room_for_jvm(const KeeperRun *run, bool is_in_script)
{
    bool starts_jvm = is_in_script;

    for (char **word = run->plan->argv; *word && !starts_jvm; word++)
        starts_jvm = heap_mentions_jvm(*word);
    *run->keeper->starts_jvm = starts_jvm && run_has_cgroup(run);
    for (int waited_ms = 0; *run->keeper->starts_jvm && waited_ms < 5000; waited_ms++)
        usleep(MS);
}

/* With no program, the image's own is run. */
static _Noreturn void execute_in_container(const KeeperRun *run, const Plan *plan,
                                           const char *program)
{
    const PlanHead *head = plan->head;
    const char **words = g_new0(const char *, head->container_count + head->argument_count + 2);
    const char **next = mempcpy(words, plan->container, head->container_count * sizeof *words);

    for (char **path = plan->needed; *path; path++)
        if (access(*path, R_OK) != 0)
            fail(run, HOLD_CANNOT_RUN, "read, for its container,", *path);
    if (*program)
        *next++ = !strchr(program, '/') && g_file_test(program, G_FILE_TEST_IS_REGULAR)
                      ? g_strconcat("./", program, NULL)
                      : program;
    memcpy(next, plan->argv + 1, head->argument_count * sizeof *words);
    /* The line, which is the last word, becomes $0 of a shell that looks for the image's bash. */
    if (head->is_line) {
        next[2] = next[1];
        next[1] =
            "command -v bash >/dev/null && exec bash --norc -c \"$0\"; exec /bin/sh -c \"$0\"";
    }
    environ = plan->environment;
    make_room_for_jvm(run, false);
    command_execute(execvp, words[0], (char **)words, address_bytes(run));
    fail(run, HOLD_CANNOT_RUN, "start its container with", words[0]);
}

/* execvp() searches the job's own PATH, and gives a script with no #! line to sh. */
static _Noreturn void execute(const KeeperRun *run, const Plan *plan, const char *program)
{
    char here[NAME_MAX + 3];
    struct stat status;
    int cause_here = 0;
    char *warning = run->keeper->setup->message;

    if (plan->container[0])
        execute_in_container(run, plan, program);
    environ = plan->environment;
    correct_pwd(plan);
    if (plan->head->is_line) {
        make_room_for_jvm(run, command_check_line(plan->argv[2], warning, WARNING_MAX));
        command_execute_line(plan->argv[2], address_bytes(run));
        fail(run, HOLD_CANNOT_RUN, "run", "a shell");
    }
    make_room_for_jvm(run, command_check_script(plan->argv, warning, WARNING_MAX));
    if (!strchr(program, '/') && stat(program, &status) == 0 && S_ISREG(status.st_mode)) {
        snprintf(here, sizeof here, "./%s", program);
        command_execute(execvp, here, plan->argv, address_bytes(run));
        cause_here = errno;
    }
    command_execute(execvp, program, plan->argv, address_bytes(run));
    if (cause_here)
        errno = cause_here;
    bool lacks_interpreter = errno == ENOENT && access(program, F_OK) == 0;
    if (lacks_interpreter && strstr(warning, "carriage return"))
        fail(run, HOLD_CANNOT_RUN, "run it, because", strdup(warning));
    fail(run, HOLD_CANNOT_RUN, lacks_interpreter ? "find the interpreter (the #! line) of" : "run",
         program);
}

/* The zygote starts with every signal at its default and /dev/null as descriptors 0 to 2. */
static void leave_keeper(const KeeperRun *run)
{
    sigset_t none;

    setsid();
    record_own_pid(run);
    close_from(STDERR_FILENO + 1);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (run->keeper->has_oom_advantage)
        sysfile_write(AT_FDCWD, "/proc/self/oom_score_adj", "0");
}

/* From the job's own directory: the transferred copy, if there is one. */
static void open_input(const KeeperRun *run, const Plan *plan)
{
    char copy[PATH_MAX];
    struct stat status;
    bool has_copy = plan->transfer.rules.is_wanted &&
                    (transfer_is_web_url(plan->in) ||
                     (stat(plan->in, &status) == 0 && S_ISREG(status.st_mode)));

    if (has_copy)
        snprintf(copy, sizeof copy, "%s/%s", plan->transfer.scratch, basename(plan->in));
    open_stream(run, NULL, has_copy ? copy : plan->in, STDIN_FILENO);
}

/* Returns the program as it is to be found from there: among the inputs, or else where it was. */
static const char *enter_scratch(const KeeperRun *run, const Plan *plan)
{
    static char path[PATH_MAX];
    const Transfer *transfer = &plan->transfer;
    const char *program = plan->argv[0];
    struct stat status;

    if (chdir(transfer->scratch) != 0)
        fail(run, HOLD_DIRECTORY, "enter the directory", transfer->scratch);
    snprintf(path, sizeof path, "%s/%s", transfer->scratch, basename(program));
    if (transfer->rules.takes_program && access(path, F_OK) == 0)
        return plan->argv[0] = path;
    snprintf(path, sizeof path, "%s/%s", plan->directory, program);
    bool stayed = program[0] != '/' && access(program, F_OK) != 0 && stat(path, &status) == 0 &&
                  S_ISREG(status.st_mode);
    return stayed ? path : program;
}

static _Noreturn void become_job(const KeeperRun *run, bool is_in_cgroup)
{
    const Plan *plan = run->plan;

    if ((run_has_cgroup(run) && !is_in_cgroup && !cgroup_join(&run->cgroup)) ||
        !pids_join(&run->record))
        fail(run, HOLD_CANNOT_RUN, "enter the job's cgroup", "");
    if (run_keeps(run, STREAM_OUT))
        dup2(run->kept[STREAM_OUT], STDOUT_FILENO);
    if (run_keeps(run, STREAM_ERR))
        dup2(run->kept[STREAM_ERR], STDERR_FILENO);
    leave_keeper(run);

    char *state = getcwd(NULL, 0);
    /* A relative directory must not start from the state directory. */
    if (plan->directory[0] != '/' && chdir("/") != 0)
        fail(run, HOLD_DIRECTORY, "enter the directory", "/");
    set_rlimits(run->keeper, plan->head);
    become_owner(run, plan);
    umask(plan->head->umask);
    if (chdir(plan->directory) != 0)
        fail(run, HOLD_DIRECTORY, "enter the directory", plan->directory);
    if (plan->caller[0] && !caller_take_streams(plan->caller))
        fail(run, HOLD_INPUT, "get its streams from the `jobfs run --wait` of CallerSocket", "");
    open_input(run, plan);
    open_stream(run, state, plan->out, STDOUT_FILENO);
    open_stream(run, state, plan->err, STDERR_FILENO);
    execute(run, plan, plan->transfer.rules.is_wanted ? enter_scratch(run, plan) : plan->argv[0]);
}

/* By the keeper, which would else take an earlier run's output for this one's. */
static bool open_kept(KeeperRun *run, Stream stream)
{
    Output output = run_output(run, stream);

    if (!run_keeps(run, stream) ||
        (run->kept[stream] = output_open(&output, run->plan->head->uid)) >= 0)
        return true;
    run_fail_output(run);
    return false;
}

static bool start_process(KeeperRun *run)
{
    *run->keeper->setup = report_new();
    pid_t pid = run_has_cgroup(run) ? cgroup_fork_into(&run->cgroup) : -1;
    bool is_in_cgroup = pid >= 0;

    if (!is_in_cgroup)
        pid = fork();
    if (pid == 0)
        become_job(run, is_in_cgroup);
    if (pid < 0) {
        report_explain(run_report(run), END_SETUP_FAILED, errno, "cannot start a process");
        return false;
    }
    run->meter.family.main_pid = pid;
    run->record.processes = (RecordedPids){clock_us(CLOCK_BOOTTIME), 1, {pid}};
    return true;
}

bool spawn_job(KeeperRun *run)
{
    run->kept[STREAM_OUT] = run->kept[STREAM_ERR] = -1;

    bool has_started =
        open_kept(run, STREAM_OUT) && open_kept(run, STREAM_ERR) && start_process(run);
    for (Stream stream = STREAM_OUT; stream <= STREAM_ERR; stream++) {
        if (run->kept[stream] >= 0)
            close(run->kept[stream]);
    }
    return has_started;
}

static _Noreturn void become_transfer_child(const KeeperRun *run, const Plan *plan,
                                            TransferStep *step)
{
    Report *result = run->keeper->setup;
    Transfer transfer = plan->transfer;
    GError *error = NULL;

    prctl(PR_SET_NAME, "jobfs-porter");
    transfer.catalog = dup2(run->catalog, STDIN_FILENO);
    leave_keeper(run);
    if (transfer.catalog < 0 || chdir("/") != 0)
        fail(run, HOLD_CANNOT_RUN, "prepare the transfer of files", "");
    become_owner(run, plan);
    umask(plan->head->umask);
    if (step(&transfer, &error) == 0)
        _exit(0);
    report_explain(result, END_SETUP_FAILED, 0, "%s", error->message);
    result->outcome.error_number = error->code;
    _exit(1);
}

pid_t spawn_transfer_child(KeeperRun *run, const Plan *plan, TransferStep *step)
{
    *run->keeper->setup = report_new();
    pid_t pid = fork();
    if (pid == 0)
        become_transfer_child(run, plan, step);
    return pid;
}
