/* gate NAME: creates NAME.reached, then blocks until NAME.open exists in the current directory.
 * Tests use it to decide when a job ends. It gives up if the directory goes away. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    char reached[PATH_MAX];
    char opened[PATH_MAX];
    char directory[PATH_MAX];
    const char *pause_ms = getenv("GATE_PAUSE_MS");

    if (argc != 2)
        return 2;
    snprintf(reached, sizeof reached, "%s.reached", argv[1]);
    snprintf(opened, sizeof opened, "%s.open", argv[1]);
    close(open(reached, O_WRONLY | O_CREAT, 0666));
    while (access(opened, F_OK) != 0) {
        if (!getcwd(directory, sizeof directory))
            return 1;
        usleep(1000 * (pause_ms ? strtoul(pause_ms, NULL, 10) : 20));
    }
    return 0;
}
