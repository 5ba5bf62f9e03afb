/* stamp FILE: appends the time of day, in microseconds, at which it started. */
#include <stdio.h>
#include <time.h>

int main(int argc, char **argv)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);

    FILE *file = argc == 2 ? fopen(argv[1], "a") : NULL;
    if (!file)
        return 1;
    fprintf(file, "%lld%06ld\n", (long long)now.tv_sec, now.tv_nsec / 1000);
    return fclose(file) != 0;
}
