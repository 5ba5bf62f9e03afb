/* Passing descriptors between processes. */
#include "exec/keeper/fd_message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(FD_MESSAGE_FDS_MAX * sizeof(int))];
    struct msghdr header;
} Envelope;

static struct cmsghdr *envelope_init(Envelope *envelope, FdMessage *fd_message)
{
    *envelope = (Envelope){
        .data = {&fd_message->number, sizeof fd_message->number},
        .header = {.msg_iov = &envelope->data,
                   .msg_iovlen = 1,
                   .msg_control = envelope->control,
                   .msg_controllen = sizeof envelope->control},
    };
    return (struct cmsghdr *)envelope->control;
}

bool fd_message_send(int socket, FdMessage fd_message)
{
    Envelope envelope;
    struct cmsghdr *control = envelope_init(&envelope, &fd_message);
    size_t size = fd_message.fd_count * sizeof(int);

    envelope.header.msg_controllen = CMSG_SPACE(size);
    control->cmsg_len = CMSG_LEN(size);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(control), fd_message.fds, size);
    return TEMP_FAILURE_RETRY(sendmsg(socket, &envelope.header, MSG_NOSIGNAL | MSG_DONTWAIT)) > 0;
}

bool fd_message_receive(int socket, FdMessage *fd_message)
{
    Envelope envelope;
    const struct cmsghdr *control = envelope_init(&envelope, fd_message);

    if (TEMP_FAILURE_RETRY(recvmsg(socket, &envelope.header, 0)) <= 0)
        return false;
    size_t size = control->cmsg_type == SCM_RIGHTS ? control->cmsg_len - CMSG_LEN(0) : 0;
    memcpy(fd_message->fds, CMSG_DATA(control), size);
    fd_message->fd_count = (unsigned)(size / sizeof(int));
    return true;
}
