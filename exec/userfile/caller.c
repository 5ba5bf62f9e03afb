/* The daemon's side: starting the helper, asking it, and being rid of it without waiting. */
#include "exec/userfile.h"

#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "conf/backport.h"
#include "conf/refusal.h"
#include "exec/reexec.h"
#include "exec/shortage.h"
#include "exec/userfile/wire.h"

#define MESSAGE_BYTES_MAX 65536
#define MATCHES_BYTES_MAX (256 << 20)
#define RETRIES_PER_SECOND 20

struct UserFiles {
    Context *context;
    GMutex lock; /* for `socket` and `cancelled`, against user_files_cancel() */
    int socket;  /* -1 while there is no helper */
    pid_t helper;
    bool cancelled;
    Budget *budget;
    gsize charged;
};

UserFiles *user_files_new(Context *context)
{
    UserFiles *files = g_new0(UserFiles, 1);

    files->context = context_ref(context);
    files->socket = -1;
    g_mutex_init(&files->lock);
    return files;
}

void user_files_cancel(UserFiles *files)
{
    g_mutex_lock(&files->lock);
    files->cancelled = true;
    if (files->socket >= 0)
        shutdown(files->socket, SHUT_RDWR);
    g_mutex_unlock(&files->lock);
}

/* The main loop reaps it: a helper stuck in the tree dies only once that loop has answered it. */
static void stop_helper(UserFiles *files)
{
    g_mutex_lock(&files->lock);
    if (files->socket >= 0) {
        kill(-files->helper, SIGKILL);
        reexec_reap_later(files->helper);
        close(files->socket);
        files->socket = -1;
    }
    g_mutex_unlock(&files->lock);
}

void user_files_charge(UserFiles *files, Budget *budget)
{
    budget_charge(files->budget, &files->charged, 0);
    files->budget = budget;
}

void user_files_free(UserFiles *files)
{
    if (!files)
        return;
    user_files_charge(files, NULL);
    stop_helper(files);
    context_unref(files->context);
    g_mutex_clear(&files->lock);
    g_free(files);
}

static int start_helper(UserFiles *files, GError **error)
{
    const char *argv[] = {"jobfs", USER_FILE_COMMAND, NULL};
    struct timeval patience = {.tv_sec = USER_FILE_SECONDS_MAX};
    int socket = reexec_start(argv, environ, SOCK_STREAM, &files->helper);

    if (socket < 0)
        return refuse(error, -socket, "cannot start the file helper: %s", g_strerror(-socket));
    setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
    g_mutex_lock(&files->lock);
    files->socket = socket;
    g_mutex_unlock(&files->lock);
    return 0;
}

static bool is_cancelled(UserFiles *files)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&files->lock);

    return files->cancelled;
}

static int exchange(UserFiles *files, const WireMessage *request, const char *subject,
                    WireMessage *reply, GError **error)
{
    int result = is_cancelled(files) ? -ECANCELED : wire_send(files->socket, request);

    if (result == 0)
        result = wire_receive(files->socket, MAX(request->most, MESSAGE_BYTES_MAX), reply);
    if (result == 0)
        return reply->code ? refuse(error, reply->code, "%s", reply->data) : 0;

    stop_helper(files);
    if (is_cancelled(files))
        return refuse(error, ECANCELED, "%s: interrupted", subject);
    if (result == -EAGAIN)
        return refuse(error, ETIMEDOUT, "%s: no answer in %d s", subject, USER_FILE_SECONDS_MAX);
    return refuse(error, result == -EFBIG ? EFBIG : EIO, "%s: the file helper failed: %s", subject,
                  g_strerror(-result));
}

static int ensure_helper(UserFiles *files, const char *subject, GError **error)
{
    if (files->socket >= 0)
        return 0;
    int result = start_helper(files, error);
    if (result < 0)
        return result;

    g_autoptr(GBytes) context = context_encode(files->context);
    g_auto(WireMessage) reply = {0};
    WireMessage request = {.code = WIRE_BECOME};

    request.data = (char *)g_bytes_get_data(context, &request.length);
    result = exchange(files, &request, subject, &reply, error);
    if (result < 0)
        stop_helper(files);
    return result;
}

/* `reply` may be NULL. A shortage that keeps the helper or its command from starting is waited out.
 */
static int ask(UserFiles *files, WireMessage request, WireMessage *reply, GError **error)
{
    g_auto(WireMessage) unwanted = {0};
    const char *subject = request.words[request.code == WIRE_RUN || request.code == WIRE_GLOB];

    reply = reply ?: &unwanted;
    for (guint tries = USER_FILE_SECONDS_MAX * RETRIES_PER_SECOND;; tries--) {
        int result = ensure_helper(files, subject, error);
        bool may_repeat = result < 0 || request.code == WIRE_RUN;

        if (result == 0)
            result = exchange(files, &request, subject, reply, error);
        if (!may_repeat || !is_shortage(-result) || tries == 0 || is_cancelled(files))
            return result;
        g_clear_error(error);
        wire_message_clear(reply);
        g_usleep(G_USEC_PER_SEC / RETRIES_PER_SECOND);
    }
}

#define WORDS(...) ((char **)(const char *[]){__VA_ARGS__, NULL})

static int ask_for_text(UserFiles *files, WireMessage request, char **text, gsize *length,
                        GError **error)
{
    g_auto(WireMessage) reply = {0};
    gsize room = files->budget ? budget_room(files->budget) : G_MAXSIZE;
    bool is_tight = room < request.most;

    request.most = MIN(request.most, room);
    int result = ask(files, request, &reply, error);
    if (result == -EFBIG && is_tight) {
        g_clear_error(error);
        return budget_refuse(files->budget, error);
    }
    if (result < 0)
        return result;
    if (files->budget)
        budget_charge(files->budget, &files->charged, files->charged + reply.length);
    *text = g_steal_pointer(&reply.data);
    if (length)
        *length = reply.length;
    return 0;
}

int user_file_read(UserFiles *files, const char *path, gsize most, char **text, gsize *length,
                   GError **error)
{
    WireMessage request = {.code = WIRE_READ, .most = most, .words = WORDS(path)};

    return ask_for_text(files, request, text, length, error);
}

int user_file_run(UserFiles *files, const char *directory, const char *const *argv, gsize most,
                  char **text, gsize *length, GError **error)
{
    g_autoptr(GPtrArray) builder = strv_new();

    strv_add(builder, directory);
    strv_add_all(builder, (const char **)argv);
    g_auto(GStrv) words = strv_end(builder);
    WireMessage request = {.code = WIRE_RUN, .most = most, .words = words};
    return ask_for_text(files, request, text, length, error);
}

int user_file_glob(UserFiles *files, const char *directory, const char *pattern, char ***paths,
                   GError **error)
{
    g_auto(WireMessage) reply = {0};
    WireMessage request = {
        .code = WIRE_GLOB, .most = MATCHES_BYTES_MAX, .words = WORDS(directory, pattern)};
    int result = ask(files, request, &reply, error);

    if (result == 0)
        *paths = g_steal_pointer(&reply.words);
    return result;
}

bool user_file_exists(UserFiles *files, const char *path)
{
    return ask(files, (WireMessage){.code = WIRE_STAT, .words = WORDS(path)}, NULL, NULL) == 0;
}

int user_file_append(UserFiles *files, const char *path, const char *text, gsize length,
                     GError **error)
{
    return ask(files, (WireMessage){WIRE_APPEND, 0, WORDS(path), (char *)text, length}, NULL,
               error);
}

int user_file_replace(UserFiles *files, const char *path, const char *text, gsize length,
                      GError **error)
{
    return ask(files, (WireMessage){WIRE_REPLACE, 0, WORDS(path), (char *)text, length}, NULL,
               error);
}

int user_file_rename(UserFiles *files, const char *path, const char *new_path, GError **error)
{
    return ask(files, (WireMessage){.code = WIRE_RENAME, .words = WORDS(path, new_path)}, NULL,
               error);
}

static int read_for_submit(void *files, const char *path, gsize most, char **text, gsize *length,
                           GError **error)
{
    return user_file_read(files, path, most, text, length, error);
}

static int glob_for_submit(void *files, const char *directory, const char *pattern, char ***paths,
                           GError **error)
{
    return user_file_glob(files, directory, pattern, paths, error);
}

static int run_for_submit(void *files, const char *directory, const char *const *argv, gsize most,
                          char **text, gsize *length, GError **error)
{
    return user_file_run(files, directory, argv, most, text, length, error);
}

SubmitFiles user_files_for_submit(UserFiles *files)
{
    return (SubmitFiles){read_for_submit, glob_for_submit, run_for_submit, files, files->budget};
}
