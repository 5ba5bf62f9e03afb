/* Runtimes that choose the size of their heap from the limit of their cgroup. */
#pragma once

#include "exec/keeper/system.h"

/* From the least demanding. */
typedef enum {
    RUNTIME_NONE,
    RUNTIME_DOTNET,
    RUNTIME_NODE,
    RUNTIME_JVM,
} Runtime;

/* `name` is a process's, up to a newline. */
Runtime heap_runtime_of(const char *name);
/* Whether a command or a script has a word such as "java". */
bool heap_mentions_jvm(const char *text);
/* The hard limit that has a JVM choose the largest heap which fits in `limit_kib`. */
int64_t heap_jvm_hard_limit_kib(int64_t limit_kib);
/* The request under which its heap may grow to `used_kib`. `is_widened` says that the hard limit is
 * the one above. */
int64_t heap_request_kib(Runtime runtime, bool is_widened, int64_t used_kib);
