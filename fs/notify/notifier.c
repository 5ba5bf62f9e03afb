#include "fs/notify/notifier.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "conf/refusal.h"
#include "fs/cli/command.h"

#define RESTART_DELAY_MS 100

/* This sends the daemon no request, so the daemon may ask it too. 0 if it cannot be told. */
static guint64 device_of(int directory, const char *path)
{
    struct statx status;

    if (statx(directory, path, AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status) < 0)
        return 0;
    return makedev(status.stx_dev_major, status.stx_dev_minor);
}

static int modify(int root, const char *path)
{
    int file = openat(root, path, O_WRONLY | O_TRUNC | O_NOFOLLOW);

    return file < 0 ? file : close(file);
}

static int act(int root, NoticeKind kind, const char *path)
{
    struct statx status;

    switch (kind) {
    case NOTICE_MODIFY:
        return modify(root, path);
    case NOTICE_LOOK_AGAIN:
        return utimensat(root, path, NULL, AT_SYMLINK_NOFOLLOW);
    case NOTICE_MKDIR:
        return mkdirat(root, path, 0755);
    case NOTICE_RMDIR:
        return unlinkat(root, path, AT_REMOVEDIR);
    case NOTICE_SYMLINK:
        return symlinkat("-", root, path);
    case NOTICE_UNLINK:
        return unlinkat(root, path, 0);
    default:
        return statx(root, path, AT_SYMLINK_NOFOLLOW | AT_STATX_DONT_SYNC, 0, &status);
    }
}

/* The root is opened each time, so as not to keep the mount busy. It is checked each time, because
 * after a lazy unmount the path may lead to a tree that would take these calls in earnest. */
static int run_notifier(int argc, char **argv)
{
    char packet[PATH_MAX + 2];
    ssize_t size;

    if (argc != 3)
        return EXIT_USAGE;
    prctl(PR_SET_NAME, "jobfs-notifier");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    while ((size = read(STDIN_FILENO, packet, sizeof packet - 1)) > 0) {
        int root = open(argv[1], O_PATH);
        packet[size] = '\0';
        if (root >= 0) {
            if (device_of(root, "") == g_ascii_strtoull(argv[2], NULL, 10))
                act(root, (NoticeKind)packet[0], packet + 1);
            close(root);
        }
        if (write(STDIN_FILENO, "", 1) < 0)
            break;
    }
    return 0;
}

COMMAND(run_notifier, "notifier", "DIR DEVICE", NULL)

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

static bool spawn(Notifier *notifier, GError **error)
{
    const char *argv[] = {"/proc/self/exe",     "jobfs",          "notifier",
                          notifier->mount_path, notifier->device, NULL};
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return refuse_errno(error, "socketpair") == 0;

    bool started = g_spawn_async_with_fds(NULL, (char **)argv, NULL,
                                          G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_FILE_AND_ARGV_ZERO,
                                          NULL, NULL, &notifier->pid, ends[1], -1, -1, error);
    close(ends[1]);
    if (started)
        notifier->socket = ends[0];
    else
        close(ends[0]);
    return started;
}

static gboolean start(gpointer data)
{
    Notifier *notifier = data;
    g_autoptr(GError) error = NULL;

    if (!spawn(notifier, &error)) {
        g_message("cannot start the notifier: %s", error->message);
        notifier->source = g_timeout_add_seconds(5, start, notifier);
        return G_SOURCE_REMOVE;
    }
    notifier->source = g_unix_fd_add(notifier->socket, G_IO_IN | G_IO_HUP, on_answer, notifier);
    notifier->busy = false;
    notifier->ready(notifier->data, true);
    return G_SOURCE_REMOVE;
}

Notifier *notifier_new(const char *mount_path, NotifierReady ready, void *data)
{
    Notifier *notifier = g_new(Notifier, 1);

    *notifier =
        (Notifier){.mount_path = mount_path,
                   .device = g_strdup_printf("%" G_GUINT64_FORMAT, device_of(AT_FDCWD, mount_path)),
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
