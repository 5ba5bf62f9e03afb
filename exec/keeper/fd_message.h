/* Messages that carry descriptors, on a SOCK_SEQPACKET socket. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define FD_MESSAGE_FDS_MAX 2

typedef struct {
    int64_t number;
    int fds[FD_MESSAGE_FDS_MAX];
    unsigned fd_count;
} FdMessage;

/* Never blocks. False with errno set. */
bool fd_message_send(int socket, FdMessage fd_message);
/* False once every sender is gone. Descriptors for which there was no room are missing. */
bool fd_message_receive(int socket, FdMessage *fd_message);
