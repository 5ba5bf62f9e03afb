/* Users and groups. The name service may take minutes to answer, so it is asked on threads, and the
 * loop reads only what is remembered. All of these are for the main thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    bool exists; /* if not, it has only `name` and `groups`; a uid's name is then its number */
    uid_t uid;
    gid_t gid;
    char *name;
    char *home;
    char *shell;
    char **groups; /* those "@group"s among the administrators that it belongs to */
} Account;

/* NULL until there is an answer. An account lasts until control returns to the loop. */
const Account *account_of(uid_t uid);
const Account *account_named(const char *name);
/* Blocks, so it is for the time before the loop runs. */
void account_load(uid_t uid);

typedef enum {
    AWAIT_BRIEFLY, /* for a request that holds a lock which other users need */
    AWAIT_ANSWER,  /* but only briefly, if there is an old one */
} Await;

/* Asks again if the answer is old. NULL if there is no need to wait; else an attached source that
 * is ready once there is none, for the caller to give a callback or destroy. */
GSource *account_await(uid_t uid, Await how);
GSource *account_await_named(const char *name, Await how);

/* Once, before the others. It blocks. */
void accounts_start(char *const *administrators);
/* After a reload: every user's groups are asked for again. */
void accounts_reconfigure(char *const *administrators);
/* A sentence on the administrators that the name service does not know, or NULL. */
const char *accounts_warning(void);
