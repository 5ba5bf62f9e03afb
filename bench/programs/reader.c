/* Reads files as `cat` does, without the cost of starting it, and fails unless each reads TEXT.
 *
 *   reader repeat TEXT FILE COUNT   COUNT times; prints each time in microseconds
 *   reader pace TEXT FILE           every 2 ms until its standard input ends; prints the same
 *   reader crowd TEXT FILE COUNT    COUNT times at once; prints a line when all are open
 */
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define PACE_MS 2
#define THREAD_STACK_BYTES (256 * 1024)

static const char *expected;

static double now_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static int open_file(const char *path)
{
    int file = open(path, O_RDONLY);

    if (file < 0)
        err(1, "%s", path);
    return file;
}

static void read_and_close(int file)
{
    char text[4096];
    size_t used = 0;
    ssize_t size;

    while ((size = read(file, text + used, sizeof text - 1 - used)) > 0)
        used += (size_t)size;
    if (size < 0)
        err(1, "read");
    text[used] = '\0';
    text[strcspn(text, "\n")] = '\0';
    if (strcmp(text, expected) != 0)
        errx(1, "read \"%s\", not \"%s\"", text, expected);
    close(file);
}

static double time_read_us(const char *path)
{
    double start_us = now_us();

    read_and_close(open_file(path));
    return now_us() - start_us;
}

static void repeat(const char *path, long count)
{
    while (count-- > 0)
        printf("%.1f\n", time_read_us(path));
}

/* A stall also counts for the reads that it kept from starting. Otherwise one of ten seconds would
 * be a single sample among thousands, and no percentile would show it. */
static void pace(const char *path)
{
    struct pollfd input = {STDIN_FILENO, POLLIN, 0};

    do {
        double left_us = time_read_us(path);
        do {
            printf("%.1f\n", left_us);
            left_us -= PACE_MS * 1000;
        } while (left_us > 0);
    } while (poll(&input, 1, PACE_MS) == 0);
}

typedef struct {
    pthread_t thread;
    int file;
} Member;

static void *read_in_thread(void *member)
{
    read_and_close(((Member *)member)->file);
    return NULL;
}

static void crowd(const char *path, long count)
{
    Member *members = calloc((size_t)count, sizeof *members);
    pthread_attr_t small;

    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, THREAD_STACK_BYTES);
    for (long i = 0; i < count; i++) {
        members[i].file = open_file(path);
        if (pthread_create(&members[i].thread, &small, read_in_thread, &members[i]) != 0)
            errx(1, "cannot start thread %ld", i);
    }
    puts("open");
    fflush(stdout);
    for (long i = 0; i < count; i++)
        pthread_join(members[i].thread, NULL);
    free(members);
}

int main(int argc, char **argv)
{
    expected = argc > 2 ? argv[2] : NULL;
    if (argc == 5 && strcmp(argv[1], "repeat") == 0)
        repeat(argv[3], strtol(argv[4], NULL, 10));
    else if (argc == 4 && strcmp(argv[1], "pace") == 0)
        pace(argv[3]);
    else if (argc == 5 && strcmp(argv[1], "crowd") == 0)
        crowd(argv[3], strtol(argv[4], NULL, 10));
    else
        errx(2, "usage: reader repeat|pace|crowd TEXT FILE [COUNT]");
    return 0;
}
