/* One mounted tree: what its files share. */
#pragma once

#include "fs/tree/node.h"

struct Input;

typedef struct {
    const char *mount_path;
    const char *state_directory;
    bool shared;
    Executor *executor;
    const struct Pool *pool; /* may be NULL */
    /* What `reload` and `unmount` in the root `ctl` do. */
    int (*reload)(void *data, struct Input *input, GError **error); /* may give INPUT_PARKED */
    void (*quit)(void *data);
    void *data;
} TreeSetup;

typedef struct {
    guint handles;
    guint waiters;
    guint tempfiles;
    gsize buffered;     /* bytes, in open files */
    pid_t found_own;    /* the last thread to find a job of its own in jobs/ */
    pid_t not_shown_to; /* a thread whose last lookup there was not shown another's job */
    char *error;        /* what the `error` file reads */
    char *warning;      /* of the last `reload` */
    JobId never;        /* the job last submitted that could never start */
} User;

struct Tree {
    TreeSetup setup;
    Sched *sched;
    struct fuse_session *fuse;
    uid_t owner;
    gid_t group;
    gint64 started_us;
    gint64 changed_us;

    Node *root;
    GHashTable *nodes;
    guint most_nodes;
    GQueue evictable; /* Node, oldest first */
    GQueue tempfiles; /* Node */

    GHashTable *users;     /* uid -> User */
    GHashTable *handles;   /* all that are open */
    GHashTable *pollers;   /* those that poll() waits on for a change */
    GHashTable *settling;  /* those whose write is answered once their job has stopped */
    GHashTable *reopeners; /* the threads that the kernel is making repeat an open */
    struct Terminals *terminals;

    /* The higher floors' own, which root_new() makes. */
    GHashTable *followers; /* the handles on wait/events */
    struct Waiters *waiters;
    struct Attachments *attachments;
    struct Notices *notices;
};

Tree *tree_new(const TreeSetup *setup, Sched *sched, const Entry *root);
/* Fails every parked request and closes every file, while the scheduler is still open. */
void tree_stop(Tree *tree);
void tree_free(Tree *tree);

User *tree_user(Tree *tree, uid_t uid);

/* Makes a refusal what the user's `error` file reads. The file is `name` in `node`, or the node
 * itself if `name` is NULL; `text` may be NULL. */
void tree_report(const Node *node, const char *name, uid_t user, const char *text, gsize size,
                 const GError *error);

/* Of that user's `never`, while it still holds; else NULL. */
char *tree_never_warning(Tree *tree, uid_t user);

/* The calling process, with a directory that a job can run in. */
void tree_capture_origin(const Tree *tree, Caller caller, Origin *origin);
