#include "exec/keeper/caller_streams.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/un.h>
#include <unistd.h>

#include "exec/keeper/fd_message.h"

int caller_socket(const char *name, int (*attach)(int, __CONST_SOCKADDR_ARG, socklen_t))
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strnlen(name, sizeof address.sun_path - 1);
    int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    memcpy(address.sun_path + 1, name, length);
    length += offsetof(struct sockaddr_un, sun_path) + 1;
    if (fd < 0 || attach(fd, (struct sockaddr *)&address, (socklen_t)length) == 0)
        return fd;
    close(fd);
    return -1;
}

bool caller_check_peer(int socket, struct ucred *peer)
{
    if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, peer, &(socklen_t){sizeof *peer}) != 0)
        return false;
    errno = EACCES;
    return peer->uid == geteuid();
}

static bool receive(int socket, FdMessage *message)
{
    errno = ECONNRESET;
    return fd_message_receive(socket, message);
}

bool caller_take_streams(const char *name)
{
    int first = caller_socket(name, connect);
    FdMessage message;

    if (first < 0 || !caller_check_peer(first, &(struct ucred){0}) || !receive(first, &message))
        return false;

    /* Out of the way of those that are coming. */
    int socket = fcntl(first, F_DUPFD_CLOEXEC, (int)message.number + 1);
    close(first);
    while (socket >= 0 && receive(socket, &message)) {
        if (message.number < 0)
            return message.number != CALLER_TERMINAL || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0;
        errno = EMFILE;
        if (message.fd_count != 1 || dup2(message.fds[0], (int)message.number) < 0)
            return false;
        if (message.fds[0] != message.number)
            close(message.fds[0]);
    }
    return false;
}
