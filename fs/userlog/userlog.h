/* Copies each job's log entries to the file that its UserLog names. */
#pragma once

#include "sched/sched.h"

typedef struct UserLogs UserLogs;

/* Begins with what an earlier daemon left unwritten. */
UserLogs *user_logs_start(Sched *sched);
/* Gives the entries in hand a moment to reach their files, and leaves the rest to the next daemon.
 * It may commit, so the scheduler's other observers must still be listening. */
void user_logs_stop(UserLogs *logs);
/* After sched_close(), since an observer cannot be taken back. */
void user_logs_free(UserLogs *logs);
