/* A message is a header, its words with a NUL after each, and its data. */
#include "exec/userfile/wire.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "conf/backport.h"

typedef struct {
    gint64 code;
    guint64 most;
    guint64 words_bytes;
    guint64 data_bytes;
} Header;

static int send_all(int fd, const char *bytes, gsize length)
{
    while (length > 0) {
        ssize_t sent = send(fd, bytes, length, MSG_NOSIGNAL);

        if (sent < 0 && errno != EINTR)
            return -errno;
        bytes += MAX(sent, 0);
        length -= (gsize)MAX(sent, 0);
    }
    return 0;
}

static int receive_all(int fd, char *bytes, gsize length)
{
    while (length > 0) {
        ssize_t received = recv(fd, bytes, length, 0);

        if (received == 0)
            return -EPIPE;
        if (received < 0 && errno != EINTR)
            return -errno;
        bytes += MAX(received, 0);
        length -= (gsize)MAX(received, 0);
    }
    return 0;
}

int wire_send(int fd, const WireMessage *message)
{
    g_autoptr(GString) head = g_string_new(NULL);

    for (char **word = message->words; word && *word; word++)
        g_string_append_len(head, *word, (gssize)strlen(*word) + 1);
    Header header = {message->code, message->most, head->len, message->length};
    g_string_prepend_len(head, (const char *)&header, sizeof header);

    int result = send_all(fd, head->str, head->len);
    return result < 0 ? result : send_all(fd, message->data, message->length);
}

int wire_receive(int fd, gsize most, WireMessage *message)
{
    g_autoptr(GPtrArray) words = strv_new();
    Header header = {0};
    int result = receive_all(fd, (char *)&header, sizeof header);

    if (result < 0)
        return result;
    if (header.words_bytes > most || header.data_bytes > most)
        return -EFBIG;
    if (header.code < 0 || header.code > G_MAXINT16)
        return -EPROTO;

    char *block = g_malloc0(header.words_bytes + 1);
    result = receive_all(fd, block, header.words_bytes);
    for (gsize at = 0; at < header.words_bytes; at += strlen(block + at) + 1)
        strv_add(words, block + at);
    g_free(block);
    *message = (WireMessage){
        .code = (gint32)header.code,
        .most = header.most,
        .words = strv_end(words),
        .data = g_malloc0(header.data_bytes + 1),
        .length = header.data_bytes,
    };
    return result < 0 ? result : receive_all(fd, message->data, message->length);
}

void wire_message_clear(WireMessage *message)
{
    g_strfreev(message->words);
    g_free(message->data);
    *message = (WireMessage){0};
}
