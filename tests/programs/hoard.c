/* hoard WHAT MIB: holds that much memory of a sort that is not its own pages, until the file g.open
 * exists. It creates g.reached once it has it all, and exits with 3 if it is refused.
 *
 *   locked   the start of the file "data"     sockets, tcp, pipes   unread data
 *   segment  System V's, which outlasts it */
#include <arpa/inet.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <unistd.h>

static void check(int has_worked)
{
    if (!has_worked)
        exit(3);
}

/* Returns the end to write to. */
static int connect_over_loopback(void)
{
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr *any = (struct sockaddr *)&address;
    int listener = socket(AF_INET, SOCK_STREAM, 0), fd = socket(AF_INET, SOCK_STREAM, 0);

    check(bind(listener, any, sizeof address) == 0 && listen(listener, 1) == 0 &&
          getsockname(listener, any, &(socklen_t){sizeof address}) == 0 &&
          connect(fd, any, sizeof address) == 0 && accept(listener, NULL, NULL) >= 0);
    close(listener);
    return fd;
}

static size_t fill_one(const char *what)
{
    static char block[4096];
    size_t size = 0;
    int ends[2];

    if (strcmp(what, "tcp") == 0)
        ends[1] = connect_over_loopback();
    else
        check((strcmp(what, "pipes") ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) ==
              0);
    fcntl(ends[1], F_SETFL, O_NONBLOCK);
    for (ssize_t more; (more = write(ends[1], block, sizeof block)) > 0;)
        size += (size_t)more;
    return size;
}

int main(int argc, char **argv)
{
    size_t size = argc == 3 ? strtoul(argv[2], NULL, 10) << 20 : 0;
    struct rlimit files;

    check(size > 0 && getrlimit(RLIMIT_NOFILE, &files) == 0);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){files.rlim_max, files.rlim_max});
    if (strcmp(argv[1], "locked") == 0) {
        check(mlock(mmap(NULL, size, PROT_READ, MAP_SHARED, open("data", O_RDONLY), 0), size) == 0);
    } else if (strcmp(argv[1], "segment") == 0) {
        char *memory = shmat(shmget(IPC_PRIVATE, size, 0600), NULL, 0);
        check(memory != MAP_FAILED);
        memset(memory, 1, size);
    } else {
        for (size_t held = 0; held < size;)
            held += fill_one(argv[1]);
    }
    close(creat("g.reached", 0644));
    for (int i = 0; i < 30000 && access("g.open", F_OK) != 0; i++)
        usleep(10000);
    return 0;
}
