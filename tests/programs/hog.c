/* hog [OPTION...] MIB [SECONDS]: touches MIB MiB, holds them for SECONDS, checks them and exits.
 *
 *   -w SECONDS  wait first             -r MIB    also reserve this much, untouched
 *   -f COUNT    then fork sleepers     -i FILE   fill the memory with one read() of FILE
 *   -m FILE     also map and read FILE -g NAME   hold until NAME.open exists, as `gate` does
 *   -t          print the time, in microseconds, after each MiB
 *
 * It exits with 3 if it is refused memory, and with 4 if it was harmed. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define PAGE 4096

static void give_up(int status, const char *what)
{
    perror(what);
    exit(status);
}

static void sleep_for(double seconds)
{
    struct timespec time = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};

    if (seconds > 0)
        nanosleep(&time, NULL);
}

static char *map(size_t size, int flags, int fd)
{
    char *memory = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | flags, fd, 0);

    if (memory == MAP_FAILED)
        give_up(3, "hog: mmap");
    return memory;
}

static void read_mapped(const char *path)
{
    int fd = open(path, O_RDONLY);
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    const volatile char *bytes = map(size, 0, fd);

    for (size_t at = 0; at < size; at += PAGE)
        (void)bytes[at];
}

static void touch(char *memory, size_t size, int timed)
{
    struct timespec now;

    for (size_t at = 0; at < size; at += PAGE) {
        memory[at] = (char)(at / PAGE | 1);
        if (timed && (at + PAGE) % MIB == 0 && clock_gettime(CLOCK_REALTIME, &now) == 0)
            dprintf(1, "%zu %lld%06ld\n", at / MIB + 1, (long long)now.tv_sec, now.tv_nsec / 1000);
    }
}

static void hold(double seconds, const char *gate)
{
    char path[PATH_MAX];
    char directory[PATH_MAX];

    sleep_for(seconds);
    if (!gate)
        return;
    snprintf(path, sizeof path, "%s.reached", gate);
    close(open(path, O_WRONLY | O_CREAT, 0666));
    snprintf(path, sizeof path, "%s.open", gate);
    while (access(path, F_OK) != 0 && getcwd(directory, sizeof directory))
        sleep_for(0.02);
}

int main(int argc, char **argv)
{
    const char *input = NULL;
    const char *gate = NULL;
    long sleepers = 0;
    int timed = 0;

    for (int option; (option = getopt(argc, argv, "w:r:f:i:m:g:t")) != -1;) {
        if (option == 'w')
            sleep_for(strtod(optarg, NULL));
        else if (option == 'r')
            map(strtoul(optarg, NULL, 10) * MIB, MAP_ANONYMOUS | MAP_NORESERVE, -1);
        else if (option == 'f')
            sleepers = strtol(optarg, NULL, 10);
        else if (option == 'i')
            input = optarg;
        else if (option == 'm')
            read_mapped(optarg);
        else if (option == 'g')
            gate = optarg;
        else if (option == 't')
            timed = 1;
        else
            return 2;
    }
    if (optind == argc)
        return 2;
    size_t size = strtoul(argv[optind], NULL, 10) * MIB;
    double seconds = optind + 1 < argc ? strtod(argv[optind + 1], NULL) : 0;
    char *memory = map(size, MAP_ANONYMOUS, -1);

    if (input && read(open(input, O_RDONLY), memory, size) != (ssize_t)size)
        give_up(4, "hog: short read");
    touch(memory, size, timed);
    while (sleepers-- > 0) {
        if (fork() == 0) {
            hold(seconds, gate);
            return 0;
        }
    }
    hold(seconds, gate);
    while (wait(NULL) > 0)
        ;
    for (size_t at = 0; at < size; at += PAGE) {
        if (memory[at] != (char)(at / PAGE | 1))
            give_up(4, "hog: memory changed");
    }
    return 0;
}
