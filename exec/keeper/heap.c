/* The variables that tell a JVM how much it may have make it print a line on stderr, and pass on to
 * programs that set their own heap. So it is told by way of the hard limit. */
#include "exec/keeper/heap.h"

#include <ctype.h>
#include <string.h>
#include <sys/param.h>

/* Beside a fifth of its request, a JVM is taken to need this much outside its heap. */
#define JVM_OWN_KIB (24 * MIB)
/* Up to this heap a JVM takes half of the limit, and past it a quarter. */
#define JVM_SMALL_HEAP_KIB (126 * MIB)

static const char jvm_programs[] = " java javac jshell kotlin scala groovy clojure mvn mvnw gradle "
                                   "gradlew sbt nextflow gatk picard fastqc trimmomatic snpeff ";

static bool is_among(const char *list, const char *word, size_t length)
{
    for (const char *at = list; length > 0 && (at = strchr(at, ' ')) && *++at;)
        if (strncasecmp(at, word, length) == 0 && at[length] == ' ')
            return true;
    return false;
}

Runtime heap_runtime_of(const char *name)
{
    size_t length = strcspn(name, "\n");

    return is_among(" java javac jshell ", name, length) ? RUNTIME_JVM
           : is_among(" node nodejs ", name, length)     ? RUNTIME_NODE
           : is_among(" dotnet ", name, length)          ? RUNTIME_DOTNET
                                                         : RUNTIME_NONE;
}

bool heap_mentions_jvm(const char *text)
{
    for (size_t length = 0; *text; text += MAX(length, 1)) {
        for (length = 0; isalnum((unsigned char)text[length]);)
            length++;
        if (is_among(jvm_programs, text, length))
            return true;
    }
    return false;
}

int64_t heap_jvm_hard_limit_kib(int64_t limit_kib)
{
    int64_t heap_kib = limit_kib / 5 * 4 - JVM_OWN_KIB;

    return heap_kib * (heap_kib < JVM_SMALL_HEAP_KIB ? 2 : 4) / MIB * MIB;
}

int64_t heap_request_kib(Runtime runtime, bool is_widened, int64_t used_kib)
{
    switch (runtime) {
    case RUNTIME_JVM:
        return is_widened ? (used_kib + JVM_OWN_KIB) / 4 * 5 : used_kib * 4;
    case RUNTIME_NODE:
        return used_kib * 2;
    case RUNTIME_DOTNET:
        return used_kib / 3 * 4;
    case RUNTIME_NONE:
        break;
    }
    return 0;
}
