/* The zygote: a fresh, small copy of this program that forks a keeper for each socket that the
 * daemon passes to it. It ends with its daemon. */
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "exec/keeper/job.h"
#include "exec/keeper/zygote.h"

typedef struct {
    char byte;
    struct iovec data;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    struct msghdr header;
} Envelope;

static struct cmsghdr *envelope_init(Envelope *envelope)
{
    *envelope = (Envelope){
        .data = {&envelope->byte, 1},
        .header = {.msg_iov = &envelope->data,
                   .msg_iovlen = 1,
                   .msg_control = envelope->control,
                   .msg_controllen = sizeof envelope->control},
    };
    return (struct cmsghdr *)envelope->control;
}

bool zygote_request_keeper(int zygote, int socket)
{
    Envelope envelope;
    struct cmsghdr *control = envelope_init(&envelope);

    control->cmsg_len = CMSG_LEN(sizeof socket);
    control->cmsg_level = SOL_SOCKET;
    control->cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(control), &socket, sizeof socket);
    return TEMP_FAILURE_RETRY(sendmsg(zygote, &envelope.header, MSG_NOSIGNAL | MSG_DONTWAIT)) == 1;
}

static int receive_socket(void)
{
    Envelope envelope;
    const struct cmsghdr *control = envelope_init(&envelope);
    int socket = -1;

    if (TEMP_FAILURE_RETRY(recvmsg(ZYGOTE_FD, &envelope.header, 0)) == 1 &&
        control->cmsg_type == SCM_RIGHTS)
        memcpy(&socket, CMSG_DATA(control), sizeof socket);
    return socket;
}

static _Noreturn void serve(const char *state_directory)
{
    prctl(PR_SET_NAME, "jobfs-zygote");
    signal(SIGCHLD, SIG_IGN);
    umask(022);
    if (chdir(state_directory) != 0)
        _exit(1);
    for (int socket; (socket = receive_socket()) >= 0; close(socket)) {
        if (fork() == 0) {
            close(ZYGOTE_FD);
            keeper_serve(socket);
        }
    }
    _exit(0);
}

/* Before main(), so that every program that links the executor can be its own zygote. glibc
 * passes constructors the arguments of main(). */
__attribute__((constructor)) static void become_zygote_if_asked(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[0], ZYGOTE_NAME) == 0)
        serve(argv[1]);
}
