/* Finishing the system calls that a pause cuts short, and holding a pause against SIGCONT. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Called just before the job's processes are frozen or stopped. */
void pause_fixup_prepare(void);
/* Called once they have had SIGSTOP. It keeps them traced, so that nothing else can trace them.
 * False if there is one that SIGCONT can still wake. */
bool pause_fixup_hold(void);
void pause_fixup_release(void);
/* Of stopped processes: leaves each unfinished call cut short, and its thread free to be traced by
 * another. False if there are threads that have yet to stop. */
bool pause_fixup_let_go(void);
/* Takes every result of wait(). True if it was news for this file, and not the end of a process. */
bool pause_fixup_take_status(pid_t thread, int status);
/* The name of a program whose call may have been cut short for good since the last time; or NULL.
 */
const char *pause_fixup_take_doubt(void);
