/* The `last` link and the `clone` file: the newest job of each user at each terminal. */
#pragma once

#include "fs/tree/entry.h"

typedef struct Terminals Terminals;

Terminals *terminals_new(Sched *sched);
void terminals_free(Terminals *terminals);

/* -1 if it cannot be told, as for a process of another PID namespace. */
pid_t last_session_of(pid_t pid);
/* The same, for a caller who knows the process's name. */
pid_t last_session_of_program(pid_t pid, const char *program);
void last_note(Tree *tree, uid_t user, pid_t session, JobId job);

bool last_is_present(const Call *call);
int last_show(const Call *call, GString *out, GError **error);
int clone_show(const Call *call, GString *out, GError **error);
