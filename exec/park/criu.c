/* Running criu. It calls a script between its steps, and that asks the keeper through criu's own
 * input and output whether to go on. */
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "conf/backport.h"
#include "exec/park/park.h"

#define FLUSH_PERIOD_MS 20
#define HOOK_FILE "hook"
#define OPTIONS                                                                                    \
    "--no-default-config", "-v1", "--images-dir=.", "--action-script=./hook", "--file-locks",      \
        "--manage-cgroups=ignore"

static const char hook[] = "#!/bin/sh\n"
                           "case $CRTOOLS_SCRIPT_ACTION in post-dump | post-restore)\n"
                           "    echo >/proc/$PPID/fd/1 && read -r yes </proc/$PPID/fd/0 &&\n"
                           "        [ \"$yes\" = y ]\n"
                           "esac\n";

typedef struct {
    int answers[2];
    int questions[2];
    int log;
    pid_t pid;
    bool restores;
} Criu;

bool criu_is_permitted(void)
{
    return access(CRIU_LINK, X_OK) == 0;
}

static _Noreturn void become_criu(const KeeperRun *run, const Criu *criu, const char *program,
                                  const char *folder)
{
    char pid[16];
    sigset_t blocked;

    snprintf(pid, sizeof pid, "%d", run->park.own_pid);
    const char *dump[] = {program, "dump", OPTIONS, "--tree", pid, "--ghost-limit=1G", NULL};
    const char *restore[] = {program, "restore", OPTIONS, "--restore-detached", NULL};

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(criu->answers[0], STDIN_FILENO);
    dup2(criu->questions[1], STDOUT_FILENO);
    dup2(criu->log, STDERR_FILENO);
    /* A shutdown must not cut it off halfway. */
    sigemptyset(&blocked);
    sigaddset(&blocked, SIGTERM);
    sigprocmask(SIG_SETMASK, &blocked, NULL);
    umask(077);
    /* The job is born where criu is. */
    if ((!criu->restores ||
         ((!run_has_cgroup(run) || cgroup_join(&run->cgroup)) && pids_join(&run->record))) &&
        chdir(folder) == 0) {
        close_from(STDERR_FILENO + 1);
        execvp(program, (char **)(criu->restores ? restore : dump));
    }
    dprintf(STDERR_FILENO, "Error (): cannot run %s: %s\n", program, strerror(errno));
    _exit(127);
}

static bool start(KeeperRun *run, Criu *criu)
{
    char program[PATH_MAX] = "";
    char folder[PATH_MAX];

    /* An image is restored even if criu is no longer the method in force. */
    if (readlink(CRIU_LINK, program, sizeof program - 1) < 0)
        strcpy(program, "criu");
    if (!realpath(image_path(run, "").text, folder) || pipe2(criu->answers, O_CLOEXEC) != 0 ||
        pipe2(criu->questions, O_CLOEXEC) != 0 ||
        (criu->log = memfd_create("criu", MFD_CLOEXEC)) < 0 ||
        (criu->pid = namespace_fork(run)) < 0)
        return park_fail(run, errno, "cannot start criu");
    if (criu->pid == 0)
        become_criu(run, criu, program, folder);
    return true;
}

/* The first error is the cause of the others, but for one that criu carries on from. */
static void explain(KeeperRun *run, const Criu *criu)
{
    char text[16384] = "";

    (void)!pread(criu->log, text, sizeof text - 1, 0);
    const char *harmless = strstr(text, "RLIMIT_NOFILE for self");
    const char *error = strstr(harmless ?: text, "Error (");
    error = error ? strstr(error, "): ") : NULL;
    if (error)
        park_fail(run, 0, "criu: %.*s", (int)strcspn(error + 3, "\n"), error + 3);
    else
        park_fail(run, 0, "criu ended without finishing");
}

/* For the moment criu is the keeper's child, and the parent of the hook and of a restored job. */
static bool ask(KeeperRun *run, const Criu *criu, Confirm *confirm)
{
    Family family = {0};

    family_choose(criu->pid, 0);
    family_list(&family);
    if (!criu->restores)
        family_choose(run->park.init, criu->pid);
    for (size_t i = 0; criu->restores && i < family.count; i++)
        if (!family.members[i].parent &&
            namespace_own_pid(family.members[i].pid) != run->park.own_pid)
            family_choose(criu->pid, family.members[i].pid);
    family_clear(&family);

    bool agrees = confirm(run);
    family_choose(run->park.init, 0);
    return agrees;
}

static bool attend(KeeperRun *run, const Criu *criu, Confirm *confirm)
{
    bool was_asked = false;
    bool has_agreed = false;
    int status = -1;
    char question;

    while (waitpid(criu->pid, &status, WNOHANG) == 0) {
        if (park_listen(run, criu->questions[0], FLUSH_PERIOD_MS) &&
            read(criu->questions[0], &question, 1) == 1 && !was_asked) {
            was_asked = true;
            has_agreed = ask(run, criu, confirm);
            (void)!write(criu->answers[1], has_agreed ? "y\n" : "n\n", 2);
        }
        /* A restore may wait for good, for a lock. A dump that is killed may harm the job. */
        if (criu->restores && run->park.must_end)
            kill(run->park.init, SIGKILL);
        if (!criu->restores)
            image_drop_cache(run);
    }
    if (has_agreed && (!criu->restores || status == 0))
        return true;
    if (!was_asked || has_agreed)
        explain(run, criu);
    return false;
}

static bool run_criu(KeeperRun *run, bool restores, Confirm *confirm)
{
    Criu criu = {.answers = {-1, -1}, .questions = {-1, -1}, .log = -1, .restores = restores};
    bool has_worked = start(run, &criu) && attend(run, &criu, confirm);
    int fds[] = {criu.answers[0], criu.answers[1], criu.questions[0], criu.questions[1], criu.log};

    for (size_t i = 0; i < G_N_ELEMENTS(fds); i++)
        close(fds[i]);
    return has_worked;
}

bool criu_dump(KeeperRun *run, Confirm *confirm)
{
    if (!image_write(run, HOOK_FILE, hook, strlen(hook)))
        return false;
    chmod(image_path(run, HOOK_FILE).text, 0700);
    return run_criu(run, false, confirm);
}

bool criu_restore(KeeperRun *run, Confirm *confirm)
{
    return run_criu(run, true, confirm);
}
