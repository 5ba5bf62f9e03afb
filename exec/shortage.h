#pragma once

#include <errno.h>
#include <stdbool.h>

/* Whether a call failed for want of pids, threads, descriptors or memory, which may soon pass. */
static inline bool is_shortage(int error_number)
{
    return error_number == EAGAIN || error_number == EMFILE || error_number == ENFILE ||
           error_number == ENOMEM;
}
