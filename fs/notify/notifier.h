/* The process that makes inotify fire. FUSE has no call for that, so the notifier does each change
 * through the mount, and the daemon answers it without acting.
 *
 * It is a process, and holds no /dev/fuse, because whoever is killed with a request in the daemon
 * waits for the answer: a thread would make `kill -9` of the daemon hang for good. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Each packet on the notifier's socket is one of these and then a path
 * from the root, and is answered with a byte once it has been done. */
typedef enum {
    NOTICE_MODIFY = 'm',
    NOTICE_LOOK_AGAIN = 'a',
    NOTICE_MKDIR = 'd',
    NOTICE_RMDIR = 'D',
    NOTICE_SYMLINK = 'l',
    NOTICE_UNLINK = 'L',
    NOTICE_EVICT = 'e',  /* a lookup that fails, so that the kernel drops what nobody uses */
    NOTICE_RECALL = 'r', /* a lookup that gives a name back to what turned out to be in use */
} NoticeKind;

typedef struct Notifier Notifier;

/* `ready` is called whenever it can take a notice; `lost` says that the last may not be done. */
typedef void (*NotifierReady)(void *data, bool lost);

/* The tree must be mounted. A notifier that dies is replaced. */
Notifier *notifier_new(const char *mount_path, NotifierReady ready, void *data);
/* Only once the mount is cut off, so that no request of the notifier's can be waiting. */
void notifier_free(Notifier *notifier);

/* 0 while there is none. */
pid_t notifier_pid(const Notifier *notifier);
bool notifier_is_ready(const Notifier *notifier);
void notifier_send(Notifier *notifier, NoticeKind kind, const char *path);
