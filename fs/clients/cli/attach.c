#include "fs/clients/cli/attach.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "conf/attributes.h"
#include "conf/jobid.h"
#include "conf/refusal.h"
#include "conf/text.h"
#include "exec/keeper/caller_streams.h"
#include "fs/clients/cli/client.h"
#include "fs/clients/cli/streams.h"
#include "fs/common/command.h"

/* How long it waits for a daemon to come back, once the job has no process. */
#define PATIENCE_S 20
#define RETRY_MS 100

struct Attach {
    char *tree, *id, *name;
    Streams *streams;
    int listener;
    int file; /* of attach/; -1 while there is no daemon */
    GString *unread;
    gint64 give_up_us;

    guint starts;
    pid_t group;      /* of the job's processes; 0 if it is not known */
    int interruption; /* the signal that asked for the job's end */
    bool is_removed;
    char *end; /* the last line of attach/ */
    GError *failure;
};

enum {
    ATTACH_FILE = STREAMS_POLLED,
    LISTENER,
    POLLED
};

static const int passed_on[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM,
                                SIGUSR1, SIGUSR2, SIGTSTP, SIGWINCH};
static volatile sig_atomic_t caught[NSIG];

int attach_new(const char *tree, Attach **attach, GError **error)
{
    g_autoptr(Attach) made = g_new(Attach, 1);
    g_autofree char *random = g_uuid_string_random();

    *made = (Attach){.tree = g_strdup(tree),
                     .name = g_strconcat("jobfs-", random, NULL),
                     .listener = -1,
                     .file = -1,
                     .unread = g_string_new(NULL)};

    int result = streams_open(&made->streams, error);
    if (result < 0)
        return result;
    made->listener = caller_socket(made->name, bind);
    if (made->listener < 0 || listen(made->listener, SOMAXCONN) != 0)
        return refuse_errno(error, "cannot make a socket for the job's streams");
    *attach = g_steal_pointer(&made);
    return 0;
}

static void close_file(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void attach_free(Attach *attach)
{
    if (attach->streams)
        streams_close(attach->streams, NULL);
    close_file(&attach->listener);
    close_file(&attach->file);
    g_string_free(attach->unread, TRUE);
    g_clear_error(&attach->failure);
    g_free(attach->tree);
    g_free(attach->id);
    g_free(attach->name);
    g_free(attach->end);
    g_free(attach);
}

void attach_describe(const Attach *attach, Ad *ad)
{
    const char *outer = g_getenv("JOBFS_JOB");

    ad_set_string(ad, ATTR_CallerSocket, attach->name);
    if (outer && job_id_parse(outer, &(JobId){0}))
        ad_set_string(ad, ATTR_CallerJob, outer);
}

static int open_file(Attach *attach, GError **error)
{
    g_autofree char *path = g_build_filename(attach->tree, "attach", attach->id, NULL);

    attach->file = open(path, O_RDONLY | O_CLOEXEC);
    return attach->file < 0 ? client_refusal(attach->tree, "attach", error) : 0;
}

int attach_open(Attach *attach, const char *id, GError **error)
{
    attach->id = g_strdup(id);
    return open_file(attach, error);
}

/* NULL if it has none. */
static char *read_attribute(const Attach *attach, const char *name)
{
    g_autofree char *file = g_build_filename("jobs", attach->id, name, NULL);
    char *value = NULL;

    client_read_value(attach->tree, file, &value, NULL);
    if (g_strcmp0(value, "undefined") == 0 || g_strcmp0(value, "") == 0)
        g_clear_pointer(&value, g_free);
    return value;
}

static bool write_file(const Attach *attach, const char *name, const char *text)
{
    g_autofree char *file = g_build_filename("jobs", attach->id, name, NULL);

    return attach->file >= 0 && client_write(attach->tree, file, text, NULL) == 0;
}

G_GNUC_PRINTF(2, 3) static void say(Attach *attach, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    g_autofree char *text = g_strdup_vprintf(format, values);
    va_end(values);

    g_autofree char *safe = text_safe(text);
    if (attach->streams)
        streams_release_terminal(attach->streams);
    fprintf(stderr, "jobfs: job %s%s\n", attach->id, safe);
}

static bool signal_group(const Attach *attach, int signal)
{
    return attach->group > 1 && kill(-attach->group, signal) == 0;
}

/* Every process gets the signal, as from a terminal, and SIGKILL after the grace time. */
static void interrupt(Attach *attach, int signal)
{
    g_autofree char *number = g_strdup_printf("%d", signal);
    g_autofree char *order = g_strdup_printf("remove its caller got signal %d", signal);

    /* The second Ctrl-C. Other signals come twice by themselves, as from timeout. */
    if (attach->interruption) {
        if (signal == SIGINT && attach->is_removed && signal_group(attach, SIGKILL))
            attach->end = attach->end ?: g_strdup("");
        return;
    }
    attach->interruption = signal;
    write_file(attach, ATTR_RemoveKillSig, number);
    attach->is_removed = write_file(attach, "ctl", order);
    if (!attach->is_removed) {
        signal_group(attach, signal);
        attach->end = attach->end ?: g_strdup("");
    }
}

static void stop_with_job(Attach *attach)
{
    bool is_suspended = write_file(attach, "ctl", "suspend");

    streams_release_terminal(attach->streams);
    raise(SIGSTOP);
    if (is_suspended)
        write_file(attach, "ctl", "continue");
}

static void pass_on(Attach *attach, int signal)
{
    if (signal == SIGWINCH)
        streams_resize(attach->streams);
    else if (signal == SIGTSTP)
        stop_with_job(attach);
    else if (signal == SIGUSR1 || signal == SIGUSR2)
        write_file(attach, "ctl", signal == SIGUSR1 ? "signal USR1" : "signal USR2");
    else
        interrupt(attach, signal);
}

static void note_signal(int signal)
{
    caught[signal] = 1;
}

/* One that is ignored, as under nohup, stays so. */
static void catch_signals(sigset_t *set)
{
    sigemptyset(set);
    for (guint i = 0; i < G_N_ELEMENTS(passed_on); i++) {
        struct sigaction before;
        if (sigaction(passed_on[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(passed_on[i], &(struct sigaction){.sa_handler = note_signal}, NULL);
        sigaddset(set, passed_on[i]);
    }
    signal(SIGPIPE, SIG_IGN);
}

static bool may_start_again(Attach *attach)
{
    g_autofree char *reason = read_attribute(attach, ATTR_VacateReason);
    g_autofree char *command = read_attribute(attach, "command");
    const char *cause = reason ?: "its own attributes ask for that";

    if (streams_rewind(attach->streams, command, &attach->failure) < 0) {
        g_prefix_error(&attach->failure, "job %s must start again (%s), but ", attach->id, cause);
        return false;
    }
    say(attach, " starts again from the beginning: %s", cause);
    return true;
}

static void hand_over(Attach *attach)
{
    int socket = accept4(attach->listener, NULL, NULL, SOCK_CLOEXEC);
    struct ucred peer;

    if (socket >= 0 && caller_check_peer(socket, &peer) && !attach->interruption &&
        (attach->starts == 0 || may_start_again(attach)) && streams_send(attach->streams, socket)) {
        attach->starts++;
        attach->group = peer.pid;
    }
    close_file(&socket);
}

static void read_news(Attach *attach)
{
    char buffer[4096];
    ssize_t count = read(attach->file, buffer, sizeof buffer);
    GString *text = attach->unread;

    if (count <= 0 && (count == 0 || errno != EINTR)) {
        close_file(&attach->file);
        g_string_truncate(text, 0);
        attach->give_up_us = 0;
        say(attach, ": the daemon has gone; waiting for the tree to be mounted again");
    }
    g_string_append_len(text, buffer, MAX(count, 0));
    for (char *end; (end = strchr(text->str, '\n')); g_string_erase(text, 0, end + 1 - text->str)) {
        *end = '\0';
        if (g_str_has_prefix(text->str, "waiting "))
            say(attach, " waits: %s", strchr(text->str, ' ') + 1);
        else if (!attach->end)
            attach->end = g_strdup(text->str);
    }
}

/* The same id in another queue is another job. */
static void attach_again(Attach *attach)
{
    g_autofree char *name = read_attribute(attach, ATTR_CallerSocket);
    gint64 now_us = g_get_monotonic_time();

    if (g_strcmp0(name, attach->name) == 0 && open_file(attach, NULL) == 0)
        return;
    if (attach->group && !signal_group(attach, 0))
        attach->group = 0;
    if (attach->group || !attach->give_up_us)
        attach->give_up_us = now_us + PATIENCE_S * (gint64)G_USEC_PER_SEC;
    if (now_us > attach->give_up_us && !attach->failure)
        refuse(&attach->failure, ENOTCONN,
               "job %s: no daemon has answered at %s for %d s, so its result is not known",
               attach->id, attach->tree, PATIENCE_S);
}

static void take_turn(Attach *attach, const sigset_t *signals)
{
    struct pollfd polled[POLLED] = {
        [ATTACH_FILE] = {attach->file, POLLIN, 0}, [LISTENER] = {attach->listener, POLLIN, 0}};
    int timeout_ms = streams_prepare(attach->streams, polled);
    bool has_signal = false;
    sigset_t before;

    if (attach->file < 0)
        timeout_ms = RETRY_MS;
    /* They are blocked only here, so that one also ends a write that a slow reader holds up. */
    sigprocmask(SIG_BLOCK, signals, &before);
    for (guint i = 0; i < G_N_ELEMENTS(passed_on); i++)
        has_signal = has_signal || caught[passed_on[i]];
    if (!has_signal)
        ppoll(polled, POLLED, timeout_ms < 0 ? NULL : &(struct timespec){0, timeout_ms * 1000000L},
              &before);
    sigprocmask(SIG_SETMASK, &before, NULL);

    for (guint i = 0; i < G_N_ELEMENTS(passed_on); i++)
        if (caught[passed_on[i]]) {
            caught[passed_on[i]] = 0;
            pass_on(attach, passed_on[i]);
            return;
        }
    streams_relay(attach->streams, polled);
    if (polled[LISTENER].revents)
        hand_over(attach);
    if (polled[ATTACH_FILE].revents)
        read_news(attach);
    else if (attach->file < 0)
        attach_again(attach);
}

/* A shell leaves its loop after Ctrl-C only if it got the signal too, and its command died of it.
 */
static int die_of(int number, bool with_group)
{
    sigset_t set;

    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(number, SIG_DFL);
    sigemptyset(&set);
    sigaddset(&set, number);
    sigprocmask(SIG_UNBLOCK, &set, NULL);
    kill(with_group ? 0 : getpid(), number);
    return 128 + number;
}

static int explain_hold(Attach *attach, const char *reason)
{
    g_autofree char *code = read_attribute(attach, ATTR_HoldReasonCode);
    g_autofree char *subcode = read_attribute(attach, ATTR_HoldReasonSubCode);
    long number = strtol(code ?: "", NULL, 10);

    say(attach, " was held: %s", reason);
    if (number == HOLD_MEMORY && strtol(subcode ?: "", NULL, 10) == HOLD_SUBCODE_MEMORY)
        fputs("jobfs: ask for more with -m, or leave that out to let it grow\n", stderr);
    if (number != HOLD_CANNOT_RUN || attach->starts == 0)
        return EXIT_NOT_RUN;
    return strtol(subcode ?: "", NULL, 10) == ENOENT ? 127 : 126;
}

int attach_wait(Attach *attach)
{
    sigset_t signals;

    catch_signals(&signals);
    while (!attach->end && !attach->failure)
        take_turn(attach, &signals);

    const char *end = attach->end ?: "";
    const char *rest = strchr(end, ' ') ? strchr(end, ' ') + 1 : "";
    int number = (int)strtol(rest, NULL, 10);
    bool was_typed = streams_typed_signal(attach->streams, number);

    streams_release_terminal(attach->streams);
    if (attach->interruption)
        return die_of(attach->interruption, false);
    for (guint i = 0; i < G_N_ELEMENTS(passed_on); i++)
        if (signal(passed_on[i], SIG_DFL) == SIG_IGN)
            signal(passed_on[i], SIG_IGN);
    streams_close(g_steal_pointer(&attach->streams), attach->failure ? NULL : &attach->failure);
    if (attach->failure) {
        command_fail(attach->failure);
        return EXIT_NOT_RUN;
    }
    if (g_str_has_prefix(end, "exit "))
        return number;
    if (g_str_has_prefix(end, "signal "))
        return die_of(number, was_typed);
    if (g_str_has_prefix(end, "held "))
        return explain_hold(attach, rest);
    say(attach, "%s %s", g_str_has_prefix(end, "removed ") ? " was removed:" : ":", rest);
    return EXIT_NOT_RUN;
}
