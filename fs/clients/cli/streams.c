#include "fs/clients/cli/streams.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#include "conf/refusal.h"
#include "exec/keeper/caller_streams.h"
#include "exec/keeper/fd_message.h"

/* A shell's `fg` tells a program that is running nothing. */
#define FOREGROUND_CHECK_MS 200

typedef struct {
    int number;
    int given; /* the same, unless it is relayed */
    struct stat status;
    off_t offset;
    bool is_spent; /* a pipe that is empty and has no writer */
} Descriptor;

typedef struct {
    char data[65536];
    size_t start, end;
} Buffer;

struct Streams {
    GArray *descriptors;
    int near, far; /* the ends of the pipe or pseudo-terminal that is relayed, or -1 */
    Buffer output, keys;
    bool has_output;
    int output_error;

    bool has_terminal, has_started, is_raw;
    struct termios cooked;
    char last_key;
};

enum {
    KEYBOARD,
    NEAR,
    SCREEN
};

static Descriptor *descriptor_at(const Streams *streams, guint index)
{
    return &g_array_index(streams->descriptors, Descriptor, index);
}

static bool is_same_file(const Descriptor *a, const Descriptor *b)
{
    return a->status.st_dev == b->status.st_dev && a->status.st_ino == b->status.st_ino;
}

static void add_if_inherited(Streams *streams, int number)
{
    Descriptor descriptor = {number, number, .offset = -1};
    struct pollfd hangup = {number, POLLIN, 0};

    if (fcntl(number, F_GETFD) != 0 || fstat(number, &descriptor.status) != 0)
        return;
    if (S_ISREG(descriptor.status.st_mode))
        descriptor.offset = lseek(number, 0, SEEK_CUR);
    else if (S_ISFIFO(descriptor.status.st_mode))
        descriptor.is_spent = poll(&hangup, 1, 0) > 0 && hangup.revents == POLLHUP;
    g_array_append_val(streams->descriptors, descriptor);
}

/* The kernel lists them in rising order. */
static bool list_descriptors(Streams *streams)
{
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++)
        if (fcntl(number, F_GETFD) < 0 && open("/dev/null", O_RDWR) != number)
            return false;

    DIR *folder = opendir("/proc/self/fd");
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (*entry->d_name != '.')
            add_if_inherited(streams, (int)strtol(entry->d_name, NULL, 10));
    return folder && closedir(folder) == 0;
}

static bool open_terminal(Streams *streams)
{
    streams->has_terminal = true;
    streams->near = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
    if (streams->near < 0 || unlockpt(streams->near) != 0 ||
        (streams->far = open(ptsname(streams->near), O_RDWR | O_NOCTTY | O_CLOEXEC)) < 0)
        return false;
    for (guint i = 0; i < streams->descriptors->len; i++)
        if (is_same_file(descriptor_at(streams, i), descriptor_at(streams, STDIN_FILENO)))
            descriptor_at(streams, i)->given = streams->far;
    /* In the background, the settings are those of a shell's line editor. */
    if (tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &streams->cooked) == 0)
        tcsetattr(streams->far, TCSANOW, &streams->cooked);
    streams_resize(streams);
    return true;
}

/* Only by relaying can one tell whether the job has written to a pipe, or to a file that make's
 * other commands write to as well. */
static bool open_pipe(Streams *streams)
{
    int ends[2];

    if (pipe2(ends, O_CLOEXEC) != 0)
        return false;
    streams->near = ends[0];
    streams->far = descriptor_at(streams, STDOUT_FILENO)->given = ends[1];
    return fcntl(streams->near, F_SETFL, O_NONBLOCK) == 0;
}

static bool open_relay(Streams *streams)
{
    const Descriptor *out = descriptor_at(streams, STDOUT_FILENO);
    /* One of make's commands must not take the keyboard, and so Ctrl-C, from the others. */
    bool is_in_make = getenv("MAKELEVEL");

    if (!is_in_make && is_same_file(out, descriptor_at(streams, STDIN_FILENO)) &&
        isatty(STDIN_FILENO))
        return open_terminal(streams);
    if (is_same_file(out, descriptor_at(streams, STDERR_FILENO)))
        return true;
    bool is_shared = S_ISFIFO(out->status.st_mode) || (is_in_make && S_ISREG(out->status.st_mode));
    return !is_shared || open_pipe(streams);
}

int streams_open(Streams **streams, GError **error)
{
    *streams = g_new0(Streams, 1);
    (*streams)->descriptors = g_array_new(FALSE, FALSE, sizeof(Descriptor));
    (*streams)->near = (*streams)->far = -1;
    if (list_descriptors(*streams) && open_relay(*streams))
        return 0;

    int result = refuse_errno(error, "cannot prepare the job's input and output");
    streams_close(g_steal_pointer(streams), NULL);
    return result;
}

static bool send_message(int socket, FdMessage message)
{
    while (!fd_message_send(socket, message))
        if (errno != EAGAIN || poll(&(struct pollfd){socket, POLLOUT, 0}, 1, -1) < 0)
            return false;
    return true;
}

bool streams_send(Streams *streams, int socket)
{
    guint count = streams->descriptors->len;
    bool is_sent =
        send_message(socket, (FdMessage){.number = descriptor_at(streams, count - 1)->number});

    for (guint i = 0; is_sent && i < count; i++) {
        const Descriptor *each = descriptor_at(streams, i);
        is_sent = send_message(socket, (FdMessage){each->number, {each->given}, 1});
    }
    streams->has_started = true;
    return is_sent &&
           send_message(socket, (FdMessage){.number = streams->has_terminal ? CALLER_TERMINAL
                                                                            : CALLER_PLAIN});
}

static bool rewind_one(const Streams *streams, const Descriptor *descriptor)
{
    mode_t mode = descriptor->status.st_mode;
    struct stat now;
    int unread = 0;

    /* Where messages go, the notice of the new start stands between the two runs' output. */
    if (S_ISCHR(mode) || S_ISDIR(mode) || descriptor->is_spent ||
        is_same_file(descriptor, descriptor_at(streams, STDERR_FILENO)))
        return true;
    if (descriptor->given != descriptor->number)
        return !streams->has_output && ioctl(streams->near, FIONREAD, &unread) == 0 && !unread;
    if (!S_ISREG(mode))
        return false;
    if ((fcntl(descriptor->number, F_GETFL) & O_ACCMODE) == O_RDONLY)
        return lseek(descriptor->number, descriptor->offset, SEEK_SET) >= 0;
    return fstat(descriptor->number, &now) == 0 && now.st_size == descriptor->status.st_size &&
           lseek(descriptor->number, 0, SEEK_CUR) == descriptor->offset;
}

/* Editors and terminals leak descriptors with high numbers, of which a command knows nothing. */
static bool is_known_to(const char *command, int number)
{
    g_autofree char *pattern = g_strdup_printf("(/fd/|&|-u ?)%d\\b", number);

    return number < 10 || !command || g_regex_match_simple(pattern, command, G_REGEX_RAW, 0);
}

int streams_rewind(Streams *streams, const char *command, GError **error)
{
    for (guint i = 0; i < streams->descriptors->len; i++) {
        const Descriptor *descriptor = descriptor_at(streams, i);
        if (!is_known_to(command, descriptor->number) || rewind_one(streams, descriptor))
            continue;
        if (descriptor->number > STDERR_FILENO)
            return refuse(error, ESPIPE, "it may have used descriptor %d", descriptor->number);
        return refuse(error, ESPIPE, "%s",
                      descriptor->number ? "it has written part of its output"
                                         : "it may have read input that cannot be read again");
    }
    return 0;
}

void streams_resize(const Streams *streams)
{
    struct winsize size;

    if (streams->has_terminal && ioctl(STDIN_FILENO, TIOCGWINSZ, &size) == 0)
        ioctl(streams->near, TIOCSWINSZ, &size);
}

/* Not before the job has started, so that Ctrl-C works while it is idle. */
static void take_terminal(Streams *streams)
{
    pid_t foreground = tcgetpgrp(STDIN_FILENO);

    if ((foreground > 0 && foreground != getpgrp()) ||
        tcgetattr(STDIN_FILENO, &streams->cooked) != 0)
        return;

    struct termios raw = streams->cooked;
    cfmakeraw(&raw);
    streams->is_raw = tcsetattr(STDIN_FILENO, TCSANOW, &raw) == 0;
    streams_resize(streams);
}

void streams_release_terminal(Streams *streams)
{
    if (streams->is_raw)
        tcsetattr(STDIN_FILENO, TCSANOW, &streams->cooked);
    streams->is_raw = false;
}

bool streams_typed_signal(const Streams *streams, int signal)
{
    return streams->last_key && (signal == SIGINT || signal == SIGQUIT) &&
           (cc_t)streams->last_key == streams->cooked.c_cc[signal == SIGINT ? VINTR : VQUIT];
}

static bool is_empty(const Buffer *buffer)
{
    return buffer->start == buffer->end;
}

static ssize_t fill(Buffer *buffer, int fd)
{
    ssize_t count = read(fd, buffer->data, sizeof buffer->data);

    buffer->start = 0;
    buffer->end = (size_t)MAX(count, 0);
    return count;
}

static bool drain(Buffer *buffer, int fd)
{
    ssize_t count = write(fd, buffer->data + buffer->start, buffer->end - buffer->start);

    buffer->start += (size_t)MAX(count, 0);
    return count >= 0 || errno == EAGAIN || errno == EINTR;
}

/* The job then meets what it would have met here: SIGPIPE, or a terminal's hangup. */
static void stop_relaying(Streams *streams, int error_number)
{
    if (streams->near >= 0)
        close(streams->near);
    streams->near = -1;
    streams->output.start = streams->output.end;
    streams->output_error = streams->has_terminal || error_number == EPIPE ? 0 : error_number;
}

int streams_prepare(Streams *streams, struct pollfd *polled)
{
    bool is_relaying = streams->near >= 0;
    bool wants_keys = is_relaying && streams->has_terminal && streams->has_started;

    if (wants_keys && !streams->is_raw)
        take_terminal(streams);

    bool reads_keys = wants_keys && streams->is_raw && is_empty(&streams->keys);
    polled[KEYBOARD] = (struct pollfd){reads_keys ? STDIN_FILENO : -1, POLLIN, 0};
    polled[NEAR] = (struct pollfd){streams->near, is_empty(&streams->output) ? POLLIN : 0, 0};
    if (!is_empty(&streams->keys))
        polled[NEAR].events |= POLLOUT;
    polled[SCREEN] = (struct pollfd){is_relaying ? STDOUT_FILENO : -1,
                                     is_empty(&streams->output) ? 0 : POLLOUT, 0};
    return wants_keys && !streams->is_raw ? FOREGROUND_CHECK_MS : -1;
}

void streams_relay(Streams *streams, const struct pollfd *polled)
{
    if (polled[KEYBOARD].revents && fill(&streams->keys, STDIN_FILENO) > 0)
        streams->last_key = streams->keys.data[streams->keys.end - 1];
    if (polled[NEAR].revents & POLLOUT)
        drain(&streams->keys, streams->near);
    if (polled[NEAR].revents & POLLIN)
        streams->has_output |= fill(&streams->output, streams->near) > 0;
    if (polled[SCREEN].revents & ~POLLOUT)
        stop_relaying(streams, EPIPE);
    else if (polled[SCREEN].revents && !drain(&streams->output, STDOUT_FILENO))
        stop_relaying(streams, errno);
}

int streams_close(Streams *streams, GError **error)
{
    while (streams->near >= 0 &&
           (!is_empty(&streams->output) || fill(&streams->output, streams->near) > 0))
        if (!drain(&streams->output, STDOUT_FILENO))
            stop_relaying(streams, errno);
        else if (!is_empty(&streams->output))
            poll(&(struct pollfd){STDOUT_FILENO, POLLOUT, 0}, 1, -1);

    int failure = streams->output_error;
    streams_release_terminal(streams);
    stop_relaying(streams, 0);
    if (streams->far >= 0)
        close(streams->far);
    g_array_unref(streams->descriptors);
    g_free(streams);
    return failure
               ? refuse(error, failure, "cannot write the job's output: %s", g_strerror(failure))
               : 0;
}
