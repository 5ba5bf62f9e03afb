/* gush MIB: prints MIB MiB of counting numbers with one write(). It exits with 4 if that is cut
 * short. */
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    size_t size = argc == 2 ? strtoul(argv[1], NULL, 10) << 20 : 0;
    size_t *numbers = size ? malloc(size) : NULL;

    if (!numbers)
        return 2;
    for (size_t i = 0; i < size / sizeof *numbers; i++)
        numbers[i] = i;
    ssize_t written = write(STDOUT_FILENO, numbers, size);
    free(numbers);
    return written == (ssize_t)size ? 0 : 4;
}
