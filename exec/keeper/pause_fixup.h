/* Finishing the system calls that a pause cuts short. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Called just before the job's processes are frozen or stopped. */
void pause_fixup_prepare(void);
/* Takes every result of wait(). True if it was news for this file, and not the end of a process. */
bool pause_fixup_take_status(pid_t thread, int status);
