/* Outliving a logout under systemd-logind, which ends a user's processes in two ways. It stops the
 * user's own systemd, with every scope in it, soon after the last session, unless the user lingers.
 * And with KillUserProcesses= it kills what is left in a session. */
#pragma once

#include <stdbool.h>

/* For a process in a session that a logout would kill: the words to put before its command line to
 * move it under the user's systemd. Else NULL. */
char **logout_wrapper(void);

/* For a process in a session, about to move under the user's systemd. A session lasts while it has
 * a process, and the user's systemd with it, so this leaves one there until the new scope is empty.
 * False if that would not help. */
bool logout_hold_session(void);

/* Called once by the daemon, before its loop runs. */
void logout_assess(bool session_is_held);
/* Why a logout would end the daemon and its jobs, with the cure. NULL if it would not. */
const char *logout_problem(void);
