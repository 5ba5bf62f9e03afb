/* The changes that watchers have yet to hear of, and the answers that the notifier gets while it
 * repeats them. It has one notice at a time, so the daemon knows what each request of its means.
 */
#pragma once

#include "fs/notify/notifier.h"
#include "fs/tree/node.h"

typedef struct Notices Notices;

Notices *notices_new(Tree *tree);
/* Once the tree is mounted. */
void notices_start(Notices *notices);
void notices_free(Notices *notices);

/* Each does nothing unless the kernel holds the file or its directory, which may be NULL. */
void notices_modify(Notices *notices, Node *directory, const char *name);
/* `job` is the one that is listed as `name`, if any. `deleted` is its node, if that has gone. */
void notices_create(Notices *notices, Node *directory, JobId job, const char *name);
void notices_delete(Notices *notices, Node *directory, JobId job, const char *name, Node *deleted);
/* After a commit, and when nodes have been added. */
void notices_flush(Notices *notices);

/* The job whose entry in jobs/ a user is changing, so that the kernel tells watchers itself. */
void notices_skip_job(Notices *notices, JobId job);

guint notices_pending(const Notices *notices);
/* 0 while there is none. */
pid_t notices_notifier_pid(const Notices *notices);
bool notices_is_notifier(const Notices *notices, pid_t caller);

/* What the notifier's lookup finds, and what its mkdir or symlink makes: a reference, or NULL. */
Node *notices_look_up(Notices *notices, Node *parent);
Node *notices_make(Notices *notices, Node *parent);
