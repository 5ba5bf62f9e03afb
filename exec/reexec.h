/* The one way for the program to run itself again, as the zygote, the notifier or a file helper. */
#pragma once

#include <sys/types.h>

/* The child's end of the socket. */
#define REEXEC_FD 3

/* The child starts in / and in a session of its own, with default signals and /dev/null as its
 * standard files. Gives our end of a new socket of that type, or a negative errno. */
int reexec_start(const char *const *argv, char *const *environment, int socket_type, pid_t *pid);
/* Leaves the child to the main loop, which reaps it when it ends. */
void reexec_reap_later(pid_t pid);
