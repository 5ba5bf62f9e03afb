#include "fs/notify/notifier.h"

#include <glib-unix.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "exec/reexec.h"
#include "fs/common/mountpoint.h"

#define RESTART_DELAY_MS 100

struct Notifier {
    const char *mount_path;
    char *device;
    NotifierReady ready;
    void *data;
    pid_t pid;
    int socket;
    guint source; /* watches the socket, or times the next start */
    bool busy;
};

static gboolean start(gpointer data);

static void end_process(Notifier *notifier)
{
    if (notifier->pid == 0)
        return;
    close(notifier->socket);
    kill(notifier->pid, SIGKILL);
    waitpid(notifier->pid, NULL, 0);
    notifier->pid = 0;
}

static gboolean on_answer(int socket, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    Notifier *notifier = data;
    char answer;

    if (read(socket, &answer, 1) == 1) {
        notifier->busy = false;
        notifier->ready(notifier->data, false);
        return G_SOURCE_CONTINUE;
    }
    g_message("the notifier has died; starting another");
    end_process(notifier);
    notifier->source = g_timeout_add(RESTART_DELAY_MS, start, notifier);
    return G_SOURCE_REMOVE;
}

static gboolean start(gpointer data)
{
    Notifier *notifier = data;
    const char *argv[] = {"jobfs", "notifier", notifier->mount_path, notifier->device, NULL};

    notifier->socket = reexec_start(argv, environ, SOCK_SEQPACKET, &notifier->pid);
    if (notifier->socket < 0) {
        g_message("cannot start the notifier: %s", g_strerror(-notifier->socket));
        notifier->source = g_timeout_add_seconds(5, start, notifier);
        return G_SOURCE_REMOVE;
    }
    notifier->source = g_unix_fd_add(notifier->socket, G_IO_IN | G_IO_HUP, on_answer, notifier);
    /* For speed, as in fs/fuse/session.c. */
    g_source_set_can_recurse(g_main_context_find_source_by_id(NULL, notifier->source), TRUE);
    notifier->busy = false;
    notifier->ready(notifier->data, true);
    return G_SOURCE_REMOVE;
}

Notifier *notifier_new(const char *mount_path, NotifierReady ready, void *data)
{
    Notifier *notifier = g_new(Notifier, 1);

    *notifier = (Notifier){
        .mount_path = mount_path,
        .device = g_strdup_printf("%" G_GUINT64_FORMAT, mountpoint_device(AT_FDCWD, mount_path)),
        .ready = ready,
        .data = data};
    notifier->source = g_timeout_add(0, start, notifier);
    return notifier;
}

void notifier_free(Notifier *notifier)
{
    g_source_remove(notifier->source);
    end_process(notifier);
    g_free(notifier->device);
    g_free(notifier);
}

pid_t notifier_pid(const Notifier *notifier)
{
    return notifier->pid;
}

bool notifier_is_ready(const Notifier *notifier)
{
    return notifier->pid > 0 && !notifier->busy;
}

void notifier_send(Notifier *notifier, NoticeKind kind, const char *path)
{
    g_autofree char *packet = g_strdup_printf("%c%s", kind, path);

    /* With one packet under way there is always room. A failure shows as the socket's end. */
    send(notifier->socket, packet, strlen(packet), MSG_DONTWAIT | MSG_NOSIGNAL);
    notifier->busy = true;
}
