/* Passing descriptors between processes. */
#include "exec/keeper/fd_message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(PARCEL_FDS_MAX * sizeof(int))];
    struct msghdr header;
} Envelope;

static struct cmsghdr *envelope_init(Envelope *envelope, Parcel *parcel)
{
    *envelope = (Envelope){
        .data = {&parcel->number, sizeof parcel->number},
        .header = {.msg_iov = &envelope->data,
                   .msg_iovlen = 1,
                   .msg_control = envelope->control,
                   .msg_controllen = sizeof envelope->control},
    };
    return (struct cmsghdr *)envelope->control;
}

bool parcel_send(int socket, Parcel parcel)
{
    Envelope envelope;
    struct cmsghdr *control = envelope_init(&envelope, &parcel);
    size_t size = parcel.fd_count * sizeof(int);

    envelope.header.msg_controllen = CMSG_SPACE(size);
    control->cmsg_len = CMSG_LEN(size);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(control), parcel.fds, size);
    return TEMP_FAILURE_RETRY(sendmsg(socket, &envelope.header, MSG_NOSIGNAL | MSG_DONTWAIT)) > 0;
}

bool parcel_receive(int socket, Parcel *parcel)
{
    Envelope envelope;
    const struct cmsghdr *control = envelope_init(&envelope, parcel);

    if (TEMP_FAILURE_RETRY(recvmsg(socket, &envelope.header, 0)) <= 0)
        return false;
    size_t size = control->cmsg_type == SCM_RIGHTS ? control->cmsg_len - CMSG_LEN(0) : 0;
    memcpy(parcel->fds, CMSG_DATA(control), size);
    parcel->fd_count = (unsigned)(size / sizeof(int));
    return true;
}
