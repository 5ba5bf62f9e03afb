/* The helper: it becomes the user, and then does what it is asked with ordinary blocking calls. */
#include "exec/userfile.h"

#include <fcntl.h>
#include <glob.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "conf/backport.h"
#include "conf/refusal.h"
#include "exec/privileges.h"
#include "exec/reexec.h"
#include "exec/userfile/wire.h"

#define COMPLAINT_BYTES 400

typedef int Operation(const WireMessage *request, WireMessage *reply, GError **error);

static Context *user;

/* When the daemon dies or cancels, the helper may be waiting for a FIFO or a command. */
static void *end_with_caller(G_GNUC_UNUSED void *data)
{
    struct pollfd caller = {.fd = REEXEC_FD, .events = POLLRDHUP};

    while (poll(&caller, 1, -1) <= 0)
        ;
    kill(-getpid(), SIGKILL);
    return NULL;
}

static int become(const WireMessage *request, G_GNUC_UNUSED WireMessage *reply, GError **error)
{
    g_autoptr(GBytes) bytes = g_bytes_new(request->data, request->length);
    int result = context_decode(bytes, &user, error);

    if (result < 0)
        return result;
    GThread *watcher = g_thread_try_new("caller", end_with_caller, NULL, NULL);
    if (!watcher)
        return refuse(error, EAGAIN, "the file helper cannot start a thread");
    g_thread_unref(watcher);
    umask(user->umask);
    if (!privileges_drop(user->uid, user->gid, user->groups, user->group_count))
        return refuse_errno(error, "cannot act as user %u", user->uid);
    return 0;
}

int user_file_slurp(int fd, const char *name, gsize most, GString *text, GError **error)
{
    char block[65536];

    for (ssize_t length; (length = read(fd, block, sizeof block)) != 0;) {
        if (length < 0)
            return refuse_errno(error, "%s", name);
        if (text->len + (gsize)length > most)
            return refuse(error, EFBIG, "%s gives more than %zu bytes", name, most);
        g_string_append_len(text, block, length);
    }
    return 0;
}

/* Closes `fd`. */
static int reply_with(int fd, const char *name, gsize most, WireMessage *reply, GError **error)
{
    GString *text = g_string_new(NULL);
    int result = user_file_slurp(fd, name, most, text, error);

    close(fd);
    reply->length = text->len;
    reply->data = g_string_free(text, FALSE);
    return result;
}

static int read_file(const WireMessage *request, WireMessage *reply, GError **error)
{
    const char *path = request->words[0];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

    return fd < 0 ? refuse_errno(error, "%s", path)
                  : reply_with(fd, path, request->most, reply, error);
}

static int match(const WireMessage *request, WireMessage *reply, GError **error)
{
    glob_t found = {0};

    if (chdir(request->words[0]) < 0)
        return refuse_errno(error, "%s", request->words[0]);
    int code = glob(request->words[1], GLOB_MARK, NULL, &found);
    reply->words = code == 0 ? g_strdupv(found.gl_pathv) : NULL;
    globfree(&found);
    if (code != 0 && code != GLOB_NOMATCH)
        return refuse(error, EIO, "cannot list what %s matches", request->words[1]);
    return 0;
}

static int stat_file(const WireMessage *request, WireMessage *reply G_GNUC_UNUSED, GError **error)
{
    struct stat found;

    return stat(request->words[0], &found) < 0 ? refuse_errno(error, "%s", request->words[0]) : 0;
}

/* Closes `fd`. A short write is repeated so that the cause shows. */
static int write_data(int fd, const WireMessage *request, GError **error)
{
    int result = fd < 0 ? refuse_errno(error, "%s", request->words[0]) : 0;

    for (gsize done = 0; result == 0 && done < request->length;) {
        ssize_t written = write(fd, request->data + done, request->length - done);

        if (written < 0)
            result = refuse_errno(error, "%s", request->words[0]);
        done += (gsize)written;
    }
    /* EINVAL: a FIFO or a device has nothing to sync. */
    if (result == 0 && fsync(fd) < 0 && errno != EINVAL)
        result = refuse_errno(error, "%s", request->words[0]);
    if (fd >= 0 && close(fd) < 0 && result == 0)
        result = refuse_errno(error, "%s", request->words[0]);
    return result;
}

/* O_NONBLOCK: a FIFO that nobody has open is an error. A slow reader is waited for. */
static int append(const WireMessage *request, G_GNUC_UNUSED WireMessage *reply, GError **error)
{
    int flags = O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NOCTTY | O_NONBLOCK;
    int fd = open(request->words[0], flags, 0666);

    if (fd >= 0)
        fcntl(fd, F_SETFL, O_APPEND);
    return write_data(fd, request, error);
}

static int replace(const WireMessage *request, G_GNUC_UNUSED WireMessage *reply, GError **error)
{
    const char *path = request->words[0];
    g_autofree char *scratch = g_strconcat(path, ".XXXXXX", NULL);
    int fd = g_mkstemp_full(scratch, O_WRONLY | O_CLOEXEC, 0666);
    int result = write_data(fd, request, error);

    if (result == 0 && rename(scratch, path) < 0)
        result = refuse_errno(error, "%s", path);
    if (result < 0 && fd >= 0)
        unlink(scratch);
    return result;
}

static int rename_file(const WireMessage *request, G_GNUC_UNUSED WireMessage *reply, GError **error)
{
    if (rename(request->words[0], request->words[1]) < 0)
        return refuse_errno(error, "%s", request->words[0]);
    return 0;
}

static void prepare_command(void *complaints)
{
    dup2(*(int *)complaints, STDERR_FILENO);
    for (guint resource = 0; resource < RLIM_NLIMITS; resource++)
        setrlimit(resource, &user->rlimits[resource]);
}

static int await_command(GPid pid, const char *name, int complaints, GError **error)
{
    char complaint[COMPLAINT_BYTES + 1] = "";
    int status = 0;

    waitpid(pid, &status, 0);
    if (status == 0)
        return 0;
    bool complained = pread(complaints, complaint, COMPLAINT_BYTES, 0) > 0;
    return refuse(error, EINVAL, "%s ended with %s %d%s%s", name,
                  WIFEXITED(status) ? "status" : "signal",
                  WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status),
                  complained ? ": " : "", g_strchomp(complaint));
}

static int run(const WireMessage *request, WireMessage *reply, GError **error)
{
    const char *const *argv = (const char *const *)request->words + 1;
    g_autoptr(GError) problem = NULL;
    int complaints = memfd_create("stderr", MFD_CLOEXEC);
    int output;
    GPid pid;
    int result;

    if (g_spawn_async_with_pipes(request->words[0], (char **)argv, user->environment,
                                 G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_DO_NOT_REAP_CHILD,
                                 prepare_command, &complaints, &pid, NULL, &output, NULL,
                                 &problem)) {
        result = reply_with(output, argv[0], request->most, reply, error);
        if (result == 0)
            result = await_command(pid, argv[0], complaints, error);
    } else {
        result = refuse(
            error, g_error_matches(problem, G_SPAWN_ERROR, G_SPAWN_ERROR_FORK) ? EAGAIN : EINVAL,
            "%s", problem->message);
    }
    close(complaints);
    return result;
}

static int answer(const WireMessage *request)
{
    static Operation *const operations[WIRE_OPERATIONS] = {
        [WIRE_BECOME] = become,      [WIRE_READ] = read_file, [WIRE_GLOB] = match,
        [WIRE_STAT] = stat_file,     [WIRE_APPEND] = append,  [WIRE_REPLACE] = replace,
        [WIRE_RENAME] = rename_file, [WIRE_RUN] = run,
    };
    g_auto(WireMessage) reply = {0};
    g_autoptr(GError) error = NULL;

    if (request->code >= WIRE_OPERATIONS || (request->code == WIRE_BECOME) != !user)
        return -EPROTO;
    if (operations[request->code](request, &reply, &error) == 0)
        return wire_send(REEXEC_FD, &reply);
    return wire_send(REEXEC_FD, &(WireMessage){.code = error->code,
                                               .data = error->message,
                                               .length = strlen(error->message)});
}

int user_file_serve(G_GNUC_UNUSED int argc, G_GNUC_UNUSED char **argv)
{
    if (getsid(0) != getpid() || fcntl(REEXEC_FD, F_SETFD, FD_CLOEXEC) < 0) {
        fputs("jobfs: only jobfs itself starts this command\n", stderr);
        return 1;
    }
    close_from(REEXEC_FD + 1);
    for (;;) {
        g_auto(WireMessage) request = {0};

        if (wire_receive(REEXEC_FD, G_MAXSSIZE, &request) < 0 || answer(&request) < 0)
            return 0;
    }
}
