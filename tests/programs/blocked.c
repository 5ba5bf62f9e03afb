/* blocked [CALL...]: waits in each of these system calls at once, or in all that a pause must leave
 * whole, until the file g.open exists. It creates g.reached when they are all waiting, and prints
 * the name of each call that does not give all that it was asked for. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#define SIZE (1 << 19)

typedef struct {
    const char *name;
    ssize_t (*make)(int fd, char *got);
    bool receives;
    int ends[2];
    pthread_t thread;
    atomic_int id;
    ssize_t result;
    char got[SIZE];
} Call;

static char data[SIZE];

static struct msghdr in_pieces(char *bytes, struct iovec *pieces)
{
    pieces[0] = (struct iovec){bytes, 10};
    pieces[1] = (struct iovec){bytes + 10, SIZE - 30};
    pieces[2] = (struct iovec){NULL, 0};
    pieces[3] = (struct iovec){bytes + SIZE - 20, 20};
    return (struct msghdr){.msg_iov = pieces, .msg_iovlen = 4};
}

static ssize_t by_writev(int fd, char *got)
{
    struct iovec pieces[4];

    (void)got;
    return writev(fd, in_pieces(data, pieces).msg_iov, 4);
}

static ssize_t by_send(int fd, char *got)
{
    (void)got;
    return send(fd, data, SIZE, 0);
}

static ssize_t by_sendmsg(int fd, char *got)
{
    struct iovec pieces[4];
    struct msghdr message = in_pieces(data, pieces);

    (void)got;
    return sendmsg(fd, &message, 0);
}

static ssize_t by_sendfile(int fd, char *got)
{
    int file = memfd_create("data", 0);

    (void)got;
    return write(file, data, SIZE) < 0 ? -1 : sendfile(fd, file, &(off_t){0}, SIZE);
}

static ssize_t by_splice(int fd, char *got)
{
    int ends[2];

    (void)got;
    if (pipe(ends) < 0 || fcntl(ends[1], F_SETPIPE_SZ, SIZE) < 0 || write(ends[1], data, SIZE) < 0)
        return -1;
    /* More than the pipe has, which must not be waited for. */
    return splice(ends[0], NULL, fd, NULL, (size_t)2 * SIZE, 0);
}

static ssize_t by_recv(int fd, char *got)
{
    return recv(fd, got, SIZE, MSG_WAITALL);
}

static ssize_t by_recvmsg(int fd, char *got)
{
    struct iovec pieces[4];
    struct msghdr message = in_pieces(got, pieces);

    return recvmsg(fd, &message, MSG_WAITALL);
}

static ssize_t by_recvmsg_with_control(int fd, char *got)
{
    char control[64];
    struct iovec pieces[4];
    struct msghdr message = in_pieces(got, pieces);

    message.msg_control = control;
    message.msg_controllen = sizeof control;
    return recvmsg(fd, &message, MSG_WAITALL);
}

static ssize_t by_epoll_wait(int fd, char *got)
{
    struct epoll_event event = {.events = EPOLLIN};
    int set = epoll_create1(0);

    if (read(fd, got, 1) != 1 || epoll_ctl(set, EPOLL_CTL_ADD, fd, &event) < 0 ||
        epoll_wait(set, &event, 1, -1) != 1)
        return -1;
    return 1 + recv(fd, got + 1, SIZE - 1, MSG_WAITALL);
}

static ssize_t by_timed_recv(int fd, char *got)
{
    struct timeval timeout = {.tv_sec = 600};

    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
    return read(fd, got, 1) != 1 ? -1 : 1 + recv(fd, got + 1, SIZE - 1, MSG_WAITALL);
}

/* It never waits, so it is repeated for as long as the others do. */
static ssize_t by_getrandom(int fd, char *got)
{
    while (access("g.open", F_OK) != 0)
        for (int i = 0; i < 20; i++)
            if (getrandom(got, SIZE, 0) != SIZE)
                return -1;
    return recv(fd, got, SIZE, MSG_WAITALL);
}

static Call calls[] = {
    {.name = "writev", by_writev},
    {.name = "send", by_send},
    {.name = "sendmsg", by_sendmsg},
    {.name = "sendfile", by_sendfile},
    {.name = "splice", by_splice},
    {.name = "recv", by_recv, true},
    {.name = "recvmsg", by_recvmsg, true},
    {.name = "epoll_wait", by_epoll_wait, true},
    {.name = "timed_recv", by_timed_recv, true},
    {.name = "getrandom", by_getrandom, true},
    {.name = "recvmsg_with_control", by_recvmsg_with_control, true}, /* only if it is named */
};

static void *make(void *argument)
{
    Call *call = argument;

    call->id = gettid();
    call->result = call->make(call->ends[0], call->got);
    close(call->ends[0]);
    return NULL;
}

static bool is_waiting(const Call *call)
{
    char path[64], state = 0;

    snprintf(path, sizeof path, "/proc/self/task/%d/stat", call->id);
    FILE *stat = fopen(path, "r");
    if (stat) {
        (void)!fscanf(stat, "%*d %*s %c", &state);
        fclose(stat);
    }
    return state == 'S' || call->make == by_getrandom;
}

static void begin(Call *call)
{
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, call->ends) < 0 ||
        setsockopt(call->ends[0], SOL_SOCKET, SO_SNDBUF, &(int){16384}, sizeof(int)) < 0 ||
        (call->receives && write(call->ends[1], data, 1) != 1) ||
        pthread_create(&call->thread, NULL, make, call) != 0)
        exit(2);
    for (int i = 0; i < 10000 && !is_waiting(call); i++)
        usleep(1000);
}

static void finish(Call *call)
{
    if (call->receives)
        send(call->ends[1], data + 1, SIZE - 1, 0);
    else
        recv(call->ends[1], call->got, SIZE, MSG_WAITALL);
    pthread_join(call->thread, NULL);
    if (call->result != SIZE || memcmp(call->got, data, SIZE) != 0)
        puts(call->name);
}

int main(int argc, char **argv)
{
    size_t count = sizeof calls / sizeof *calls;

    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < SIZE; i++)
        data[i] = (char)(i % 251);
    for (size_t i = 0; i < count; i++) {
        bool is_wanted = argc == 1 && i < count - 1;
        for (int j = 1; j < argc; j++)
            is_wanted |= strcmp(argv[j], calls[i].name) == 0;
        if (is_wanted)
            begin(&calls[i]);
    }
    close(creat("g.reached", 0644));
    for (int i = 0; i < 30000 && access("g.open", F_OK) != 0; i++)
        usleep(10000);
    for (size_t i = 0; i < count; i++)
        if (calls[i].thread)
            finish(&calls[i]);
    return 0;
}
