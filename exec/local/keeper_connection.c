/* The daemon's connections to keepers, and the zygote that makes keepers. All the sockets share
 * one epoll descriptor, so a turn of the main loop costs the same however many jobs run. */
#include "exec/local/keeper_connection.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "conf/refusal.h"
#include "exec/keeper/fd_message.h"
#include "exec/keeper/zygote.h"

#define IDLE_KEEPERS_MAX 8
#define EVENTS_PER_TURN 64

struct Links {
    char *state_directory;
    LinkHandler handler;
    int zygote;
    GQueue unserved; /* the far ends of new links, until the zygote's socket takes them */
    guint zygote_source;
    int epoll;
    guint source;
    GHashTable *all;
    GQueue idle; /* the newest first */
};

struct Link {
    Links *links;
    int fd;
    void *user;
    bool is_reusable;
    GByteArray *unsent;
};

static void reaped(G_GNUC_UNUSED GPid pid, G_GNUC_UNUSED int status, G_GNUC_UNUSED void *data)
{
}

/* posix_spawn() does not copy the daemon, and /proc/self/exe is this very program even after its
 * file is replaced. Returns an errno. */
static int spawn_zygote(const Links *links, int socket)
{
    char *argv[] = {(char *)zygote_name, links->state_directory, NULL};
    /* Else every job's process would look up the same symbols again. */
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LD_BIND_NOW", "1", TRUE);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;
    pid_t pid;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, ZYGOTE_FD);
    for (int fd = 0; fd < ZYGOTE_FD; fd++)
        posix_spawn_file_actions_addopen(&actions, fd, "/dev/null", O_RDWR, 0);
    posix_spawnattr_init(&attributes);
    /* sigfillset() leaves out glibc's own two signals, which posix_spawn() would then ignore. */
    memset(&signals, 0xff, sizeof signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

    int failure = posix_spawn(&pid, "/proc/self/exe", &actions, &attributes, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (!failure)
        g_child_watch_add(pid, reaped, NULL);
    return failure;
}

static bool replace_zygote(Links *links)
{
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    if (links->zygote >= 0)
        close(links->zygote);
    links->zygote = ends[0];
    int failure = spawn_zygote(links, ends[1]);
    close(ends[1]);
    errno = failure;
    return !failure;
}

static void watch(Link *link, int operation)
{
    struct epoll_event event = {link->unsent ? EPOLLIN | EPOLLOUT : EPOLLIN, {.ptr = link}};

    epoll_ctl(link->links->epoll, operation, link->fd, &event);
}

static Link *link_new(Links *links, int fd, bool is_reusable, void *user)
{
    Link *link = g_new(Link, 1);

    *link = (Link){.links = links, .fd = fd, .user = user, .is_reusable = is_reusable};
    g_hash_table_add(links->all, link);
    watch(link, EPOLL_CTL_ADD);
    return link;
}

static void link_free(void *data)
{
    Link *link = data;

    watch(link, EPOLL_CTL_DEL);
    close(link->fd);
    g_queue_remove(&link->links->idle, link);
    g_clear_pointer(&link->unsent, g_byte_array_unref);
    g_free(link);
}

static gboolean on_zygote_ready(int zygote, GIOCondition condition, void *data);

/* A link that gets no keeper is closed, which its user hears as the keeper's death. */
static void request_keepers(Links *links)
{
    while (!links->zygote_source && links->unserved.length > 0) {
        FdMessage order = {.fds = {GPOINTER_TO_INT(g_queue_peek_head(&links->unserved))},
                           .fd_count = 1};

        if (!fd_message_send(links->zygote, order)) {
            if (errno == EAGAIN) {
                links->zygote_source =
                    g_unix_fd_add(links->zygote, G_IO_OUT, on_zygote_ready, links);
                return;
            }
            if (replace_zygote(links))
                fd_message_send(links->zygote, order);
        }
        close(GPOINTER_TO_INT(g_queue_pop_head(&links->unserved)));
    }
}

static gboolean on_zygote_ready(G_GNUC_UNUSED int zygote, G_GNUC_UNUSED GIOCondition condition,
                                void *data)
{
    Links *links = data;

    links->zygote_source = 0;
    request_keepers(links);
    return G_SOURCE_REMOVE;
}

Link *link_open(Links *links, void *user)
{
    Link *link = g_queue_pop_head(&links->idle);
    int ends[2];

    if (link) {
        link->user = user;
        return link;
    }
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return NULL;
    g_queue_push_tail(&links->unserved, GINT_TO_POINTER(ends[1]));
    request_keepers(links);
    return link_new(links, ends[0], true, user);
}

Link *link_connect(Links *links, int state, const char *path, void *user)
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
    return link_new(links, fd, false, user);
}

/* If the keeper is gone, all counts as sent: reading will tell. */
static gsize send_some(const Link *link, const void *data, gsize size)
{
    ssize_t sent = send(link->fd, data, size, MSG_DONTWAIT | MSG_NOSIGNAL);

    if (sent < 0)
        return errno == EPIPE || errno == ECONNRESET ? size : 0;
    return (gsize)sent;
}

void link_send(Link *link, const void *data, gsize size)
{
    gsize sent = link->unsent ? 0 : send_some(link, data, size);

    if (sent == size)
        return;
    if (!link->unsent) {
        link->unsent = g_byte_array_new();
        watch(link, EPOLL_CTL_MOD);
    }
    g_byte_array_append(link->unsent, (const guint8 *)data + sent, (guint)(size - sent));
}

static void flush(Link *link)
{
    gsize sent = send_some(link, link->unsent->data, link->unsent->len);

    g_byte_array_remove_range(link->unsent, 0, (guint)sent);
    if (link->unsent->len == 0) {
        g_clear_pointer(&link->unsent, g_byte_array_unref);
        watch(link, EPOLL_CTL_MOD);
    }
}

static void receive(Link *link)
{
    Links *links = link->links;
    void *user = link->user;
    Report report;
    ssize_t size = recv(link->fd, &report, sizeof report, MSG_DONTWAIT);
    bool is_alive = size == sizeof report;

    if (size < 0 && errno == EAGAIN)
        return;
    if (!is_alive || report.kind == REPORT_ENDED) {
        link->user = NULL;
        if (is_alive && link->is_reusable && links->idle.length < IDLE_KEEPERS_MAX)
            g_queue_push_head(&links->idle, link);
        else
            g_hash_table_remove(links->all, link);
    }
    if (user)
        links->handler(user, is_alive ? &report : NULL);
}

static gboolean dispatch(int epoll, G_GNUC_UNUSED GIOCondition condition, G_GNUC_UNUSED void *data)
{
    struct epoll_event events[EVENTS_PER_TURN];
    int count = epoll_wait(epoll, events, EVENTS_PER_TURN, 0);

    /* A link is freed only by its own event, so the later ones stay valid. */
    for (int i = 0; i < count; i++) {
        Link *link = events[i].data.ptr;

        if (link->unsent)
            flush(link);
        receive(link);
    }
    return G_SOURCE_CONTINUE;
}

int links_new(const char *state_directory, LinkHandler handler, Links **links, GError **error)
{
    Links *made = g_new(Links, 1);

    *made = (Links){
        .state_directory = g_strdup(state_directory),
        .handler = handler,
        .zygote = -1,
        .epoll = epoll_create1(EPOLL_CLOEXEC),
        .all = g_hash_table_new_full(NULL, NULL, link_free, NULL),
    };
    if (made->epoll < 0 || !replace_zygote(made)) {
        int result = refuse_errno(error, "cannot start the process that starts jobs");

        links_free(made);
        return result;
    }
    made->source = g_unix_fd_add(made->epoll, G_IO_IN, dispatch, NULL);
    /* Nothing recurses, but GLib would guard against it with four system calls for each report. */
    g_source_set_can_recurse(g_main_context_find_source_by_id(NULL, made->source), TRUE);
    *links = made;
    return 0;
}

void links_free(Links *links)
{
    if (!links)
        return;
    g_clear_handle_id(&links->source, g_source_remove);
    g_clear_handle_id(&links->zygote_source, g_source_remove);
    g_hash_table_unref(links->all);
    while (links->unserved.length > 0)
        close(GPOINTER_TO_INT(g_queue_pop_head(&links->unserved)));
    if (links->zygote >= 0)
        close(links->zygote);
    if (links->epoll >= 0)
        close(links->epoll);
    g_free(links->state_directory);
    g_free(links);
}
