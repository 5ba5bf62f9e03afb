/* The messages between the daemon and its file helper, over a stream socket. The helper runs as a
 * user, so the daemon trusts nothing that it sends. */
#pragma once

#include <glib.h>

typedef enum {
    WIRE_BECOME, /* first: the data is a Context */
    WIRE_READ,
    WIRE_GLOB,
    WIRE_STAT,
    WIRE_APPEND,
    WIRE_REPLACE,
    WIRE_RENAME,
    WIRE_RUN,
    WIRE_OPERATIONS,
} WireOperation;

typedef struct {
    /* A request's operation. In a reply 0, or an errno whose message is the data. */
    gint32 code;
    guint64 most; /* bytes that the reply's data may have */
    char **words; /* may be NULL when sent */
    char *data;   /* ends in a NUL when received */
    gsize length;
} WireMessage;

/* Both return 0 or a negative errno. */
int wire_send(int fd, const WireMessage *message);
int wire_receive(int fd, gsize most, WireMessage *message);
void wire_message_clear(WireMessage *message);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WireMessage, wire_message_clear)
