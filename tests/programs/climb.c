/* climb SEED MIB [GATE]: fills MIB MiB a step at a time with numbers that follow from SEED, and
 * prints a sum of all that it holds after each step. With GATE it dawdles, so that it meets other
 * jobs, and begins only once that file exists. The output does not depend on that. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define WORDS_PER_MIB ((1 << 20) / sizeof(uint64_t))
#define WORDS_PER_PAGE 512
#define STEPS 6

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;

    uint64_t state = strtoull(argv[1], NULL, 10);
    size_t words = strtoul(argv[2], NULL, 10) * WORDS_PER_MIB, filled = 0;
    uint64_t *memory = malloc(words * sizeof *memory);

    if (!memory)
        return 3;
    for (int tries = 0; argc > 3 && tries < 6000 && access(argv[3], F_OK) != 0; tries++)
        usleep(10000);
    for (size_t step = 1; step <= STEPS; step++) {
        uint64_t sum = 0;
        for (; filled < words / STEPS * step; filled += WORDS_PER_PAGE)
            memory[filled] = state = state * 6364136223846793005u + 1442695040888963407u;
        if (argc > 3)
            usleep(20000 + (unsigned)(state >> 49));
        for (size_t at = 0; at < filled; at += WORDS_PER_PAGE)
            sum = sum * 31 + memory[at];
        printf("%zu %" PRIx64 "\n", step, sum);
        fflush(stdout);
    }
    free(memory);
    return 0;
}
