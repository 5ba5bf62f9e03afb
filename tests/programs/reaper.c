/* reaper FILE COMMAND...: runs the command, and adopts every process that it orphans. Those that
 * have not ended $TEST_GRACE seconds after it are listed in FILE, and killed. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static int all_end_within(long centiseconds)
{
    for (pid_t pid; (pid = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (pid == 0 && centiseconds-- <= 0)
            return 0;
        if (pid == 0)
            usleep(10000);
    }
    return 1;
}

static void kill_children(const char *report)
{
    char line[200];
    int pid;

    snprintf(line, sizeof line, "exec ps -o pid=,args= --ppid %d", getpid());
    FILE *children = popen(line, "r");
    FILE *out = fopen(report, "a");
    for (char *row = NULL; getline(&row, &(size_t){0}, children) > 0; free(row), row = NULL) {
        if (sscanf(row, "%d %199[^\n]", &pid, line) != 2 || !strncmp(line, "ps -o pid=,", 11))
            continue;
        fprintf(out, "process %d %s\n", pid, line);
        kill(pid, SIGKILL);
    }
    fclose(out);
    pclose(children);
}

int main(int argc, char **argv)
{
    const char *grace = getenv("TEST_GRACE");
    int status = 0;

    if (argc < 3 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
        return 2;

    pid_t command = fork();
    if (command == 0) {
        execvp(argv[2], argv + 2);
        perror(argv[2]);
        _exit(127);
    }
    while (command > 0 && wait(&status) != command)
        continue;
    /* Each round orphans the next generation. */
    for (int round = 0; round < 20 && !all_end_within(round ? 10 : atol(grace ?: "20") * 100);
         round++)
        kill_children(argv[1]);
    return command < 0 ? 2 : WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
