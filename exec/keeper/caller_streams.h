/* How a job comes by the descriptors of the `jobfs run --wait` that waits for it. They never pass
 * through the daemon: the job's own process fetches them, from a socket in the abstract namespace,
 * and each side deals only with its own user.
 *
 * The caller sends an FdMessage with the highest number that follows, one with each descriptor and
 * its number in rising order, and one with a CallerEnd. */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

typedef enum {
    CALLER_PLAIN = -1,
    CALLER_TERMINAL = -2, /* descriptor 0 is to be the job's controlling terminal */
} CallerEnd;

/* A socket on which `attach` (bind or connect) has succeeded; else -1 with errno set. */
int caller_socket(const char *name, int (*attach)(int, __CONST_SOCKADDR_ARG, socklen_t));
/* False, with errno set, unless the other side is this user. */
bool caller_check_peer(int socket, struct ucred *peer);
/* For a session leader that has no descriptor above 2 to keep. False with errno set. */
bool caller_take_streams(const char *name);
