/* Passing descriptors between processes. */
#include "exec/keeper/fd_message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

bool fd_message_send(int socket, FdMessage message)
{
    size_t size = message.fd_count * sizeof(int);
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof message.fds)] = "";
    struct msghdr header = {.msg_iov = &(struct iovec){&message.number, sizeof message.number},
                            .msg_iovlen = 1,
                            .msg_control = space,
                            .msg_controllen = CMSG_SPACE(size)};
    struct cmsghdr *control = header.msg_control;

    *control = (struct cmsghdr){CMSG_LEN(size), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(control), message.fds, size);
    return TEMP_FAILURE_RETRY(sendmsg(socket, &header, MSG_NOSIGNAL | MSG_DONTWAIT)) > 0;
}

bool fd_message_receive(int socket, FdMessage *message)
{
    _Alignas(struct cmsghdr) char space[CMSG_SPACE(sizeof message->fds)] = "";
    struct msghdr header = {.msg_iov = &(struct iovec){&message->number, sizeof message->number},
                            .msg_iovlen = 1,
                            .msg_control = space,
                            .msg_controllen = sizeof space};
    const struct cmsghdr *control = header.msg_control;

    if (TEMP_FAILURE_RETRY(recvmsg(socket, &header, 0)) <= 0)
        return false;
    size_t size = control->cmsg_type == SCM_RIGHTS ? control->cmsg_len - CMSG_LEN(0) : 0;
    memcpy(message->fds, CMSG_DATA(control), size);
    message->fd_count = (unsigned)(size / sizeof(int));
    return true;
}
