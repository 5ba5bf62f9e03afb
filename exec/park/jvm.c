#include <sys/sendfile.h>
#include <sys/wait.h>
#include <unistd.h>

#include "exec/park/park.h"
#include "exec/privileges.h"

#define COUNTERS_MAX (2 << 20)

static int open_copy(const KeeperRun *run, const char *path, int flags)
{
    char name[64];

    snprintf(name, sizeof name, "jvm-%.40s", strrchr(path, '/') + 1);
    return open(image_path(run, name).text, flags | O_CLOEXEC, 0600);
}

/* With its time, by which a change is told. */
static bool copy(int from, int to)
{
    struct stat file;

    errno = EFBIG;
    return fstat(from, &file) == 0 && sendfile(to, from, NULL, COUNTERS_MAX) == file.st_size &&
           futimens(to, (struct timespec[]){file.st_atim, file.st_mtim}) == 0;
}

bool jvm_save_counters(KeeperRun *run, const char *link, const char *path)
{
    int from = open(link, O_RDONLY | O_CLOEXEC);
    int to = open_copy(run, path, O_WRONLY | O_CREAT | O_TRUNC);
    bool is_saved = copy(from, to) || park_fail(run, errno, "cannot save %s", path);

    close(from);
    close(to);
    return is_saved;
}

/* With the owner's rights, since anybody may have left anything in /tmp. */
void jvm_put_back_counters(const KeeperRun *run, const char *path)
{
    const PlanHead *head = run->plan->head;
    pid_t pid = access(path, F_OK) == 0 ? -1 : fork();

    if (pid == 0) {
        int from = open_copy(run, path, O_RDONLY);

        if (privileges_drop(head->uid, head->gid, run->plan->groups, head->group_count)) {
            mkdir(g_path_get_dirname(path), 0755);
            copy(from, open(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
        }
        _exit(0);
    }
    if (pid > 0)
        waitpid(pid, NULL, 0);
}
