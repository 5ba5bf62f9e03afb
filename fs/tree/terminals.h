/* The newest job of each user at each terminal, for the `last` link. */
#pragma once

#include "fs/tree/entry.h"

typedef struct Terminals Terminals;

Terminals *terminals_new(Sched *sched);
void terminals_free(Terminals *terminals);

/* -1 if it cannot be told, as for a process of another PID namespace. */
pid_t terminal_session_of(pid_t pid);
/* The same, for a caller who knows the process's name. */
pid_t terminal_session_of_program(pid_t pid, const char *program);
void terminal_note_job(Tree *tree, uid_t user, pid_t session, JobId job);
void terminal_note_clone(const Call *call, JobId job);
/* NULL if the caller has none in the queue. */
const Job *terminal_newest_job(const Call *call);
