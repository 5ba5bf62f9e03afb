/* The kernel looks a name up before it makes it, and fails with EEXIST if it is there. So another
 * user's job must not be found by a lookup for `mkdir` or `mv`. FUSE does not say what a lookup is
 * for, but /proc tells which system call a sleeping thread is in. */
#pragma once

#include <sys/types.h>

typedef enum {
    INTENT_OTHER, /* also if it cannot be told */
    INTENT_MKDIR,
    INTENT_RENAME,
    INTENT_NOT_YET, /* the thread has sent its request, and has yet to fall asleep */
} Intent;

Intent intent_of(pid_t thread);
