#include "fs/fuse/intent.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/syscall.h>

#include "exec/keeper/system.h"

static Intent read_intent(pid_t thread)
{
    char text[256];

    if (thread <= 0 ||
        !sysfile_read(AT_FDCWD, proc_path(thread, "syscall").text, text, sizeof text))
        return INTENT_OTHER;
    if (*text == 'r') /* "running" */
        return INTENT_NOT_YET;

    switch (strtol(text, NULL, 10)) {
#ifdef SYS_mkdir
    case SYS_mkdir:
#endif
    case SYS_mkdirat:
        return INTENT_MKDIR;
#ifdef SYS_rename
    case SYS_rename:
#endif
#ifdef SYS_renameat
    case SYS_renameat:
#endif
    case SYS_renameat2:
        return INTENT_RENAME;
    default:
        return INTENT_OTHER;
    }
}

Intent intent_of(pid_t thread)
{
    Intent intent = read_intent(thread);

    /* It may be waiting for this very CPU. */
    return intent == INTENT_NOT_YET && sched_yield() == 0 ? read_intent(thread) : intent;
}
