/* Messages that carry descriptors, on a SOCK_SEQPACKET socket. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define PARCEL_FDS_MAX 2

typedef struct {
    int64_t number;
    int fds[PARCEL_FDS_MAX];
    unsigned fd_count;
} Parcel;

/* Never blocks. False with errno set. */
bool parcel_send(int socket, Parcel parcel);
/* False once every sender is gone. Descriptors for which there was no room are missing. */
bool parcel_receive(int socket, Parcel *parcel);
