#include "fs/fuse/session.h"

#include <glib-unix.h>
#include <linux/fuse.h>
#include <sched.h>
#include <sys/mman.h>

#include "conf/refusal.h"
#include "fs/common/fusermount.h"
#include "fs/fuse/deferral.h"
#include "fs/fuse/request.h"
#include "fs/notify/notices.h"

#define REQUESTS_AT_ONCE 16
#define LINGER_US 60

struct Session {
    Tree *tree;
    struct fuse_session *fuse;
    struct fuse_buf buffer;
    guint source;
    GQueue deferred;
};

static void on_init(void *data G_GNUC_UNUSED, struct fuse_conn_info *connection)
{
    /* The last close is sent in the background. It must not be held back, or the next command of a
     * script could overtake it. */
    connection->max_background = G_MAXUINT16;
    connection->congestion_threshold = G_MAXUINT16;
    connection->want &= ~(unsigned)(FUSE_CAP_AUTO_INVAL_DATA | FUSE_CAP_ASYNC_DIO);
}

/* One use of a file is several requests in a row. Waiting a moment for the next costs less than
 * going to sleep for it, and keeps a step of some long work from coming between them. */
static int receive(Session *session, bool lingers)
{
    gint64 until_us = g_get_monotonic_time() + (lingers ? LINGER_US : 0);
    int size;

    while ((size = fuse_session_receive_buf(session->fuse, &session->buffer)) == -EAGAIN &&
           g_get_monotonic_time() < until_us)
        sched_yield();
    return size;
}

/* Nobody waits for the notifier or for the kernel's forgetting, and jobs may need the CPU. */
static bool was_users_request(const Session *session)
{
    const struct fuse_in_header *header = session->buffer.mem;

    return header->opcode != FUSE_FORGET && header->opcode != FUSE_BATCH_FORGET &&
           !notices_is_notifier(session->tree->notices, (pid_t)header->pid);
}

static gboolean on_readable(int descriptor G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                            gpointer data)
{
    Session *session = data;
    bool lingers = false;

    for (int i = 0; i < REQUESTS_AT_ONCE; i++) {
        int size = receive(session, lingers);
        if (size == -EAGAIN || size == -EINTR)
            break;
        if (size <= 0) {
            session->tree->setup.quit(session->tree->setup.data);
            break;
        }
        lingers = lingers || was_users_request(session);
        deferral_process(session->tree, &session->deferred, &session->buffer);
    }
    return G_SOURCE_CONTINUE;
}

static struct fuse_session *new_fuse_session(Tree *tree)
{
    struct fuse_lowlevel_ops ops = {.init = on_init};
    char *words[] = {"jobfs", "-ofsname=jobfs,subtype=jobfs", "-oallow_other"};
    struct fuse_args arguments = FUSE_ARGS_INIT(tree->setup.shared ? 3 : 2, words);

    names_add_handlers(&ops);
    edits_add_handlers(&ops);
    io_add_handlers(&ops);
    listing_add_handlers(&ops);

    struct fuse_session *fuse = fuse_session_new(&arguments, &ops, sizeof ops, tree);
    fuse_opt_free_args(&arguments);
    return fuse;
}

/* libfuse and fusermount3 give the cause of a failure only on stderr. */
static int mount_fuse(struct fuse_session *fuse, const char *path, GError **error)
{
    int log = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    int complaints = memfd_create("stderr", MFD_CLOEXEC);
    char complaint[1024] = "";

    dup2(complaints, STDERR_FILENO);
    bool is_mounted = fuse_session_mount(fuse, path) == 0;
    dup2(log, STDERR_FILENO);
    if (pread(complaints, complaint, sizeof complaint - 1, 0) > 0)
        g_message("%s", g_strchomp(complaint));
    close(complaints);
    close(log);
    return is_mounted ? 0 : fusermount_refuse(error, "cannot mount", path, complaint);
}

int session_open(Tree *tree, Session **session, GError **error)
{
    struct fuse_session *fuse = new_fuse_session(tree);
    int result = fuse ? mount_fuse(fuse, tree->setup.mount_path, error)
                      : refuse(error, EIO, "libfuse cannot make a session");

    if (result < 0) {
        g_clear_pointer(&fuse, fuse_session_destroy);
        return result;
    }

    int descriptor = fuse_session_fd(fuse);
    tree->fuse = fuse;
    fcntl(descriptor, F_SETFD, FD_CLOEXEC);
    g_unix_set_fd_nonblocking(descriptor, TRUE, NULL);
    *session = g_new(Session, 1);
    **session = (Session){.tree = tree, .fuse = fuse};
    (*session)->source = g_unix_fd_add(descriptor, G_IO_IN | G_IO_ERR, on_readable, *session);
    /* Nothing recurses, but GLib would guard against it with four system calls for each request. */
    g_source_set_can_recurse(g_main_context_find_source_by_id(NULL, (*session)->source), TRUE);
    return 0;
}

void session_close(Session *session)
{
    g_source_remove(session->source);
    deferral_clear(&session->deferred);
    fuse_session_unmount(session->fuse);
    fuse_session_destroy(session->fuse);
    free(session->buffer.mem);
    g_free(session);
}
