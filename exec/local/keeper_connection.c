/* The daemon's connections to keepers, and the zygote that makes keepers. All the sockets share
 * one epoll descriptor, so a turn of the main loop costs the same however many jobs run. */
#include "exec/local/keeper_connection.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "conf/refusal.h"
#include "exec/keeper/fd_message.h"
#include "exec/keeper/zygote.h"
#include "exec/reexec.h"

#define IDLE_KEEPERS_MAX 8
#define EVENTS_PER_TURN 64

struct Keepers {
    char *state_directory;
    ReportHandler handler;
    int zygote;
    GQueue unserved; /* the far ends of new connections, until the zygote's socket takes them */
    guint zygote_source;
    int epoll;
    guint source;
    GHashTable *all;
    GQueue idle; /* the newest first */
};

struct Connection {
    Keepers *keepers;
    int fd;
    void *user;
    bool is_reusable;
    GByteArray *unsent;
};

static bool replace_zygote(Keepers *keepers)
{
    const char *argv[] = {zygote_name, keepers->state_directory, NULL};
    /* Else every job's process would look up the same symbols again. */
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LD_BIND_NOW", "1", TRUE);
    pid_t pid;
    int socket = reexec_start(argv, environment, SOCK_SEQPACKET, &pid);

    if (socket < 0) {
        errno = -socket;
        return false;
    }
    reexec_reap_later(pid);
    if (keepers->zygote >= 0)
        close(keepers->zygote);
    keepers->zygote = socket;
    return true;
}

static void watch(Connection *connection, int operation)
{
    struct epoll_event event = {connection->unsent ? EPOLLIN | EPOLLOUT : EPOLLIN,
                                {.ptr = connection}};

    epoll_ctl(connection->keepers->epoll, operation, connection->fd, &event);
}

static Connection *connection_new(Keepers *keepers, int fd, bool is_reusable, void *user)
{
    Connection *connection = g_new(Connection, 1);

    *connection =
        (Connection){.keepers = keepers, .fd = fd, .user = user, .is_reusable = is_reusable};
    g_hash_table_add(keepers->all, connection);
    watch(connection, EPOLL_CTL_ADD);
    return connection;
}

static void connection_free(void *data)
{
    Connection *connection = data;

    watch(connection, EPOLL_CTL_DEL);
    close(connection->fd);
    g_queue_remove(&connection->keepers->idle, connection);
    g_clear_pointer(&connection->unsent, g_byte_array_unref);
    g_free(connection);
}

static gboolean on_zygote_ready(int zygote, GIOCondition condition, void *data);

/* A connection that gets no keeper is closed, which its user hears as the keeper's death. */
static void request_keepers(Keepers *keepers)
{
    while (!keepers->zygote_source && keepers->unserved.length > 0) {
        FdMessage order = {.fds = {GPOINTER_TO_INT(g_queue_peek_head(&keepers->unserved))},
                           .fd_count = 1};

        if (!fd_message_send(keepers->zygote, order)) {
            if (errno == EAGAIN) {
                keepers->zygote_source =
                    g_unix_fd_add(keepers->zygote, G_IO_OUT, on_zygote_ready, keepers);
                return;
            }
            if (replace_zygote(keepers))
                fd_message_send(keepers->zygote, order);
        }
        close(GPOINTER_TO_INT(g_queue_pop_head(&keepers->unserved)));
    }
}

static gboolean on_zygote_ready(G_GNUC_UNUSED int zygote, G_GNUC_UNUSED GIOCondition condition,
                                void *data)
{
    Keepers *keepers = data;

    keepers->zygote_source = 0;
    request_keepers(keepers);
    return G_SOURCE_REMOVE;
}

Connection *connection_open(Keepers *keepers, void *user)
{
    Connection *connection = g_queue_pop_head(&keepers->idle);
    int ends[2];

    if (connection) {
        connection->user = user;
        return connection;
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    g_queue_push_tail(&keepers->unserved, GINT_TO_POINTER(ends[1]));
    request_keepers(keepers);
    return connection_new(keepers, ends[0], true, user);
}

Connection *connection_reopen(Keepers *keepers, int state, const char *path, void *user)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return NULL;
    /* The state directory's own path may be too long for an address. */
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/%.63s", state, path);
    if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0) {
        int cause = errno;

        close(fd);
        errno = cause;
        return NULL;
    }
    return connection_new(keepers, fd, false, user);
}

/* If the keeper is gone, all counts as sent: reading will tell. */
static gsize send_some(const Connection *connection, const void *data, gsize size)
{
    ssize_t sent = send(connection->fd, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);

    if (sent < 0)
        return errno == EPIPE || errno == ECONNRESET ? size : 0;
    return (gsize)sent;
}

void connection_send(Connection *connection, const void *data, gsize size)
{
    gsize sent = connection->unsent ? 0 : send_some(connection, data, size);

    if (sent == size)
        return;
    if (!connection->unsent) {
        connection->unsent = g_byte_array_new();
        watch(connection, EPOLL_CTL_MOD);
    }
    g_byte_array_append(connection->unsent, (const guint8 *)data + sent, (guint)(size - sent));
}

static void flush(Connection *connection)
{
    gsize sent = send_some(connection, connection->unsent->data, connection->unsent->len);

    g_byte_array_remove_range(connection->unsent, 0, (guint)sent);
    if (connection->unsent->len == 0) {
        g_clear_pointer(&connection->unsent, g_byte_array_unref);
        watch(connection, EPOLL_CTL_MOD);
    }
}

static void receive(Connection *connection)
{
    Keepers *keepers = connection->keepers;
    void *user = connection->user;
    Report report;
    ssize_t size = recv(connection->fd, &report, sizeof report, MSG_DONTWAIT);
    bool is_alive = size == sizeof report;

    if (size < 0 && errno == EAGAIN)
        return;
    if (!is_alive || report.kind == REPORT_ENDED) {
        connection->user = NULL;
        if (is_alive && connection->is_reusable && keepers->idle.length < IDLE_KEEPERS_MAX)
            g_queue_push_head(&keepers->idle, connection);
        else
            g_hash_table_remove(keepers->all, connection);
    }
    if (user)
        keepers->handler(user, is_alive ? &report : NULL);
}

static gboolean dispatch(int epoll, G_GNUC_UNUSED GIOCondition condition, G_GNUC_UNUSED void *data)
{
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(epoll, events, EVENTS_PER_TURN, 0);

    /* A connection is freed only by its own event, so the later ones stay valid. */
    for (int i = 0; i < count; i++) {
        Connection *connection = events[i].data.ptr;

        if (connection->unsent)
            flush(connection);
        receive(connection);
    }
    return G_SOURCE_CONTINUE;
}

int keepers_new(const char *state_directory, ReportHandler handler, Keepers **keepers,
                GError **error)
{
    Keepers *made = g_new(Keepers, 1);

    *made = (Keepers){
        .state_directory = g_strdup(state_directory),
        .handler = handler,
        .zygote = -1,
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .all = g_hash_table_new_full(NULL, NULL, connection_free, NULL),
    };
    if (made->epoll < 0 || !replace_zygote(made)) {
        int result = refuse_errno(error, "cannot start the process that starts jobs");

        keepers_free(made);
        return result;
    }
    made->source = g_unix_fd_add(made->epoll, G_IO_IN, dispatch, NULL);
    /* Nothing recurses, but GLib would guard against it with four system calls for each report. */
    g_source_set_can_recurse(g_main_context_find_source_by_id(NULL, made->source), TRUE);
    *keepers = made;
    return 0;
}

void keepers_free(Keepers *keepers)
{
    if (!keepers)
        return;
    g_clear_handle_id(&keepers->source, g_source_remove);
    g_clear_handle_id(&keepers->zygote_source, g_source_remove);
    g_hash_table_unref(keepers->all);
    while (keepers->unserved.length > 0)
        close(GPOINTER_TO_INT(g_queue_pop_head(&keepers->unserved)));
    if (keepers->zygote >= 0)
        close(keepers->zygote);
    if (keepers->epoll >= 0)
        close(keepers->epoll);
    g_free(keepers->state_directory);
    g_free(keepers);
}
